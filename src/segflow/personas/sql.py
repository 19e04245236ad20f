"""Write personas as one SQL SELECT that reads, encodes and assigns each row as ``predict`` does.

The statement has four layers. From the inside out, they read the cells, encode them, measure the squared distance to
each center, and pick the nearest. It uses only what DuckDB and SQLite have in common.
"""

from collections.abc import Sequence

import numpy as np

from segflow.columns.kinds import Column
from segflow.columns.numbers import DECIMAL_COMMA
from segflow.columns.text import MISSING_AMONG_NUMBERS, MISSING_IN_ANY_COLUMN, level_keys
from segflow.errors import InputError
from segflow.personas.encoding import OUTLIER_DEVIATIONS, Feature, OneHot, Scale
from segflow.personas.result import Fitted

_ROW = '"customer row"'
_LARGEST_FLOAT = "1.7e308"
_SPACE_HALVINGS = 4  # make one space of a run of up to 16
_DAYS_FROM_YEAR_ZERO = 719_469  # to 1970, in a calendar whose years start in March
_BACKSLASH = r" || SUBSTR('\\', 1, 1) || "
_SAME_AS = {"true": "1", "false": "0", "1": "true", "0": "false"}  # SQLite stores booleans as numbers


def select(fitted: Fitted, table: str | Sequence[str], by_name: bool) -> str:
    """Return the statement."""
    features = fitted.features
    cells = [f"{_read(feature.column)} AS cell{j}" for j, feature in enumerate(features)]
    values = [f"{_value(feature, f'cell{j}')} AS value{j}" for j, feature in enumerate(features)]
    coordinates = [f"value{j}, {_coordinate(feature, f'value{j}')} AS x{j}" for j, feature in enumerate(features)]
    distances = [f"{_squared_distance(features, center)} AS d{k}" for k, center in enumerate(fitted.centers)]

    query = f"SELECT {_listed(cells)}"
    for name, layer in (("cells", values), ("parsed", coordinates), ("encoded", distances)):
        query = f"SELECT {_listed(layer)}\nFROM ({query}) AS {name}"
    results = [_text(name) if by_name else str(k) for k, name in enumerate(fitted.profiles["name"])]
    nearest = f"SELECT {_first_minimum(results)}\nFROM ({query} LIMIT 1) AS distances"
    return f'SELECT {_ROW}.*, ({nearest}) AS "persona"\nFROM {_table_name(table)} AS {_ROW}'


def _table_name(table: str | Sequence[str]) -> str:
    parts = table.split(".") if isinstance(table, str) else list(table) if isinstance(table, tuple | list) else []
    if not parts or not all(isinstance(part, str) and part for part in parts):
        raise InputError(f"table must be a name such as 'sales.customers', or a tuple of its parts, not {table!r}.")
    return ".".join(map(_identifier, parts))


def _read(column: Column) -> str:
    """Read a cell as a number, as the ISO text of a date, or as the key of a level. What is missing is NULL."""
    cell = f"{_ROW}.{_identifier(str(column.name))}"
    text = f"CAST({cell} AS TEXT)"
    if column.kind in ("categorical", "ordered") and not column.pair:
        return text
    if column.is_formatted or column.style.decimal == DECIMAL_COMMA or column.style.dayfirst is not None:
        raise InputError(
            f"The personas read {column.name!r} from formatted text, which SQL cannot parse. "
            "Fit on a table in which it holds numbers or dates, as sf.read_table gives."
        )
    known = f"TRIM({text})" if column.kind == "date" else f"CAST({cell} AS DOUBLE PRECISION)"
    return f"CASE WHEN LOWER(TRIM({text})) NOT IN ({_texts(MISSING_AMONG_NUMBERS)}) THEN {known} END"


def _value(feature: Feature, cell: str) -> str:
    """Turn a cell into a number, or into the code of its level."""
    column = feature.column
    if isinstance(feature, OneHot):
        other, missing = len(feature.keys), len(feature.keys) + 1
        if column.pair:
            if_low, if_high = (
                feature.keys.index(key) if key in feature.keys else other
                for key in level_keys([column.pair[0], column.pair[-1]])
            )
            midpoint = _number(column.pair[0] / 2 + column.pair[-1] / 2)
            return f"CASE WHEN {cell} IS NULL THEN {missing} WHEN {cell} >= {midpoint} THEN {if_high} ELSE {if_low} END"
        return _position(cell, column, feature.keys, otherwise=str(other), if_missing=str(missing))
    if column.kind == "ordered":
        return _position(cell, column, level_keys(column.steps), otherwise="NULL", if_missing="NULL")
    if column.kind == "date":
        return _days_since_1970(cell)
    low, high = _number(feature.low), _number(feature.high)
    return f"CASE WHEN {cell} > {_LARGEST_FLOAT} THEN {high} WHEN {cell} < -{_LARGEST_FLOAT} THEN {low} ELSE {cell} END"


