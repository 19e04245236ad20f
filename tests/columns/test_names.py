import pytest

from segflow.columns.names import similar_column
from segflow.retail.roles import candidates


@pytest.mark.parametrize(
    ("typed", "found"), [("unit_price", "Unit Price"), (" UNIT  PRICE", "Unit Price"), ("unitprice", None)]
)
def test_a_typed_name_may_differ_in_case_and_spacing_only(typed, found):
    assert similar_column(["Unit Price", "Qty"], typed) == found


def test_an_exact_name_wins_and_two_similar_ones_are_no_match():
    assert similar_column(["spend", "Spend"], "Spend") == "Spend"
    assert similar_column(["spend", "Spend"], "SPEND") is None


@pytest.mark.parametrize("name", ["InvoiceNo", "invoice_no", "Invoice-No.", "INVOICE #"])
def test_a_usual_name_may_differ_in_punctuation_too(name):
    assert candidates(["Qty", name], "basket") == [name]
