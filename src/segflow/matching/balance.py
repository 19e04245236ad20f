"""The side constraints of a match: two for each feature, which bound its mean difference over the pairs."""

from dataclasses import dataclass

import numpy as np

from segflow.flows.problem.arc_values import Nodes
from segflow.flows.problem.side_constraints import SideConstraint, SideConstraints

_INSIDE_BOUNDS = 1 - 1e-7  # so that rounding does not carry a difference past the tolerance


@dataclass(frozen=True)
class _Difference:
    """A coefficient: a feature of the target less that of the source, less a bound."""

    of_sources: np.ndarray
    of_targets: np.ndarray
    bound: float

    def __call__(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        return self.of_targets.take(j, mode="clip") - self.of_sources[i] - self.bound


@dataclass(frozen=True)
class Balance(SideConstraints):
    """What these constraints pay for a pair is a term of its target less a term of its source."""

    source_features: np.ndarray
    target_features: np.ndarray  # without the last target, which takes the unmatched
    bound: float

    @classmethod
    def within(
        cls, tolerance: float, names: list[str], of_sources: np.ndarray, of_targets: np.ndarray
    ) -> Balance | None:
        """Bound the features, which have a column each. Without any, return None."""
        bound, is_partner = _INSIDE_BOUNDS * tolerance, np.append(np.ones(len(of_targets)), 0)
        constraints = []
        for name, own, others in zip(names, of_sources.T, of_targets.T, strict=True):
            upper, lower = _Difference(own, others, bound), _Difference(own, others, -bound)
            constraints.append(SideConstraint(f"{name}: upper", targets=is_partner, coefficient=upper, at_most=0))
            constraints.append(SideConstraint(f"{name}: lower", targets=is_partner, coefficient=lower, at_least=0))
        side = SideConstraints.of(constraints, Nodes((len(of_sources), len(is_partner))))
        if side is None:
            return None
        return cls(**vars(side), source_features=of_sources, target_features=of_targets, bound=bound)

    def terms(self, duals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the term of each source and of each partner."""
        of_upper, of_lower = duals.reshape(-1, 2).T
        prices = of_upper + of_lower
        return self.source_features @ prices, self.target_features @ prices + self.bound * (of_lower - of_upper).sum()

    def subtract_prices(self, duals: np.ndarray, rows: np.ndarray, block: np.ndarray) -> None:
        """Take one pass over the block, whatever the number of features."""
        of_sources, of_partners = self.terms(duals)
        is_unmatched = self.target_positions == len(of_partners)
        cost_of_unmatched = block[:, is_unmatched]
        block += of_sources[self.source_positions[rows], None]
        block -= of_partners.take(self.target_positions, mode="clip")
        block[:, is_unmatched] = cost_of_unmatched
