"""What a caller may ask of HiGHS, checked when it is asked."""

import difflib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import highspy
import numpy as np

from segflow.errors import InputError, check_choice, check_count

LARGEST_INTEGER = 2**31 - 1
"""The largest whole number that a HiGHS option holds."""

# HiGHS's codes for simplex_strategy, and for simplex_dual_edge_weight_strategy.
DUAL_SIMPLEX, PRIMAL_SIMPLEX = 1, 4
_DEVEX, _STEEPEST_EDGE = 1, 2

METHODS: dict[str, dict[str, Any]] = {
    "auto": {},
    "dual": {"solver": "simplex", "simplex_strategy": DUAL_SIMPLEX},
    "primal": {"solver": "simplex", "simplex_strategy": PRIMAL_SIMPLEX},
    "ipm": {"solver": "ipx"},
    "pdlp": {"solver": "hipdlp"},  # HiGHS's other PDLP cannot be interrupted
}

NETWORK_TUNING = {"presolve": "off", "simplex_dual_edge_weight_strategy": _DEVEX, "simplex_scale_strategy": 0}
"""For models of ones and zeros: presolve finds nothing to remove, and Devex pricing beats steepest edge."""

LONG_PATH_TUNING = {**NETWORK_TUNING, "simplex_dual_edge_weight_strategy": _STEEPEST_EDGE}
"""Where flow passes through many nodes, steepest edge saves more iterations than it costs."""

WARM_DUAL_SIMPLEX = {**METHODS["dual"], "simplex_dual_edge_weight_strategy": _DEVEX}
"""For a run that starts from a basis, for which steepest-edge weights would take quadratic time to set up."""


@dataclass(frozen=True)
class SolverOptions:
    """How HiGHS runs.

    Parameters
    ----------
    method
        ``"dual"`` or ``"primal"`` simplex, ``"ipm"`` (interior point with crossover), ``"pdlp"``, or ``"auto"``.
        An answer that fails its certificate is refined by simplex, whichever method found it.
    time_limit, iteration_limit
        Seconds and iterations for the whole call, however many runs of HiGHS it takes.
    log
        Print HiGHS's log, and a line for each round of column generation.
    highs
        Raw HiGHS options, which override all others. They apply to the scaled problem.
    warm_start
        Whether HiGHS starts from a guess at the duals and the basis. Without that, it does all the work.
    arcs_per_round
        The most arcs that a round of column generation adds. By default, it adds a few for each node.
    gap
        Column generation stops once the cost is within this share of its proven bound.
    callback
        A function that is called with each row of ``stats.history``, as soon as that round is over.

    Examples
    --------
    >>> SolverOptions(highs={"presolv": "off"})
    Traceback (most recent call last):
    segflow.errors.InputError: highs has no option 'presolv'. Did you mean 'presolve'?
    """

    method: str = "auto"
    time_limit: float | None = None
    iteration_limit: int | None = None
    log: bool = False
    highs: Mapping[str, Any] = field(default_factory=dict)
    warm_start: bool = True
    arcs_per_round: int | None = None
    gap: float = 0.0
    callback: Callable[[Any], object] | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        if self.time_limit is not None and not (isinstance(self.time_limit, Real) and self.time_limit >= 0):
            raise InputError(f"time_limit must be a number of seconds, zero or more, not {self.time_limit!r}.")
        if self.iteration_limit is not None:
            check_count("iteration_limit", self.iteration_limit, 0)
        if not isinstance(self.warm_start, bool | np.bool_):
            raise InputError(f"warm_start must be True or False, not {self.warm_start!r}. Pass a result as start=.")
        if self.arcs_per_round is not None:
            check_count("arcs_per_round", self.arcs_per_round)
        if isinstance(self.gap, bool) or not (isinstance(self.gap, Real) and 0 <= self.gap < math.inf):
            raise InputError(f"gap must be a share of the cost, zero or more, such as 0.01, not {self.gap!r}.")
        if self.callback is not None and not callable(self.callback):
            raise InputError(f"callback must be a function of one row of the history, not {self.callback!r}.")
        if not isinstance(self.highs, Mapping):
            raise InputError('highs must map option names to values, as in highs={"presolve": "off"}.')
        # HiGHS takes Python's own numbers, not NumPy's.
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in self.highs.items()}
        object.__setattr__(self, "highs", plain)
        for name, value in plain.items():
            _check_raw_option(name, value)


def _check_raw_option(name: str, value: Any) -> None:
    """HiGHS reports a bad option only through a status, so try each on an idle instance."""
    probe = highspy.Highs()
    probe.silent()
    if not isinstance(name, str) or probe.getOptionType(name)[0] != highspy.HighsStatus.kOk:
        similar = difflib.get_close_matches(str(name), dir(probe.getOptions()), n=1)
        suggestion = f" Did you mean {similar[0]!r}?" if similar else ""
        raise InputError(f"highs has no option {name!r}.{suggestion}")
    if not _fits_an_option(value) or probe.setOptionValue(name, value) != highspy.HighsStatus.kOk:
        default = highspy.Highs().getOptionValue(name)[1]
        raise InputError(
            f"highs option {name!r} cannot be {value!r}. Its default is {default!r}; "
            "HiGHS's list of options gives its range."
        )


def _fits_an_option(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) <= LARGEST_INTEGER
    if isinstance(value, float):
        return not math.isnan(value)
    return isinstance(value, str)
