"""One call that draws any result."""

from collections.abc import Hashable
from typing import Any

from matplotlib.figure import Figure

from segflow.errors import InputError
from segflow.reports.dispatch import presenter_of


def plot(result: Any, view: Hashable | None = None) -> Figure:
    """Draw a result, and return the Matplotlib figure. Nothing is shown, and pyplot's figures are not touched.

    ==============================  ===================================================================
    ``Comparison``                  the ranked attributes; with an attribute as ``view``, its profiles
    ``GroupComparison``             the matrix of all pairs; with a group as ``view``, its ranking
    ``Match``, pockets              the balance before and after; the rate in each pocket
    ``Transport``                   the plan; with ``"convergence"`` as ``view``, each round's cost and bound
    a frontier                      the cost against the bound
    ``Personas``                    a heat map; with ``"k"`` as ``view``, the elbow and the stability
    ``Migration``, ``Effect``       the customers from each persona to each; the intervals
    itemsets, rules, a back-test    support; support, confidence and lift; hit rates
    coupons, ``Allocation``         prints by coupon; value by coupon
    ==============================  ===================================================================

    Examples
    --------
    >>> import segflow as sf
    >>> sf.plot(sf.emd([0, 1, 3], [5, 6, 8])).savefig("plan.png")
    """
    presenter = presenter_of(result)
    if presenter is None or presenter.plot is None:
        raise InputError(f"plot takes one of segflow's results, not this {type(result).__name__}.")
    if view is not None and presenter.plot_view is not None:
        return presenter.plot_view(result, view)
    return presenter.plot(result)
