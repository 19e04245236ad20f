"""One call that draws any result."""

from collections.abc import Hashable
from typing import Any

from matplotlib.figure import Figure

from segflow.coupons.result import Allocation
from segflow.errors import InputError, check_choice
from segflow.flows.result import Transport
from segflow.reports import coupon_plots, persona_plots, segment_plots, transport_plot
from segflow.segments.result import Comparison, GroupComparison


def plot(result: Any, view: Hashable | None = None) -> Figure:
    """Draw a result, and return the Matplotlib figure. Nothing is shown, and pyplot's figures are not touched.

    ==============================  ===================================================================
    ``Comparison``                  the ranked attributes; with an attribute as ``view``, its profiles
    ``GroupComparison``             the matrix of all pairs; with a group as ``view``, its ranking
    ``Transport``                   the plan
    ``Personas``                    a heat map; with ``"k"`` as ``view``, the elbow and the stability
    itemsets, rules, a back-test    support; support, confidence and lift; hit rates
    coupons, ``Allocation``         prints by coupon; value by coupon
    ==============================  ===================================================================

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
    if isinstance(result, Allocation):
        return coupon_plots.ranked(result.coupons["value"], "expected value")
    if is_personas(result):
        check_choice("view", view or "profiles", ("profiles", "k"))
        return persona_plots.choice_of_k(result.result_) if view == "k" else persona_plots.heat(result.result_)
    if kind := coupon_plots.kind_of(result):
        return coupon_plots.table(result, kind)
    raise InputError(f"plot takes one of segflow's results, not this {type(result).__name__}.")


def is_personas(result: Any) -> bool:
    """Recognize the estimator without importing scikit-learn."""
    return hasattr(type(result), "result_")
