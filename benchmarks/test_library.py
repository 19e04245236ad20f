"""The library of instances against POT, and the shapes that are hard at smaller sizes."""

import inspect
from operator import attrgetter

import pytest

import segflow as sf
from benchmarks import instances
from benchmarks.case import contenders
from benchmarks.names import LIBRARY, OURS, TRANSPORT
from benchmarks.oracles.transport import assert_optimal_emd
from benchmarks.peers import pot_on_points

MAKERS = instances.SYNTHETIC | instances.PUBLIC
NAMES_AND_SIZES = [
    *((name, 3_000) for name in MAKERS),
    *(pytest.param(name, 10_000, marks=pytest.mark.large) for name in instances.WITH_10_000),
]


def time_emd(case, problem, metric, options):
    case.time_and_check(
        {
            OURS: lambda: sf.emd(*problem, metric=metric, options=options),
            "POT": lambda: pot_on_points(*problem, metric),
        },
        read={OURS: attrgetter("cost")},
        prove=lambda result: assert_optimal_emd(result, *problem, metric),
    )


@contenders(OURS, "POT")
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize(("name", "size"), NAMES_AND_SIZES)
def test_instance(case, options, request, name, size, metric):
    data = request.getfixturevalue("data") if name in instances.PUBLIC else None
    case.describe(LIBRARY, f"{size:,} points, `{metric}`", name)
    case.note(input=inspect.getdoc(MAKERS[name]).splitlines()[0], is_public=name in instances.PUBLIC)
    time_emd(case, instances.instance(name, size, data=data), metric, options)


@contenders(OURS, "POT")
@pytest.mark.parametrize(("size", "metric"), [(1_000, "euclidean"), (1_000, "sqeuclidean"), (2_000, "cityblock")])
def test_gaussian_to_box(case, options, size, metric):
    case.describe(TRANSPORT, "A Gaussian against a box, 1,000 or 2,000 points", f"{size:,} points, {metric}")
    time_emd(case, instances.instance("gaussian_to_box", size), metric, options)
