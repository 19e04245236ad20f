"""The ground cost between points: a distance that SciPy knows or a function of the caller's, raised to a power."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from segflow.errors import InputError, listing
from segflow.support.checks import LARGEST, numbers

METRICS = {
    "braycurtis": (),
    "canberra": (),
    "chebyshev": ("chebychev", "cheby", "cheb", "ch"),
    "cityblock": ("cblock", "cb", "c"),
    "correlation": ("co",),
    "cosine": ("cos",),
    "dice": (),
    "euclidean": ("euclid", "eu", "e"),
    "hamming": ("matching", "hamm", "ha", "h"),
    "haversine": (),
    "jaccard": ("jacc", "ja", "j"),
    "jensenshannon": ("js",),
    "mahalanobis": ("mahal", "mah"),
    "minkowski": ("mi", "m", "pnorm"),
    "rogerstanimoto": (),
    "russellrao": (),
    "seuclidean": ("se", "s"),
    "sokalsneath": (),
    "sqeuclidean": ("sqeuclid", "sqe"),
    "yule": (),
}
"""The metrics of ``scipy.spatial.distance.cdist``, each with its aliases, and the great-circle distance."""

_NAME_OF_ALIAS = {alias: name for name, aliases in METRICS.items() for alias in (name, *aliases)}
_FOR_BOOLEANS = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")

MetricFunction = Callable[[np.ndarray, np.ndarray], Any]


class Norm(NamedTuple):
    """A cost that sums the absolute or the squared differences of the coordinates, and may take the root of that."""

    squares: bool
    takes_root: bool


_NORMS = {
    ("cityblock", 1): Norm(squares=False, takes_root=False),
    ("euclidean", 1): Norm(squares=True, takes_root=True),
    ("euclidean", 2): Norm(squares=True, takes_root=False),
    ("sqeuclidean", 1): Norm(squares=True, takes_root=False),
}
_POWER_ON_A_LINE = {"chebyshev": 1, "cityblock": 1, "euclidean": 1, "minkowski": 1, "sqeuclidean": 2}
_PAIRS_AT_ONCE = 32
_EARTH_RADIUS = 6371.0088  # the mean radius, in km


@dataclass(frozen=True)
class NamedMetric:
    """A metric that has a name. All of them are symmetric."""

    name: str
    power: float
    parameters: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def norm(self) -> Norm | None:
        """The cost as a simple sum, if it is one."""
        return _NORMS.get((self.name, self.power))  # type: ignore[arg-type]

    def power_on_a_line(self) -> float | None:
        """Return ``p`` if the cost between two numbers is ``|x - y| ** p``."""
        return _POWER_ON_A_LINE[self.name] * self.power if self.name in _POWER_ON_A_LINE else None

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            if self.name == "haversine":
                block = _great_circle(cdist(_on_unit_sphere(a), _on_unit_sphere(b)))
            else:
                block = cdist(a, b, self.name, **self.parameters)
            if self.name == "jensenshannon":  # between proportional points, SciPy takes the root of a rounding error
                np.nan_to_num(block, copy=False, nan=0.0, posinf=np.inf)
            if self.power != 1:
                block = np.maximum(block, 0) ** self.power
        return self._checked(block)

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the cost from each point of ``a`` to the point of ``b`` in the same place."""
        if self.name == "haversine":
            chords = np.linalg.norm(_on_unit_sphere(a) - _on_unit_sphere(b), axis=1)
            return self._checked(_great_circle(chords) ** self.power)
        if self.norm is None:
            return _diagonals(self, a, b)
        differences = a - b
        if not self.norm.squares:
            return self._checked(np.einsum("ij->i", np.abs(differences)))
        sums = np.einsum("ij,ij->i", differences, differences)
        return self._checked(np.sqrt(sums) if self.norm.takes_root else sums)

    def _checked(self, costs: np.ndarray) -> np.ndarray:
        if not costs.max(initial=0) <= LARGEST:
            raise InputError(
                f"metric {self.name!r} gives no usable distance for some of the points, as happens with a zero "
                "vector, a constant coordinate or huge values. Drop those points, or choose another metric."
            )
        return costs


