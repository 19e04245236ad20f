"""Estimate an effect by least squares, with the robust errors of statsmodels."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special
lazy from statsmodels.regression.linear_model import OLS, WLS

from segflow.errors import InputError
from segflow.support.level import LEVEL, POWER

FEWEST_IN_GROUP = 2

_POOLED_DEGREES = 1.5  # what the pooled variance is worth; in simulations this keeps the coverage nearest to 95%
_ROUNDING = 1e-10  # of the outcome's spread; a coefficient under this is zero
_LARGEST_OUTCOME = 1e100  # its squares must not overflow
_COLLINEAR = 1e-9  # the share of a column's sum of squares that the earlier columns leave
_INTERCEPT, _TREATMENT = 0, 1


class Estimate(NamedTuple):
    """A difference, and the mean that the treated rows would have had without it, with their covariance."""

    difference: float
    without: float
    covariance: np.ndarray  # in the order (without, difference)
    degrees: int

    @property
    def error(self) -> float:
        return float(np.sqrt(self.covariance[_TREATMENT, _TREATMENT]))

    @property
    def interval(self) -> tuple[float, float]:
        margin = self._quantile(1 - LEVEL / 2) * self.error
        return self.difference - margin, self.difference + margin

    @property
    def p_value(self) -> float:
        if not self.error:
            return float(self.difference == 0)
        return float(2 * special.stdtr(self.degrees, -abs(self.difference) / self.error))

    @property
    def detectable(self) -> float:
        return (self._quantile(1 - LEVEL / 2) + self._quantile(POWER)) * self.error

    @property
    def relative(self) -> tuple[float, float, float]:
        """The difference over the mean without it, with Fieller's interval. NaN unless that mean is positive."""
        if self.without <= 0:
            return np.nan, np.nan, np.nan
        means = np.array([self.without, self.difference])
        (a, b), (_, c) = np.outer(means, means) - self._quantile(1 - LEVEL / 2) ** 2 * self.covariance
        if a <= 0:  # the mean itself may be zero
            return self.difference / self.without, -np.inf, np.inf
        root = np.sqrt(max(b * b - a * c, 0))
        return self.difference / self.without, float((b - root) / a), float((b + root) / a)

    def _quantile(self, share: float) -> float:
        return float(special.stdtrit(self.degrees, share))


