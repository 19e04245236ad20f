"""The commonest distances as a compiled loop, which pricing runs over all pairs many times."""

import math

import numpy as np

from segflow.support.jit import kernel


@kernel
def distances(a: np.ndarray, b_by_dimension: np.ndarray, squares: bool, takes_root: bool, block: np.ndarray) -> None:
    """Fill ``block`` with the sums of the absolute or squared differences, or with their square roots.

    The inner loops run along the targets, so that the processor does several pairs at once.
    """
    dimensions, targets = b_by_dimension.shape
    for source in range(len(a)):
        row = block[source]
        for target in range(targets):
            row[target] = 0.0
        for dimension in range(dimensions):
            own, others = a[source, dimension], b_by_dimension[dimension]
            if squares:
                for target in range(targets):
                    row[target] += (own - others[target]) * (own - others[target])
            else:
                for target in range(targets):
                    row[target] += abs(own - others[target])
        if takes_root:
            for target in range(targets):
                row[target] = math.sqrt(row[target])
