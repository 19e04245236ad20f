"""Save mined rules as a JSON file, with all that is needed to choose coupons for later receipts."""

from dataclasses import asdict
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.rule_generation import RuleCounts
from segflow.baskets.rule_table import measures
from segflow.coupons.assortment import Assortment
from segflow.coupons.mining import MiningSettings
from segflow.coupons.rulebook import Rulebook
from segflow.retail.catalog import Catalog
from segflow.retail.item_names import ItemNames
from segflow.retail.purchases import labels
from segflow.support.opening import opening
from segflow.support.stored import FileFormat
from segflow.support.tagged_json import from_json, to_json

FORMAT = FileFormat(holds="rules", version=1, made_by="mine")


def save(path: Any, book: Rulebook, assortment: Assortment) -> None:
    """Write the file. It holds counts, and nothing of any basket or customer."""
    backtest = book.backtest
    content = {
        "mining": asdict(book.mining),
        "rank_by": book.rank_by,
        "attrs": book.rules.attrs,
        "backtest": None if backtest is None else {"rows": backtest.to_dict("index"), "attrs": backtest.attrs},
        "notes": book.notes,
        "assortment": {**vars(assortment), "catalog": vars(assortment.catalog)},
    }
    FORMAT.save(path, to_json(content) | {"rules": _dump_rules(book.rules)})


def load(path: Any) -> tuple[Rulebook, Assortment]:
    """Read a file that :func:`save` wrote, or say why it cannot be read."""
    with opening(path) as file:
        return FORMAT.load(file, _load_content)


def _load_content(stored: dict[str, Any], _version: int) -> tuple[Rulebook, Assortment]:
    stored_rules = stored.pop("rules")
    content = from_json(stored)
    rules = _load_rules(stored_rules, content["attrs"]["baskets"])
    rules.attrs = content["attrs"] | {"names": ItemNames(content["attrs"].get("names", {}))}

    backtest = None
    if content["backtest"] is not None:
        backtest = pd.DataFrame.from_dict(content["backtest"]["rows"], orient="index").rename_axis("rank_by")
        backtest.attrs = content["backtest"]["attrs"]
    book = Rulebook(rules, backtest, MiningSettings(**content["mining"]), content["rank_by"], content["notes"])
    assortment = content["assortment"]
    return book, Assortment(**assortment | {"catalog": Catalog(**assortment["catalog"])})


def _dump_rules(rules: pd.DataFrame) -> dict[str, Any]:
    """Return lists of whole numbers, from which every measure follows. An item is its position in ``items``."""
    antecedents, consequents = rules["antecedents"].tolist(), rules["consequents"].tolist()
    codes, items = pd.factorize(labels(chain.from_iterable(consequents + antecedents)))
    basket_count = rules.attrs["baskets"]
    counts = {
        "count": rules["count"],
        "antecedent_count": rules["antecedent_support"] * basket_count,
        "consequent_count": rules["consequent_support"] * basket_count,
    }
    if "customers" in rules:
        counts |= {"customers": rules["customers"], "most_from_one": rules["top_customer_share"] * rules["count"]}
    return {
        "items": to_json(items),
        "consequents": codes[: len(rules)].tolist(),
        "antecedents": codes[len(rules) :].tolist(),
        "antecedent_sizes": list(map(len, antecedents)),
        **{name: values.round().astype(int).tolist() for name, values in counts.items()},
    }


def _load_rules(stored: dict[str, Any], basket_count: int) -> pd.DataFrame:
    items = labels(from_json(stored.pop("items"))).to_numpy()
    arrays = {name: np.array(values, np.int64) for name, values in stored.items()}
    antecedent_items = iter(items[arrays["antecedents"]].tolist())
    counts = RuleCounts(arrays["count"], arrays["antecedent_count"], arrays["consequent_count"])
    columns = {
        "antecedents": labels(tuple(islice(antecedent_items, size)) for size in stored["antecedent_sizes"]),
        "consequents": labels(zip(items[arrays["consequents"]].tolist())),
        **measures(counts, counts.lift(basket_count), max(basket_count, 1)),
    }
    if "customers" in arrays:
        columns |= {"customers": arrays["customers"], "top_customer_share": arrays["most_from_one"] / counts.itemset}
    return pd.DataFrame(columns)
