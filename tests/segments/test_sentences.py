import pandas as pd
import pytest

import segflow as sf

DAYS = pd.date_range("2024-01-01", periods=3)


def summary(values, segment_counts, baseline_counts, **options):
    a, b = [pd.DataFrame({"x": pd.Index(values).repeat(counts)}) for counts in (segment_counts, baseline_counts)]
    return sf.compare(a, b, **options).attributes["summary"].iloc[0]


@pytest.mark.parametrize(
    ("values", "options", "places"),
    [
        ([1, 2, 3], {}, "at 1 rather than at 3"),
        (DAYS, {}, "on 2024-01-01 rather than on 2024-01-03"),
        ([1, 2, 3], {"bins": {"x": [1.5, 2.5]}}, "under 1.5 rather than 2.5 or more"),
        ([1, 2, 3], {"bins": {"x": [0, 1.5, 2.5, 4]}}, "in 0 to 1.5 rather than in 2.5 to 4"),
        (["under 5", "5-9", "10-20"], {"kinds": {"x": ["under 5", "5-9", "10-20"]}}, "under 5 rather than in 10-20"),
    ],
)
def test_the_preposition_fits_the_bins(values, options, places):
    sentence = summary(values, [500, 300, 200], [200, 300, 500], **options)
    assert sentence.startswith(f"30% of the segment is {places} (50% against 20%")


def test_a_move_to_or_from_the_middle_names_the_middle():
    peaked, flat = [250, 500, 250], [400, 200, 400]
    bins = {"x": [0, 1.5, 2.5, 4]}
    assert summary([1, 2, 3], peaked, flat, bins=bins) == (
        "30% of the segment is in 1.5 to 2.5 rather than on either side."
    )
    assert summary([1, 2, 3], flat, peaked, bins=bins) == (
        "30% of the segment is on either side of 1.5 to 2.5 rather than within."
    )


def test_missing_numbers_are_called_missing():
    assert summary([None, 1.0, 2.0, 3.0], [300, 100, 100, 100], [0, 200, 200, 200]) == (
        "Missing for 50% of the segment, against 0% of the baseline."
    )


def test_levels_called_missing_and_present_are_ordinary_levels():
    assert summary(["missing", "present"], [300, 700], [700, 300]).startswith("Over-represented: present")


def test_a_difference_that_noise_can_explain_says_so():
    assert summary(["p", "q"], [6, 4], [4, 6]).endswith("(40% against 60%), but sampling noise can explain that.")
    assert summary(["p", "q"], [6, 4], [6, 4]) == "The same on both sides."
