"""A synthetic retailer, made from a seed, with personas and product associations planted in it.

Each table takes its random numbers from one stream, so changing the order of the draws changes the data of every seed.
"""

import numpy as np
import pandas as pd

from segflow.errors import check_count

# The planted personas. Age, income, visits and basket value are typical values, around which each customer's own are
# drawn. The channel is the usual one, and the category is the favorite one.
_PERSONAS = pd.DataFrame(
    [
        (0.36, 39, 64_000, 14, 92, 0.10, "store", "baby"),
        (0.28, 24, 27_000, 7, 21, 0.42, "app", "snacks"),
        (0.22, 68, 38_000, 24, 34, 0.06, "store", "garden"),
        (0.14, 47, 128_000, 4, 180, 0.25, "web", "deli"),
    ],
    index=["family", "student", "retired", "gourmet"],
    columns=["share", "age", "income", "visits", "basket_value", "churn_rate", "channel", "category"],
)

# The price of each item, by category.
_PRICES = {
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
"""The planted associations: a basket with the first item gets the second too, six times in ten."""

# Customers. The spreads are standard deviations: in years for age, and of the logarithm for money.
_AGE_SPREAD = 4.5
_INCOME_SPREAD = 0.16
_BASKET_VALUE_SPREAD = 0.18
_MIN_AGE = 18
_MISSING_INCOME_CHANCE = 0.02
_USUAL_CHANNEL_CHANCE = 0.75  # the other customers draw any channel
_CHANNELS = ["store", "app", "web"]
_REGIONS = ["north", "south", "east", "west"]
_FIRST_JOINING_DAY = np.datetime64("2019-01-01", "us")
_JOINING_DAYS = 1826  # five years

# The chance that a basket holds an item, by the item's category. Every persona buys from the pantry alike.
_PANTRY_CHANCE = 0.16
_FAVORITE_CATEGORY_CHANCE = 0.3
_OTHER_CATEGORY_CHANCE = 0.025

# Invoices.
_PLANTED_RULE_CHANCE = 0.6
_GUEST_CHANCE = 0.05  # that a basket names no customer
_RETURN_CHANCE = 0.01  # that a line is returned
_MEAN_EXTRA_UNITS = 0.5  # on a line, beyond the first
_FIRST_SALES_DAY = np.datetime64("2024-01-01", "us")
_SALES_DAYS = 366  # a leap year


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
    persona = _PERSONAS.iloc[random.choice(len(_PERSONAS), n, p=_PERSONAS["share"])]
    typical = {name: persona[name].to_numpy() for name in persona}

    income = typical["income"] * random.lognormal(0, _INCOME_SPREAD, n)
    age = random.normal(typical["age"], _AGE_SPREAD)
    income_is_missing = random.random(n) < _MISSING_INCOME_CHANCE
    repeat_visits = random.binomial(2 * typical["visits"], 0.5)  # whose mean is the typical number
    basket_value = typical["basket_value"] * random.lognormal(0, _BASKET_VALUE_SPREAD, n)
    joined = _random_days(random, _FIRST_JOINING_DAY, _JOINING_DAYS, n)
    uses_usual_channel = random.random(n) < _USUAL_CHANNEL_CHANCE
    any_channel = random.choice(_CHANNELS, n)
    region = random.choice(_REGIONS, n)
    has_churned = random.random(n) < typical["churn_rate"]

    table = pd.DataFrame(
        {
            "customer_id": [f"C{number:06d}" for number in range(1, n + 1)],
            "age": np.maximum(np.round(age), _MIN_AGE).astype(int),
            "income": np.where(income_is_missing, np.nan, np.round(income, -2)),
            "visits": 1 + repeat_visits,
            "basket_value": np.round(basket_value, 2),
            "joined": joined,
            "channel": np.where(uses_usual_channel, typical["channel"], any_channel),
            "region": region,
            "churned": np.where(has_churned, "yes", "no"),
        }
    )
    if with_persona:
        return table.assign(persona=persona.index.to_numpy())
    return table


def invoice_lines(n: int = 4000, *, seed: int = 0) -> pd.DataFrame:
    """Return a year of synthetic invoice lines for ``customers(n, seed=seed)``, with some guests and returns.

    Examples
    --------
    >>> list(invoice_lines(5))
    ['basket', 'date', 'customer', 'item', 'category', 'quantity', 'price']
    """
    people = customers(n, seed=seed, with_persona=True)
    random = np.random.default_rng([seed, 1])  # a stream apart from that of the customers
    catalog = _catalog()

    # Each visit is one basket. Baskets are numbered in the order of their dates.
    shopper = random.permutation(np.repeat(np.arange(n), people["visits"]))
    n_baskets = len(shopper)
    in_basket = _fill_baskets(random, catalog, people["persona"], shopper)
    date = np.sort(_random_days(random, _FIRST_SALES_DAY, _SALES_DAYS, n_baskets))
    is_guest = random.random(n_baskets) < _GUEST_CHANCE
    customer = people["customer_id"].take(shopper).mask(is_guest)

    # Each item in a basket is one line.
    basket, item = np.nonzero(in_basket)
    sales = pd.DataFrame({"basket": basket + 1, "date": date[basket], "customer": customer.array.take(basket)})
    sales = sales.join(catalog.take(item).reset_index(drop=True))
    sales["quantity"] = 1 + random.poisson(_MEAN_EXTRA_UNITS, len(sales))

    # A return is a negative quantity on an invoice of its own, on the day of the sale.
    returned = sales[random.random(len(sales)) < _RETURN_CHANCE]
    returns = returned.assign(basket=returned["basket"] + n_baskets, quantity=-returned["quantity"])

    lines = pd.concat([sales, returns]).sort_values("date", kind="stable", ignore_index=True)
    return lines[["basket", "date", "customer", "item", "category", "quantity", "price"]]


def _catalog() -> pd.DataFrame:
    """Return a row for each item, with its category and its price."""
    rows = [(item, category, price) for category, prices in _PRICES.items() for item, price in prices.items()]
    return pd.DataFrame(rows, columns=["item", "category", "price"])


def _fill_baskets(
    random: np.random.Generator, catalog: pd.DataFrame, personas: pd.Series, shopper: np.ndarray
) -> np.ndarray:
    """Draw a boolean matrix of baskets by items. ``shopper`` holds the position of each basket's customer."""
    category = catalog["category"].to_numpy(str)
    favorite_category = _PERSONAS["category"][personas].to_numpy(str)
    is_favorite = favorite_category[:, None] == category  # customers by items
    chance = np.where(is_favorite, _FAVORITE_CATEGORY_CHANCE, _OTHER_CATEGORY_CHANCE).astype(np.float32)
    chance[:, category == "pantry"] = _PANTRY_CHANCE

    n_baskets = len(shopper)
    in_basket = random.random((n_baskets, len(catalog)), np.float32) < chance[shopper]

    column_of = {item: column for column, item in enumerate(catalog["item"])}
    for antecedent, consequent in PLANTED_RULES.items():
        follows_rule = random.random(n_baskets) < _PLANTED_RULE_CHANCE
        in_basket[:, column_of[consequent]] |= in_basket[:, column_of[antecedent]] & follows_rule

    is_empty = ~in_basket.any(axis=1)
    in_basket[is_empty, column_of["bread"]] = True  # every visit must leave a line
    return in_basket


def _random_days(random: np.random.Generator, first_day: np.datetime64, n_days: int, size: int) -> np.ndarray:
    """Draw dates uniformly from the ``n_days`` days that start on ``first_day``."""
    return first_day + random.integers(0, n_days, size).astype("timedelta64[D]")
