"""The factors of the sources, or of the targets, in all side constraints."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True)
class Factors:
    """Nodes with the same factor in every constraint form a class, so that quotas on groups take little room."""

    class_of: np.ndarray
    table: np.ndarray  # a row for each constraint, and a column for each class
    nonzeros: sparse.csc_array  # the same table

    @classmethod
    def of(cls, factors_in: Callable[[int], np.ndarray], constraints: int, nodes: int) -> Factors:
        """Read each constraint's factors twice, and never hold them all."""
        class_of = np.zeros(nodes, np.intp)
        for constraint in range(constraints):
            class_of = pd.factorize(class_of * nodes + pd.factorize(factors_in(constraint))[0])[0]
        representatives = np.unique(class_of, return_index=True)[1]
        table = np.array([factors_in(constraint)[representatives] for constraint in range(constraints)])
        return cls(class_of, table, sparse.csc_array(table))

    def __getitem__(self, nodes: np.ndarray) -> Factors:
        return replace(self, class_of=self.class_of[nodes])

    def totals(self, amounts: np.ndarray) -> np.ndarray:
        """Return for each constraint the sum of the nodes' amounts times the sizes of their factors."""
        return abs(self.nonzeros) @ np.bincount(self.class_of, amounts, self.table.shape[1])

    def member_counts(self) -> np.ndarray:
        """Return how many nodes take part in each constraint."""
        return self.nonzeros.astype(bool) @ np.bincount(self.class_of, minlength=self.table.shape[1])


def products(sources: Factors, targets: Factors, tail: np.ndarray, head: np.ndarray) -> sparse.csr_array:
    """Multiply the factors of each arc's two ends. The result has a row for each constraint."""
    target_classes = targets.table.shape[1]
    pair_of_arc, pairs = pd.factorize(sources.class_of[tail] * target_classes + targets.class_of[head])
    of_sources, of_targets = np.divmod(pairs, target_classes)
    of_pairs = sources.nonzeros[:, of_sources] * targets.nonzeros[:, of_targets]
    return of_pairs[:, pair_of_arc].tocsr()