@dataclass(frozen=True)
class FunctionMetric:
    """The caller's own cost, which need not be symmetric. An infinite cost means that there is no such arc."""

    function: MetricFunction
    power: float

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the cost from each point of ``a`` to the point of ``b`` in the same place."""
        return _diagonals(self, a, b)

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        block = numbers("metric's result", self.function(a.copy(), b.copy()), allow_inf=True)
        shape = len(a), len(b)
        # A function that was written for flat lists leaves axes of length 1, which change nothing.
        if np.squeeze(block).shape != tuple(length for length in shape if length != 1):
            raise InputError(
                f"metric must return the cost between every pair of points: shape {shape} for points of shape "
                f"{a.shape} and {b.shape}, not {block.shape}. For a function of two single points, pass "
                "lambda a, b: scipy.spatial.distance.cdist(a, b, function)."
            )
        return raised("metric's result", block.reshape(shape), self.power)


Metric = NamedMetric | FunctionMetric


def check_power(p: Any) -> float:
    """Return the power to which distances are raised."""
    if isinstance(p, bool) or not isinstance(p, Real) or not 0 < float(p) < np.inf:
        raise InputError(f"p must be a positive number, not {p!r}.")
    return float(p)


def raised(name: str, distances: np.ndarray, power: float) -> np.ndarray:
    """Return a new array of the distances to a power."""
    if power == 1:
        return np.array(distances, order="C")
    if (distances < 0).any():
        raise InputError(f"{name} holds a negative distance, which cannot be raised to the power p. Leave p at 1.")
    with np.errstate(over="ignore"):
        costs = np.ascontiguousarray(distances**power)
    if (costs[distances < np.inf] > LARGEST).any():
        raise InputError(f"{name} to the power p is beyond {LARGEST:g}. Use larger units, or a smaller p.")
    return costs


def metric_for(a: np.ndarray, b: np.ndarray, metric: Any, power: float) -> Metric:
    """Check that a metric suits the points, and estimate its parameters once from all of them, as ``cdist`` would."""
    if callable(metric):
        return FunctionMetric(metric, power)
    if not isinstance(metric, str) or metric.lower() not in _NAME_OF_ALIAS:
        raise InputError(f"metric must be a function or one of {listing(METRICS, len(METRICS))}, not {metric!r}.")
    name = _NAME_OF_ALIAS[metric.lower()]
    if name in _FOR_BOOLEANS and not all(np.isin(points, (0, 1)).all() for points in (a, b)):
        raise InputError(f"metric {name!r} needs coordinates of 0 and 1. Convert them, or choose another metric.")
    if name == "jensenshannon" and not all((points >= 0).all() and points.any(axis=1).all() for points in (a, b)):
        raise InputError("metric 'jensenshannon' needs points that are not negative and not a zero vector.")
    if name == "haversine" and not all(x.shape[1] == 2 and (np.abs(x) <= (90, 360)).all() for x in (a, b)):
        raise InputError(
            "metric 'haversine' needs points of (latitude, longitude) in degrees, with latitudes from -90 to 90. "
            "Check the order of the two columns."
        )
    if name == "seuclidean":
        return NamedMetric(name, power, {"V": np.var(np.vstack([a, b]), axis=0, ddof=1)})
    if name == "mahalanobis":
        return NamedMetric(name, power, {"VI": _inverse_covariance(np.vstack([a, b]))})
    return NamedMetric(name, power)


def _on_unit_sphere(degrees: np.ndarray) -> np.ndarray:
    latitude, longitude = np.radians(degrees).T
    return np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


def _great_circle(chords: np.ndarray) -> np.ndarray:
    return 2 * _EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1))


def _diagonals(metric: Metric, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Get the costs of pairs from a metric that only computes whole blocks."""
    costs = np.empty(len(a))
    for start in range(0, len(a), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        costs[some] = metric(a[some], b[some]).diagonal()
    return costs


def _inverse_covariance(points: np.ndarray) -> np.ndarray:
    covariance = np.atleast_2d(np.cov(points.T))
    deviations = np.sqrt(np.diag(covariance))
    if not deviations.all() or np.linalg.matrix_rank(covariance / np.outer(deviations, deviations)) < len(deviations):
        raise InputError("metric 'mahalanobis' needs coordinates that vary independently. Drop the others.")
    return np.linalg.inv(covariance).T.copy()
