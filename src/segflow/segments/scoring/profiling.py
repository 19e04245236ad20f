"""Build the profile of every attribute for one pair of sides, from the counts of the groups."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from segflow.columns.text import MISSING
from segflow.segments.counting.counts import Attribute, Counts, Joint, JointTally
from segflow.segments.counting.tally import LAYERS, OTHER, ROWS, WEIGHT, Tally, with_all_layers
from segflow.segments.inference.rare_levels import level_p_values
from segflow.segments.inference.significance import category_p_value
from segflow.segments.scoring.binning import choose_bins, merge_cells
from segflow.segments.scoring.profile import RARE, SEGMENT, Counted, Profile, Sides, by_side

_MAX_BINS_ON_JOINT_AXIS = 10

_MAX_LEVELS_WITHOUT_POOLING = 20
# Rare levels stay apart only if their p-value is about as small as this many permutations can show.
_POOLING_PERMUTATIONS = 2000


def missingness_name(column: Hashable) -> str:
    """Name the row of a result that compares how often a number is missing."""
    return f"{column} (missing)"


def build_profiles(counts: Counts, sides: Sides) -> dict[Hashable, Profile]:
    """Return the profiles by name. An attribute for which one side has no values gets none."""
    profiles: dict[Hashable, Profile | None] = {}
    for attribute, tally in zip(counts.attributes, counts.tallies, strict=True):
        name = attribute.column.name
        side_counts = with_all_layers(by_side(tally.counts, sides))
        if tally.levels is not None:
            profiles[name] = replace(_categorical_profile(side_counts, [*tally.levels, MISSING]), attribute=str(name))
            continue
        present, missing = side_counts[..., :-1], side_counts[..., -1]
        profiles[name] = _line_profile(attribute, tally, sides, present, missing)
        if missing.any():
            profiles[missingness_name(name)] = _missingness_profile(name, missing, present.sum(axis=-1))

    for joint, joint_tally in zip(counts.joints, counts.joint_tallies, strict=True):
        profiles[joint.name] = _joint_profile(joint, joint_tally, sides)
    return {name: profile for name, profile in profiles.items() if profile is not None}


def _both_sides_have_rows(counts: np.ndarray) -> bool:
    return bool(counts[ROWS].any(axis=1).all())


def _line_profile(
    attribute: Attribute, tally: Tally, sides: Sides, counts: np.ndarray, missing: np.ndarray
) -> Profile | None:
    if not _both_sides_have_rows(counts):
        return None
    starts, bins = choose_bins(attribute, tally, sides, counts)
    known = counts[WEIGHT, SEGMENT].sum()
    return Profile(
        attribute.column.kind,
        merge_cells(counts, starts),
        axes=(bins,),
        attribute=bins.attribute,
        counted=Counted(tally, sides, attribute.edges, starts),
        leaves_out_missing=bool(missing.any()),
        known_share=float(known / (known + missing[WEIGHT, SEGMENT])),
    )


def _missingness_profile(name: Hashable, missing: np.ndarray, present: np.ndarray) -> Profile:
    counts = np.stack([missing, present], axis=-1)
    return Profile("categorical", counts, levels=["missing", "present"], is_missingness=True, attribute=str(name))


def _joint_profile(joint: Joint, tally: JointTally, sides: Sides) -> Profile | None:
    counts, incomplete = np.split(by_side(tally.grid, sides), [-1], axis=-1)  # the last cell has rows that lack a value
    if not _both_sides_have_rows(counts):
        return None
    grid = with_all_layers(counts).reshape(LAYERS, 2, joint.x.cells, joint.y.cells)
    bins_of_axes = []
    for attribute, axis_tally in ((joint.x, tally.x), (joint.y, tally.y)):
        # Cells are merged along the last axis. The first swap puts x there, and the second puts y back.
        grid = np.swapaxes(grid, -1, -2)
        marginal_counts = grid.sum(axis=-2)
        starts, bins = choose_bins(_as_joint_axis(attribute), axis_tally, sides, marginal_counts)
        grid = merge_cells(grid, starts)
        bins_of_axes.append(bins)
    return Profile(
        "joint", grid.reshape(LAYERS, 2, -1), axes=tuple(bins_of_axes), leaves_out_missing=bool(incomplete.any())
    )


def _as_joint_axis(attribute: Attribute) -> Attribute:
    """Limit the quantile bins, because a grid spreads the rows thinly."""
    if attribute.max_bins is None:
        return attribute
    return replace(attribute, max_bins=min(attribute.max_bins, _MAX_BINS_ON_JOINT_AXIS))


def _categorical_profile(counts: np.ndarray, levels: list[str]) -> Profile:
    """Leave out the unused levels, and pool a long tail of rare ones."""
    rows = counts[ROWS].sum(axis=0)
    is_used = rows > 0
    is_rare = is_used & (rows < RARE * rows.sum())
    is_rare[-1] = False  # the level of missing values is never pooled
    if is_used.sum() > _MAX_LEVELS_WITHOUT_POOLING:
        is_rare &= level_p_values(counts) * is_used.sum() > 1 / _POOLING_PERMUTATIONS  # nor is one that stands out

    if not _should_pool(counts, is_used, is_rare):
        return Profile("categorical", counts[..., is_used], _chosen(levels, is_used))
    is_common = is_used & ~is_rare
    pooled = counts[..., is_rare].sum(axis=-1, keepdims=True)
    merged = np.concatenate([counts[..., is_common], pooled], axis=-1)
    return Profile("categorical", merged, [*_chosen(levels, is_common), OTHER])


def _should_pool(counts: np.ndarray, is_used: np.ndarray, is_rare: np.ndarray) -> bool:
    """Pool many rare levels, whose noise would swamp the score, unless the sides clearly differ among them."""
    if is_used.sum() <= _MAX_LEVELS_WITHOUT_POOLING or is_rare.sum() < 2:
        return False
    rare_counts = counts[..., is_rare]
    if not _both_sides_have_rows(rare_counts):
        return True
    return category_p_value(rare_counts, _POOLING_PERMUTATIONS) > 1 / _POOLING_PERMUTATIONS


def _chosen(levels: list[str], mask: np.ndarray) -> list[str]:
    return [levels[position] for position in np.flatnonzero(mask)]
