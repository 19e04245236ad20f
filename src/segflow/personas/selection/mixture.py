"""Score a clustering by the integrated completed likelihood (ICL) of a mixture model.

In each component of the mixture the numbers are Gaussian, with one covariance that all components share, and each
categorical column has its own shares of the levels. The ICL is the log-likelihood of the rows together with their most
probable components, less BIC's penalty for the parameters. It therefore favors components that hardly overlap.
"""

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from segflow.personas.kmeans import nearest_centers
from segflow.personas.sample import MixedRows

# The EM algorithm starts from a k-means fit, so it has little way to go.
_EM_STEPS = 8

# These keep the covariance invertible, and the size of an empty component positive.
_VARIANCE_FLOOR = 1e-6
_SIZE_FLOOR = 1e-9

# Jeffreys' prior: half a row is added to every level, so that none has a probability of zero.
_PSEUDO_COUNT = 0.5


def icl(rows: MixedRows, centers: np.ndarray) -> float:
    """Return the ICL of a mixture that is fitted by EM, starting from these centers. Higher is better."""
    n, k = len(rows), len(centers)
    numbers = _GaussianPart(rows)
    categories = _CategoricalPart(rows)

    labels = nearest_centers(rows.coordinates, centers).labels
    responsibilities = np.eye(k)[labels]
    for _ in range(_EM_STEPS if k > 1 else 1):
        sizes = responsibilities.sum(axis=0) + _SIZE_FLOOR
        log_joint = numbers.log_joint(responsibilities, sizes)
        log_joint += categories.log_likelihood(responsibilities, sizes)
        responsibilities = special.softmax(log_joint, axis=1)

    # The shared covariance is not counted, because it is the same for every k.
    parameters = k * (1 + numbers.parameters + categories.parameters)
    completed_log_likelihood = log_joint.max(axis=1).sum()
    return float(completed_log_likelihood - parameters * np.log(n) / 2)


class _GaussianPart:
    """The numeric coordinates, standardized."""

    def __init__(self, rows: MixedRows) -> None:
        numbers = rows.numbers()
        self.numbers = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
        self.scatter = self.numbers.T @ self.numbers
        self.rounding = _rounding_covariance(self.numbers)
        self.parameters = numbers.shape[1]  # a component's means

    def log_joint(self, responsibilities: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Fit the components. Return the log of prior times density for each row and component, up to a constant."""
        n = len(self.numbers)
        means = responsibilities.T @ self.numbers / sizes[:, None]
        covariance = (self.scatter - (means.T * sizes) @ means) / n + self.rounding
        cholesky = np.linalg.cholesky(covariance)
        whitening = np.linalg.inv(cholesky).T

        log_priors = np.log(sizes / n)
        half_log_determinant = np.log(np.diag(cholesky)).sum()
        squared_mahalanobis = cdist(self.numbers @ whitening, means @ whitening, "sqeuclidean")
        log_joint = log_priors - half_log_determinant - squared_mahalanobis / 2

        # Spreading a row over its rounding interval adds this much to its expected squared Mahalanobis distance.
        precision = whitening @ whitening.T
        log_joint -= np.sum(precision * self.rounding) / 2
        return log_joint


class _CategoricalPart:
    """The categorical coordinates, as an indicator for each level."""

    def __init__(self, rows: MixedRows) -> None:
        blocks = [rows.coordinates[:, block] > 0 for block in rows.one_hot_blocks]
        no_columns = np.zeros((len(rows), 0))  # makes the result floats, and is the result if there are no blocks
        self.indicators = np.hstack([no_columns, *blocks])
        widths = np.array([block.shape[1] for block in blocks], int)
        self.levels_in_column = np.repeat(widths, widths)  # for each indicator
        self.parameters = self.indicators.shape[1] - len(blocks)  # a component's shares, which add up to 1 by column

    def log_likelihood(self, responsibilities: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Fit the shares of the levels. Return the log-probability of each row's levels in each component."""
        counts = responsibilities.T @ self.indicators + _PSEUDO_COUNT
        totals = sizes[:, None] + _PSEUDO_COUNT * self.levels_in_column
        return self.indicators @ np.log(counts / totals).T


def _rounding_covariance(numbers: np.ndarray) -> np.ndarray:
    """Return the covariance of a uniform error as wide as the smallest gap between two values of each column.

    A whole number then stands for the interval around it. Otherwise components that hold one value each would have an
    infinite likelihood.
    """
    gaps = np.diff(np.sort(numbers, axis=0), axis=0)
    resolution = gaps.min(axis=0, initial=np.inf, where=gaps > 0)
    return np.diag(resolution**2 / 12 + _VARIANCE_FLOOR)
