import numpy as np
import pandas as pd
import pytest

import segflow as sf


@pytest.fixture
def cells(read):
    """A function that writes values as one column of a file, and returns the column as it is read."""
    return lambda values, **options: read("x\tother\n" + "".join(f"{value}\tk\n" for value in values), **options)["x"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1,234,567", "12", " ", "n/a"], [1234567, 12, np.nan, np.nan]),
        (["1.234,5 €", "-0,5 €"], [1234.5, -0.5]),
        (["1 234,50", "1\u00a0000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,234", "($20)", "-$3", "4-", "\u22125"], [1234, -20, -3, -4, -5]),
        (["12.5%", "7 %"], [0.125, 0.07]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1E3", ".5", "inf", "#DIV/0!"], [1000, 0.5, np.inf, np.nan]),
        (["1", "2", "3", "4", "about 5"], [1, 2, 3, 4, np.nan]),
    ],
)
def test_numbers_as_people_write_them(cells, values, expected):
    np.testing.assert_allclose(cells(values), expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["03/04/2024", "13/04/2024"], ["2024-04-03", "2024-04-13"]),
        (["3/4/24", "4/13/55"], ["2024-03-04", "1955-04-13"]),
        (
            ["3 Apr 2024", "April 13th, 2024", "01-Sept-24", "Mar 2024"],
            ["2024-04-03", "2024-04-13", "2024-09-01", "2024-03-01"],
        ),
        (["2024/04/03", "2024-04-13"], ["2024-04-03", "2024-04-13"]),
        (["4/13/2024 12:30 AM", "4/3/2024 1:05:09 pm"], ["2024-04-13 00:30", "2024-04-03 13:05:09"]),
        (["2024-04-03T10:00:00+02:00", "2024-04-03T10:00:00Z"], ["2024-04-03 10:00", "2024-04-03 10:00"]),
    ],
)
def test_dates_as_people_write_them(cells, values, expected):
    assert cells(values).tolist() == [pd.Timestamp(stamp) for stamp in expected]


@pytest.mark.parametrize(
    "values",
    [
        ["007", "120"],
        ["536365"] * 300 + ["C536379", "C536380"],
        ["1234567890123456789", "12"],
        ["NA", "EU", "None"],
        ["1-5", "6-10"],
    ],
)
def test_codes_stay_as_typed(cells, values):
    assert cells(values).tolist() == values


@pytest.mark.parametrize(
    ("values", "option", "first"),
    [
        (["03/04/2024", "05/06/2024"], {"dayfirst": True}, pd.Timestamp("2024-04-03")),
        (["03/04/2024", "05/06/2024"], {"dayfirst": False}, pd.Timestamp("2024-03-04")),
        (["1,234", "950"], {"decimal": "."}, 1234),
        (["1,234", "950"], {"decimal": ","}, 1.234),
        (["12.500", "950"], {"decimal": ","}, 12500),
    ],
)
def test_a_column_that_fits_two_styles_needs_its_option(cells, values, option, first):
    with pytest.raises(sf.InputError, match=f"'x' is ambiguous: '{values[0]}'.*{next(iter(option))}="):
        cells(values)
    assert cells(values, **option)[0] == first


@pytest.mark.parametrize(
    ("values", "option", "culprit"),
    [
        (["02/03/2024", "01/13/2024"], {"dayfirst": True}, "01/13/2024"),
        (["02/03/2024", "13/01/2024"], {"dayfirst": False}, "13/01/2024"),
        (["1.234", "2.5"], {"decimal": ","}, "2.5"),
        (["1,234", "2,5"], {"decimal": "."}, "2,5"),
    ],
)
def test_a_cell_that_contradicts_an_option_is_named(cells, values, option, culprit):
    with pytest.raises(sf.InputError, match=f"line 3: '{culprit}' in column 'x' contradicts {next(iter(option))}="):
        cells(values, **option)
    assert cells(values, as_text=["x"], **option).tolist() == values
    assert cells(values).notna().all()


@pytest.mark.parametrize("values", [["12E3", "12000"], ["1.10", "1.1"], [*"123456", "A7"]])
def test_keys_that_numbers_would_merge_or_lose_stay_text(read, values):
    assert read("sku,qty\n" + "".join(f"{value},1\n" for value in values))["sku"].tolist() == values


@pytest.mark.parametrize("code", ["007", "-12345678901234567", "12345678901234567"])
def test_a_code_is_noticed_anywhere_in_a_long_column(cells, code):
    values = [*map(str, range(1, 400)), code, *map(str, range(1, 400))]
    assert cells(values).tolist() == values
