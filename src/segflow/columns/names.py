"""Column names: normalize them, find a column however its name is typed, and tell what a name suggests."""

import difflib
import re
from collections.abc import Hashable, Iterable
from enum import StrEnum
from typing import Any

import pandas as pd

from segflow.errors import InputError, listing

MAX_LISTED_COLUMNS = 30
"""An error message lists at most this many of a table's columns."""

_IDENTIFIER_WORDS = {"id", "uuid", "guid", "key", "ref", "ssn", "iban"}
_CONTACT_WORDS = {"phone", "mobile", "email"}
_AMBIGUOUS_WORDS = {
    "store",
    "branch",
    "channel",
    "household",
    "order",
    "member",
    "card",
    "account",
    "key",
    "ref",
    "index",
}
_IDENTIFIER_NAMES = (["index"], ["unnamed"], ["phone", "number"])
_NUMBER_WORDS = {"no", "nr", "num", "number", "code", "#"}
_ENTITY_WORDS = {
    "customer",
    "cust",
    "client",
    "member",
    "account",
    "user",
    "household",
    "invoice",
    "order",
    "card",
    "row",
}
_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "code", "sku"}
_CATEGORY_NAMES = {
    "region",
    "channel",
    "store",
    "branch",
    "type",
    "category",
    "segment",
    "cluster",
    "persona",
    "country",
}
# These match the start of a word. "age" and "count" must be all of it, because of "agent" and "country".
_QUANTITY_WORD = re.compile(
    "age$|amount|balance|cent|charge|cost|count$|date|day|dollar|duration|income|point|price|quantity|revenue|salary"
    "|sales|score|second|spend|spent|tenure|time|total|value|visit|weight|year"
)
_ENTITY_AND_SUFFIX = re.compile(rf"^({'|'.join(_ENTITY_WORDS)})(id|no)$")


class NameHint(StrEnum):
    """What a column's name says about the whole numbers in it."""

    IDENTIFIER = "identifier"  # they tell rows apart, as in "CustomerID"
    CONTACT = "contact"  # they are telephone numbers or a channel's figures, as in "mobile"
    CODE = "code"  # they stand for categories, as in "zip"
    QUANTITY = "quantity"  # they measure something, as in "income"


def normalized_name(name: Hashable) -> str:
    """Return a name in lower case, with one space for each run of spaces and underscores."""
    return re.sub(r"[\s_]+", " ", str(name)).strip().casefold()


def compact_name(name: Hashable) -> str:
    """Return only the letters and digits of the normalized name, so that ``Invoice-No.`` is ``invoiceno``."""
    return re.sub(r"\W+", "", normalized_name(name))


def similar_column(columns: Iterable[Hashable], name: Hashable) -> Any:
    """Return the column of this name, or the only one that differs from it in case or spacing alone, or None."""
    names = list(columns)
    matches = [column for column in names if column == name]
    if not matches:
        wanted = normalized_name(name)
        matches = [column for column in names if normalized_name(column) == wanted]
    return matches[0] if len(matches) == 1 else None


def names_in(given: Any) -> list[Hashable]:
    """Return the names in an argument that takes None, one column or several."""
    if given is None:
        return []
    return list(given) if pd.api.types.is_list_like(given) else [given]


def find_column(columns: Iterable[Hashable], name: Hashable, role: str = "") -> Any:
    """Return the column that ``name`` means, or raise an error that suggests others.

    ``role`` tells the user where the name was given.
    """
    names = list(columns)
    if not pd.api.types.is_hashable(name):
        raise InputError(f"Give the name of one column, not a {type(name).__name__}. Add values to the table first.")
    found = similar_column(names, name)
    if found is not None:
        return found

    closest = difflib.get_close_matches(str(name), [str(column) for column in names], n=1)
    advice = f"Did you mean {closest[0]!r}?" if closest else f"The columns are {listing(names, MAX_LISTED_COLUMNS)}."
    given_as = f" (given as {role})" if role else ""
    raise InputError(f"There is no column {name!r}{given_as}. {advice}")


def check_table(name: str, table: Any) -> pd.DataFrame:
    """Return a DataFrame that has rows and distinct column names, or raise. A Series becomes its one column."""
    if isinstance(table, pd.Series):
        table = table.to_frame("value" if table.name is None else table.name)
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"{name} must be a pandas DataFrame, not a {type(table).__name__}. For a file, use sf.read_table."
        )
    if table.empty:
        lacking = "columns" if len(table) else "rows"
        raise InputError(f"{name} has no {lacking}. Check the filter that made it.")
    check_distinct_columns(name, table)
    return table


def check_distinct_columns(name: str, table: Any) -> None:
    """Refuse a pandas or Dask DataFrame in which two columns have one name."""
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{name} has two columns named {repeated!r}. Rename one.")


def name_hint(name: Hashable) -> NameHint | None:
    """Say what whole numbers under this name would be, or None if the name does not tell."""
    words = name_words(name)
    if not words:
        return None
    if "per" in words[1:-1]:  # "units per SKU"
        return NameHint.QUANTITY
    if _names_an_identifier(words):
        return NameHint.IDENTIFIER
    if any(_QUANTITY_WORD.match(word) for word in words):
        return NameHint.QUANTITY
    if words[-1] in _CONTACT_WORDS:
        return NameHint.CONTACT
    names_a_category = len(words) == 1 and words[0] in _CATEGORY_NAMES
    if names_a_category or words[-1] in _CODE_WORDS:
        return NameHint.CODE
    return None


def may_name_quantity(name: Hashable) -> bool:
    """Tell whether a name that suggests identifiers or codes is also in use for counts and amounts."""
    return any(word in _AMBIGUOUS_WORDS for word in name_words(name)[-1:])


def is_key(name: Hashable) -> bool:
    """Tell whether a column is named like identifiers or item codes, whose upper and lower case must be kept."""
    if name_hint(name) in (NameHint.IDENTIFIER, NameHint.CONTACT):
        return True
    return re.search(r"(code|sku)$", str(name), re.IGNORECASE) is not None


def name_words(name: Hashable) -> list[str]:
    """Split a name into lower-case words. ``CustomerID``, ``customerid`` and ``customer_id`` all have two."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()
    spaced = _ENTITY_AND_SUFFIX.sub(r"\1 \2", spaced)
    return re.findall(r"[^\W\d_]+|#", spaced)


def _names_an_identifier(words: list[str]) -> bool:
    if words[-1] in _IDENTIFIER_WORDS or words[0] == "id" or words in _IDENTIFIER_NAMES:
        return True
    if words == ["code"]:
        return False
    # "customer" and "order no" are identifiers, but "customer order" and "zip code" are not.
    has_only_entities_and_numbers = set(words) <= _ENTITY_WORDS | _NUMBER_WORDS
    return has_only_entities_and_numbers and (len(words) == 1 or words[-1] in _NUMBER_WORDS)
