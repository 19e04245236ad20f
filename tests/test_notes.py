from segflow.support.notes import left_out, merge_notes


def test_the_notes_of_partitions_are_given_once_and_without_their_counts():
    first = [*left_out(3, "returned lines"), *left_out(2, "large baskets")]
    second = [*left_out(1_000, "returned lines"), "Exported by hand (twice)."]
    assert merge_notes([first, second, []]) == [
        "Exported by hand (twice).",
        "Left out: large baskets.",
        "Left out: returned lines.",
    ]
