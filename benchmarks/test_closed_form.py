"""Every formulation against the closed form in one dimension, in errors and in times."""

from functools import cache, partial

import pytest
from scipy.stats import wasserstein_distance

import segflow as sf
from benchmarks.names import CLOSED_FORM, EMD_1D, OURS
from benchmarks.synthetic import histograms
from tests.oracles import exact_emd_1d

MAX_ERROR = 1e-9
MOST_BINS = {"line": 100_000, "columns": 2_000, "transportation": 200, "template": 200}
CLOSED_FORMS = {EMD_1D: sf.emd_1d, "SciPy": wasserstein_distance}


def every_test():
    """Yield smooth histograms of six sizes and awkward ones of three, with each contender that takes that size."""
    sizes = {"smooth": [5, 20, 200, 2_000, 20_000, 100_000]}
    for shape in ("spiky", "sparse", "tied", "badly scaled"):
        sizes[shape] = sorted(MOST_BINS.values())
    for shape in sizes:
        for bins in sizes[shape]:
            formulations = [f"{OURS} {name}" for name, most in MOST_BINS.items() if bins <= most]
            for contender in (*formulations, *CLOSED_FORMS):
                yield shape, bins, contender


@cache
def exact_distance(shape, bins):
    """The closed form in fractions, so that the error of the closed form in floating point shows too."""
    return exact_emd_1d(*histograms(shape, bins))


@pytest.mark.parametrize(("shape", "bins", "contender"), list(every_test()))
def test_histograms(case, options, request, shape, bins):
    problem = histograms(shape, bins)
    case.describe(CLOSED_FORM, "Histograms on a line", f"{shape}, {bins:,} bins")
    if case.contender in CLOSED_FORMS:
        distance = case.time(partial(CLOSED_FORMS[case.contender], *problem))
    else:
        formulation = case.contender.removeprefix(f"{OURS} ")
        result = case.time(lambda: sf.emd(*problem, formulation=formulation, options=options))
        case.note(method=result.stats.method, stage_seconds=result.stats.seconds)
        distance = result.cost

    truth = exact_distance(shape, bins)
    error = float(abs(distance - truth) / truth)
    case.note(bins=bins, relative_error=error)
    request.node.user_properties.append(("relative_error", error))  # for the terminal
    assert error <= MAX_ERROR
