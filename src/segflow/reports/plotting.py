"""One call that draws any result."""

from collections.abc import Hashable
from typing import Any

from matplotlib.figure import Figure

from segflow.errors import InputError
from segflow.flows.result import Transport
from segflow.reports import segment_plots, transport_plot
from segflow.segments.result import Comparison, GroupComparison


def plot(result: Any, view: Hashable | None = None) -> Figure:
    """Draw a result, and return the Matplotlib figure. Nothing is shown, and pyplot is not touched.

    ========================  =====================================================================
    ``Comparison``            the ranked attributes; with an attribute as ``view``, its two profiles
    ``GroupComparison``       the matrix of all pairs; with a group as ``view``, its ranked attributes
    ``Transport``             the plan
    ========================  =====================================================================

    Examples
    --------
    >>> import segflow as sf
    >>> sf.plot(sf.emd([0, 1, 3], [5, 6, 8])).savefig("plan.png")
    """
    if isinstance(result, Comparison):
        return segment_plots.ranking(result) if view is None else segment_plots.profile(result, view)
    if isinstance(result, GroupComparison):
        return segment_plots.matrix(result) if view is None else segment_plots.ranking(result[view])
    if isinstance(result, Transport):
        return transport_plot.plan(result)
    raise InputError(f"plot takes one of segflow's results, not a {type(result).__name__}.")
