from segflow.baskets.notes import large_baskets_left_out, merge_notes
from segflow.support.notes import Inherited, LeftOut, worded


def test_the_notes_of_partitions_are_given_once_and_without_their_counts():
    first = [LeftOut(3, "returned lines"), *large_baskets_left_out(2, 100)]
    second = [LeftOut(1_000, "returned lines"), Inherited("Exported by hand (twice).")]
    assert worded(merge_notes([first, second, []])) == [
        "Exported by hand (twice).",
        "Left out: from the mining, baskets of over 100 items.",
        "Left out: returned lines.",
    ]
