"""The answer to a Pyomo model."""

from dataclasses import dataclass, field

import pandas as pd

from segflow.solver.certificate import Certificate
from segflow.solver.ranging import Ranging
from segflow.solver.stats import Stats


@dataclass(frozen=True, eq=False)
class Solution:
    """The certified optimum of a Pyomo model, in the model's units.

    Attributes
    ----------
    objective
        The optimal value.
    values, reduced_costs
        By variable name, such as ``"flow[0,1]"``.
    duals
        By constraint name: the change in the objective for one more unit on the right-hand side.
    ranging
        The sensitivity ranges, if they were asked for.
    """

    objective: float
    certificate: Certificate
    stats: Stats
    values: pd.Series = field(repr=False)
    duals: pd.Series = field(repr=False)
    reduced_costs: pd.Series = field(repr=False)
    ranging: Ranging | None = field(repr=False)
