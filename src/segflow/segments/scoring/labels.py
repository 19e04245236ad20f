"""The three labels, and the rules that give them to an attribute and to a whole comparison."""

from collections.abc import Collection

NOT_DIFFERENT = "not different"
SOMEWHAT_DIFFERENT = "somewhat different"
VERY_DIFFERENT = "very different"

SHORT_LABELS = {NOT_DIFFERENT: "not", SOMEWHAT_DIFFERENT: "somewhat", VERY_DIFFERENT: "very"}
"""The labels as they stand in a column that is headed "different"."""

# The scores from which an attribute has each label.
SOMEWHAT_DIFFERENT_FROM = 0.1
VERY_DIFFERENT_FROM = 0.3

# Moderate differences that add up to one worst case make the whole very different.
_VERY_DIFFERENT_TOTAL_FROM = 1


def label_of_score(score: float) -> str:
    """Label a score by its size alone, as if sampling noise were ruled out.

    Examples
    --------
    >>> label_of_score(0.25)
    'somewhat different'
    """
    if score >= VERY_DIFFERENT_FROM:
        return VERY_DIFFERENT
    if score >= SOMEWHAT_DIFFERENT_FROM:
        return SOMEWHAT_DIFFERENT
    return NOT_DIFFERENT


def overall_label(labels: Collection[str], total_of_differing: float) -> str:
    """Label a comparison, given the labels of its attributes and the total score of those that differ."""
    if VERY_DIFFERENT in labels or total_of_differing >= _VERY_DIFFERENT_TOTAL_FROM:
        return VERY_DIFFERENT
    if SOMEWHAT_DIFFERENT in labels:
        return SOMEWHAT_DIFFERENT
    return NOT_DIFFERENT
