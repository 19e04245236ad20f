"""A synthetic retailer, made from a seed, with personas and product associations planted in it."""

import numpy as np
import pandas as pd

from segflow.errors import check_count

# Share of customers; mean age, income, visits and basket value; chance of leaving; usual channel and department.
_PERSONAS = pd.DataFrame(
    [
        (0.36, 39, 64_000, 14, 92, 0.10, "store", "baby"),
        (0.28, 24, 27_000, 7, 21, 0.42, "app", "snacks"),
        (0.22, 68, 38_000, 24, 34, 0.06, "store", "garden"),
        (0.14, 47, 128_000, 4, 180, 0.25, "web", "deli"),
    ],
    index=["family", "student", "retired", "gourmet"],
    columns=["share", "age", "income", "visits", "basket", "churn", "channel", "department"],
)
_PRODUCTS = {
    "pantry": {
        "bread": 2.4,
        "milk": 1.2,
        "eggs": 3.1,
        "pasta": 1.6,
        "tomato sauce": 2.2,
        "coffee": 6.5,
        "filters": 2.0,
    },
    "baby": {"diapers": 11.0, "wipes": 2.8, "baby food": 1.9, "cereal": 3.6, "juice": 2.5},
    "snacks": {"tortilla chips": 2.3, "salsa": 2.9, "cola": 1.8, "frozen pizza": 4.2, "noodles": 0.9},
    "garden": {"seeds": 2.6, "potting soil": 5.5, "gloves": 4.8, "bird feed": 3.9, "tea": 3.2},
    "deli": {"red wine": 14.0, "cheese": 7.5, "olives": 3.8, "crackers": 2.7, "salmon": 9.9},
}

PLANTED_RULES = {
    "pasta": "tomato sauce",
    "coffee": "filters",
    "diapers": "wipes",
    "tortilla chips": "salsa",
    "seeds": "potting soil",
    "red wine": "cheese",
}
"""A basket with the first item gets the second too, six times in ten."""


def customers(n: int = 4000, *, seed: int = 0, with_persona: bool = False) -> pd.DataFrame:
    """Return ``n`` synthetic customers, drawn from four personas. ``with_persona`` adds each one's true persona.

    Examples
    --------
    >>> list(customers(5))
    ['customer_id', 'age', 'income', 'visits', 'basket_value', 'joined', 'channel', 'region', 'churned']
    """
    check_count("n", n)
    check_count("seed", seed, 0)
    random = np.random.default_rng(seed)
    kind = _PERSONAS.iloc[random.choice(len(_PERSONAS), n, p=_PERSONAS["share"])]
    mean = {name: kind[name].to_numpy() for name in kind}
    income = np.round(mean["income"] * random.lognormal(0, 0.16, n), -2)
    table = pd.DataFrame(
        {
            "customer_id": [f"C{k:06d}" for k in range(1, n + 1)],
            "age": np.maximum(np.round(random.normal(mean["age"], 4.5)), 18).astype(int),
            "income": np.where(random.random(n) < 0.02, np.nan, income),
            "visits": 1 + random.binomial(2 * mean["visits"], 0.5),
            "basket_value": np.round(mean["basket"] * random.lognormal(0, 0.18, n), 2),
            "joined": np.datetime64("2019-01-01", "us") + random.integers(0, 1826, n).astype("timedelta64[D]"),
            "channel": np.where(random.random(n) < 0.75, mean["channel"], random.choice(["store", "app", "web"], n)),
            "region": random.choice(["north", "south", "east", "west"], n),
            "churned": np.where(random.random(n) < mean["churn"], "yes", "no"),
        }
    )
    return table.assign(persona=kind.index.to_numpy()) if with_persona else table


def invoice_lines(n: int = 4000, *, seed: int = 0) -> pd.DataFrame:
    """Return a year of synthetic invoice lines for ``customers(n, seed=seed)``, with some guests and returns.

    Examples
    --------
    >>> list(invoice_lines(5))
    ['basket', 'date', 'customer', 'item', 'category', 'quantity', 'price']
    """
    people = customers(n, seed=seed, with_persona=True)
    random = np.random.default_rng([seed, 1])
    catalog = pd.DataFrame(
        [(item, category, price) for category, items in _PRODUCTS.items() for item, price in items.items()],
        columns=["item", "category", "price"],
    )
    owner = random.permutation(np.repeat(np.arange(n), people["visits"]))
    liked = _PERSONAS["department"][people["persona"]].to_numpy(str)[:, None] == catalog["category"].to_numpy(str)
    chance = np.where(catalog["category"] == "pantry", 0.16, np.where(liked, 0.3, 0.025)).astype(np.float32)
    bought = random.random((len(owner), len(catalog)), np.float32) < chance[owner]
    at = pd.Index(catalog["item"]).get_loc
    for first, second in PLANTED_RULES.items():
        bought[:, at(second)] |= bought[:, at(first)] & (random.random(len(owner)) < 0.6)
    bought[~bought.any(axis=1), at("bread")] = True

    basket, item = np.nonzero(bought)
    day = np.datetime64("2024-01-01", "us") + np.sort(random.integers(0, 366, len(owner))).astype("timedelta64[D]")
    buyer = people["customer_id"].take(owner).mask(random.random(len(owner)) < 0.05)
    sold = pd.DataFrame({"basket": basket + 1, "date": day[basket], "customer": buyer.array.take(basket)})
    sold = sold.join(catalog.take(item).reset_index(drop=True)).assign(quantity=1 + random.poisson(0.5, len(item)))
    back = sold[random.random(len(sold)) < 0.01]
    back = back.assign(basket=back["basket"] + len(owner), quantity=-back["quantity"])
    lines = pd.concat([sold, back]).sort_values("date", kind="stable", ignore_index=True)
    return lines[["basket", "date", "customer", "item", "category", "quantity", "price"]]
