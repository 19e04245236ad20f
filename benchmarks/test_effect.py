"""``sf.effect`` against statsmodels, called directly on the same table."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from statsmodels.regression.linear_model import OLS

import segflow as sf
from benchmarks.case import assert_close, contenders
from benchmarks.names import CUSTOMERS, OURS

ERROR_TOLERANCE = 0.01  # we take Student's t, and moderate the variance
ROWS_PER_CUSTOMER = 4
DESIGNS = {"plain": {}, "adjusted": {"adjust": ["before", "age"]}, "clustered": {"customer": "buyer"}}


def experiment(rows):
    random = np.random.default_rng(0)
    buyer = random.integers(0, rows // ROWS_PER_CUSTOMER, rows)
    mailed, before = (random.random(rows) < 0.5)[buyer], random.gamma(2, 10, rows)
    spend = before * random.lognormal(0, 0.5, rows) + 20 * mailed
    columns = {"buyer": buyer, "mailed": mailed, "before": before, "age": random.integers(18, 80, rows), "spend": spend}
    return pd.DataFrame(columns)


def directly(table, adjust=(), customer=None):
    model = OLS(table["spend"], table[["mailed", *adjust]].astype(float).assign(constant=1.0))
    if customer is None:
        return model.fit(cov_type="HC1").conf_int().loc["mailed"].tolist()
    return model.fit(cov_type="cluster", cov_kwds={"groups": table[customer]}).conf_int().loc["mailed"].tolist()


@contenders("statsmodels", OURS)
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("rows", [1_000, 1_000_000])
def test_effect(case, rows, design):
    table, options = experiment(rows), DESIGNS[design]
    case.describe(CUSTOMERS, f"`sf.effect` on {rows:,} synthetic rows", design)
    case.time_and_check(
        {
            OURS: lambda: sf.effect(table, "mailed", "spend", **options),
            "statsmodels": lambda: directly(table, **options),
        },
        read={OURS: lambda result: [result.low, result.high]},
        assert_same=partial(assert_close, rtol=ERROR_TOLERANCE),
    )