@dataclass(frozen=True)
class Units:
    """The rows of an experiment. ``weights`` are those of a match, and ``clusters`` number the customers."""

    outcome: np.ndarray
    is_treated: np.ndarray
    covariates: list[np.ndarray]
    weights: np.ndarray | None
    clusters: np.ndarray | None

    def where(self, rows: np.ndarray) -> Units:
        weights, clusters = (None if part is None else part[rows] for part in (self.weights, self.clusters))
        covariates = [covariate[rows] for covariate in self.covariates]
        return Units(self.outcome[rows], self.is_treated[rows], covariates, weights, clusters)

    def estimate(self) -> Estimate:
        """Regress the outcome on the treatment and the covariates."""
        fewest = min(self._customers_among(self.is_treated), self._customers_among(~self.is_treated))
        check_sizes(fewest)
        least, greatest = self.outcome.min(), self.outcome.max()
        if max(-least, greatest) > _LARGEST_OUTCOME:
            raise InputError(f"The outcome has values beyond {_LARGEST_OUTCOME:g}. Make any such placeholder missing.")
        if least == greatest:
            raise InputError("The outcome is the same in every row, so it cannot show an effect. Choose another.")
        design = self._design()
        if len(design) < 2 * design.shape[1]:
            raise InputError(f"{len(design):,} rows are too few to adjust for so many columns and levels. Use fewer.")
        if self.weights is None:
            model = OLS(self.outcome, design, hasconst=True)
        else:
            model = WLS(self.outcome, design, self.weights, hasconst=True)
        if self.clusters is None:
            fit = model.fit(cov_type="HC1")
        else:
            fit = model.fit(cov_type="cluster", cov_kwds={"groups": self.clusters})

        covariance = self._moderated_covariance(fit, fewest)
        coefficients = np.where(np.abs(fit.params) > _ROUNDING * self.outcome.std(), fit.params, 0).tolist()
        return Estimate(coefficients[_TREATMENT], coefficients[_INTERCEPT], covariance, degrees=fewest - 1)

    def _design(self) -> np.ndarray:
        """Center the covariates on the treated rows, so that the intercept is their mean without the treatment."""
        columns = [np.ones(len(self.outcome)), self.is_treated]
        shares = self.is_treated / np.count_nonzero(self.is_treated)
        for covariate in self.covariates:
            if spread := float(covariate.max()) - float(covariate.min()):
                columns.append((covariate - shares @ covariate) / spread)
        design = np.array(columns, float)
        if len(design) == _TREATMENT + 1:
            return design.T
        # The treatment is tried last, so that it is dropped if the covariates give it away.
        independent = _independent(design @ design.T, [_INTERCEPT, *range(_TREATMENT + 1, len(design)), _TREATMENT])
        if _TREATMENT not in independent:
            raise InputError("The columns of adjust or control tell who was treated. Leave out the one that does.")
        return design[sorted(independent)].T

    def _moderated_covariance(self, fit: Any, fewest: int) -> np.ndarray:
        """Move the robust covariance toward the pooled one, if that is larger.

        A small group often misses a long tail, and then understates its variance. Its own estimate is worth
        ``2 * n / (kurtosis - 1)`` degrees of freedom, and the two are averaged by their degrees.
        """
        leading = slice(_TREATMENT + 1)
        robust, squares = fit.cov_params()[leading, leading], fit.resid**2
        variance, inverse = squares.mean(), fit.normalized_cov_params[:, leading]
        if self.weights is None:
            pooled = variance * inverse[leading]
        else:
            influence = self.weights[:, None] * (fit.model.exog @ inverse)  # of each outcome on the two estimates
            pooled = variance * influence.T @ influence
        if pooled[_TREATMENT, _TREATMENT] <= robust[_TREATMENT, _TREATMENT]:
            return robust
        spread = _POOLED_DEGREES * (squares / variance).var()  # that variance is the kurtosis less 1
        return robust + (pooled - robust) * spread / (spread + 2 * fewest)

    def _customers_among(self, rows: np.ndarray) -> int:
        return int(np.count_nonzero(rows if self.clusters is None else np.bincount(self.clusters[rows])))


def _independent(products: np.ndarray, order: list[int]) -> list[int]:
    """Return the columns that are no combination of earlier ones, by Gaussian elimination on their inner products."""
    left, kept = products, []
    for column in order:
        if left[column, column] > _COLLINEAR * products[column, column]:
            left = left - np.outer(left[column], left[column]) / left[column, column]
            kept.append(column)
    return kept


def check_sizes(*sizes: int | np.integer) -> None:
    """Refuse a group that is too small to have a variance."""
    if min(sizes) < FEWEST_IN_GROUP:
        raise InputError(f"An effect needs at least {FEWEST_IN_GROUP} customers with an outcome in each group.")


def detectable_change_of_rate(*sizes: int) -> float:
    """Return the least change that groups of these sizes would show in a rate of a half, which is the hardest."""
    return float((special.ndtri(1 - LEVEL / 2) + special.ndtri(POWER)) * np.sqrt(sum(0.25 / size for size in sizes)))


def p_value_that_they_differ(estimates: list[Estimate]) -> float:
    """Test whether independent estimates have one value, by Cochran's Q."""
    usable = [estimate for estimate in estimates if estimate.error]
    if len(usable) < 2:
        return np.nan
    differences = np.array([estimate.difference for estimate in usable])
    precisions = np.array([estimate.error**-2 for estimate in usable])
    q = precisions @ (differences - np.average(differences, weights=precisions)) ** 2
    return float(special.chdtrc(len(usable) - 1, q))