def _position(cell: str, column: Column, keys: list[str], *, otherwise: str, if_missing: str) -> str:
    """Find a level among the spellings of the fit, and failing that among the keys, whatever its case and spacing."""
    result_of = dict.fromkeys(MISSING_IN_ANY_COLUMN, if_missing) | {key: str(k) for k, key in enumerate(keys)}
    for key in keys:
        for spelling in _other_spellings(key):
            result_of.setdefault(spelling, result_of[key])
    text = f"COALESCE({cell}, '')"
    for space in "\t\n\r\u00a0":
        text = f"REPLACE({text}, '{space}', ' ')"
    for _ in range(_SPACE_HALVINGS):
        text = f"REPLACE({text}, '  ', ' ')"
    by_key = _case(f"LOWER(TRIM({text}))", result_of, otherwise)

    # SQLite's LOWER knows only ASCII, so the usual cases of other letters are listed too.
    cased = [case(key) for key in keys if not key.isascii() for case in (str.upper, str.title, str.capitalize)]
    literals = [*column.spellings, *cased]
    exact = {text: result_of[key] for text, key in zip(literals, level_keys(literals), strict=True) if key in result_of}
    return _case(cell, exact, by_key) if exact else by_key


def _case(subject: str, result_of: dict[str, str], otherwise: str) -> str:
    cases = " ".join(f"WHEN {_text(text)} THEN {result}" for text, result in result_of.items())
    return f"CASE {subject} {cases} ELSE {otherwise} END"


def _other_spellings(key: str) -> list[str]:
    """Return what else a database may print for a level: with a full stop, as a float or a boolean, or as a day."""
    spellings = [key + ".0"] if key.lstrip("-").isdecimal() else [key.removesuffix(" 00:00:00")]
    if level_keys([key + "."]) == [key]:
        spellings.append(key + ".")
    return [*spellings, _SAME_AS.get(key, key)]


def _days_since_1970(text: str) -> str:
    """Count the days to an ISO date or time. Date functions differ between databases, and arithmetic does not."""

    def field(start: int, length: int = 2) -> str:
        return f"CAST('0' || SUBSTR({text}, {start}, {length}) AS INTEGER)"

    def whole_part(dividend: str, divisor: int) -> str:
        return f"({dividend} - {dividend} % {divisor}) / {divisor}"

    year = f"({field(1, 4)} - CASE WHEN {field(6)} < 3 THEN 1 ELSE 0 END)"
    leap_days = f"{whole_part(year, 4)} - {whole_part(year, 100)} + {whole_part(year, 400)}"
    days_before_month = whole_part(f"(153 * (({field(6)} + 9) % 12) + 2)", 5)
    time_of_day = f"(3600 * {field(12)} + 60 * {field(15)} + {field(18)}) / 8.64e4"
    return f"365 * {year} + {leap_days} + {days_before_month} + {field(9)} - {_DAYS_FROM_YEAR_ZERO} + {time_of_day}"


def _coordinate(feature: Feature, value: str) -> str:
    """Standardize a number as :meth:`Scale.encode` does. A category's coordinates go straight into the distance."""
    if isinstance(feature, OneHot):
        return "0"
    size = f"ABS({value} / {_number(feature.unit)})"
    compressed = {
        "": value,
        "log": f"SIGN({value}) * LN(1 + {size})",
        "asinh": f"SIGN({value}) * LN({size} + SQRT({size} * {size} + 1))",
    }[feature.squash]
    known = f"COALESCE({compressed}, {_number(feature.center)})"
    if not feature.spread:
        return known
    score, limit = f"(({known} - {_number(feature.center)}) / {_number(feature.spread)})", _number(OUTLIER_DEVIATIONS)
    pulled_in = f"SIGN({score}) * ({limit} + LN(1 + ABS({score}) - {limit}))"
    return f"CASE WHEN ABS({score}) > {limit} THEN {pulled_in} ELSE {score} END"


def _squared_distance(features: list[Feature], center: np.ndarray) -> str:
    terms = []
    parts = np.split(center, np.cumsum([feature.width for feature in features])[:-1])
    for j, (feature, part) in enumerate(zip(features, parts, strict=True)):
        if isinstance(feature, Scale):
            terms.append(f"POWER({_number(np.sqrt(feature.weight))} * x{j} - {_number(part[0])}, 2)")
            if feature.marks_missing:
                if_missing, if_known = _number((feature.mark - part[1]) ** 2), _number(part[1] ** 2)
                terms.append(f"CASE WHEN value{j} IS NULL THEN {if_missing} ELSE {if_known} END")
        else:
            by_code = ((feature.coordinates_by_code() - part) ** 2).sum(axis=1)
            cases = " ".join(f"WHEN {code} THEN {_number(square)}" for code, square in enumerate(by_code))
            terms.append(f"CASE value{j} {cases} END")
    return "\n    + ".join(terms)


def _first_minimum(results: list[str]) -> str:
    cases = []
    for k, result in enumerate(results[:-1]):
        is_least = " AND ".join(f"d{k} <= d{later}" for later in range(k + 1, len(results)))
        cases.append(f"\n  WHEN {is_least} THEN {result}")
    return f"CASE{''.join(cases)}\n  ELSE {results[-1]} END"


def _listed(expressions: list[str]) -> str:
    return "\n  " + ",\n  ".join(expressions)


def _number(value: float) -> str:
    """Write a float with an exponent, without which DuckDB would take it for a decimal of limited length."""
    return f"({np.format_float_scientific(value, trim='0')})"


def _text(text: str) -> str:
    """Quote text. MySQL reads two backslashes as one and other databases as two, so the first of two is taken."""
    parts = [_quoted(part, "'") for part in text.split("\\")]
    return parts[0] if len(parts) == 1 else f"({_BACKSLASH.join(parts)})"


def _texts(texts: list[str]) -> str:
    return ", ".join(map(_text, texts))


def _identifier(name: str) -> str:
    return _quoted(name, '"')


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"{text!r} holds a NUL character, which SQL cannot quote. Remove it, and fit again.")
    return mark + text.replace(mark, 2 * mark) + mark
