"""Why a column is left out of a comparison or a clustering."""

from enum import Enum


class SkipReason(Enum):
    """A reason to skip a column. Its value is the wording that results show, and that saved personas hold."""

    ON_REQUEST = "on request"
    EMPTY = "it is empty"
    NESTED_OBJECTS = "its cells hold lists or other objects"
    MIXED_STYLES = "its cells fit two styles, or mix them"
    FREE_TEXT = "free text: most of its values are rare"
    UNIQUE_VALUES = "an identifier: nearly every row has a value of its own"
    EMAIL_ADDRESSES = "an identifier: it holds e-mail addresses"
    NAMED_LIKE_IDENTIFIER = "an identifier, by its name and its many values"
    CUSTOMER = "an identifier: the rows of one customer count as a cluster"
    ONLY_IN_SEGMENT = "only in the segment"
    ONLY_IN_BASELINE = "only in the baseline"

    @property
    def is_identifier(self) -> bool:
        """Whether the column identifies its rows."""
        return self in (
            SkipReason.UNIQUE_VALUES,
            SkipReason.EMAIL_ADDRESSES,
            SkipReason.NAMED_LIKE_IDENTIFIER,
            SkipReason.CUSTOMER,
        )
