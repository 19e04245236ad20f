"""Column names: find one however it is typed, and read what it says about its column."""

import difflib
import re
from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from segflow.errors import InputError, listing

_IDENTIFIER = {"id", "uuid", "guid", "key", "ref", "phone", "mobile", "email", "ssn", "iban"}
_NUMBERED = {"no", "nr", "num", "number", "code", "#"}
_ENTITIES = {"customer", "cust", "client", "member", "account", "user", "household", "invoice", "order", "card", "row"}
_CODE = {"zip", "zipcode", "postcode", "postal", "plz", "code", "sku"}
_CATEGORY = {"region", "channel", "store", "branch", "type", "category", "segment", "cluster", "persona", "country"}
_QUANTITY = re.compile(
    "age$|amount|balance|cent|charge|cost|count$|date|day|dollar|duration|income|point|price|quantity|revenue|salary"
    "|sales|score|second|spend|spent|tenure|time|total|value|visit|weight|year"
)


def _plain(name: Hashable) -> str:
    return re.sub(r"[\s_]+", " ", str(name)).strip().casefold()


def similar_column(columns: Iterable[Hashable], name: Hashable) -> Any:
    """Return the column of this name, or the only one that differs from it in case or spacing alone, or None."""
    names = list(columns)
    found = [column for column in names if column == name] or [
        column for column in names if _plain(column) == _plain(name)
    ]
    return found[0] if len(found) == 1 else None


def find_column(columns: Iterable[Hashable], name: Hashable, role: str = "") -> Any:
    """Return the column that ``name`` means, or raise with the names that there are."""
    names = list(columns)
    found = similar_column(names, name)
    if found is None:
        close = difflib.get_close_matches(str(name), list(map(str, names)), n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"The columns are {listing(names, 30)}."
        raise InputError(f"There is no column {name!r}{f' (given as {role})' if role else ''}. {advice}")
    return found


def check_table(name: str, table: Any) -> pd.DataFrame:
    """Refuse anything but a DataFrame with rows, and with a name of its own for each column."""
    if isinstance(table, pd.Series):
        table = table.to_frame("value" if table.name is None else table.name)
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"{name} must be a pandas DataFrame, not a {type(table).__name__}. For a file, use sf.read_table."
        )
    if table.empty:
        raise InputError(f"{name} has no {'columns' if len(table) else 'rows'}. Check the filter that made it.")
    if not table.columns.is_unique:
        raise InputError(f"{name} has two columns named {table.columns[table.columns.duplicated()][0]!r}. Rename one.")
    return table


def suggests(name: Hashable) -> str | None:
    """Say what whole numbers under this name would be: ``"identifier"``, ``"code"``, ``"quantity"`` or None."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()
    words = re.findall(r"[^\W\d_]+|#", re.sub(rf"^({'|'.join(_ENTITIES)})(id|no)$", r"\1 \2", spaced))
    if not words:
        return None
    numbered = set(words) <= _ENTITIES | _NUMBERED and (words[-1] in _NUMBERED or len(words) == 1) and words != ["code"]
    if (
        words[-1] in _IDENTIFIER
        or words[0] == "id"
        or numbered
        or words in (["index"], ["unnamed"], ["phone", "number"])
    ):
        return "identifier"
    if any(map(_QUANTITY.match, words)):
        return "quantity"
    return "code" if words[-1] in _CODE or (len(words) == 1 and words[0] in _CATEGORY) else None


def is_key(name: Hashable) -> bool:
    """Tell whether a column is named like identifiers or item codes, in which case matters."""
    return suggests(name) == "identifier" or bool(re.search(r"(code|sku)$", str(name), re.IGNORECASE))
