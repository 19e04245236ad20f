"""The library of transport instances: two sets of weighted points each.

The synthetic families are seeded, and have unequal weights unless they say otherwise. The public instances have equal
weights, except for DOTmark's images, and the columns of a table are divided by their standard deviations. The first
line of each function's docstring describes its input on the performance page.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

STORES, CUSTOMERS, SPARE_CAPACITY = 24, 20_000, 0.15


class Instance(NamedTuple):
    """The points of both sides, and their weights, which sum to 1."""

    x: np.ndarray
    y: np.ndarray
    a: np.ndarray
    b: np.ndarray


def instance(name: str, size: int, seed: int = 0, data: Path | None = None) -> Instance:
    """Return an instance with ``size`` points a side, or all that there are. A public one needs the folder ``data``."""
    random = np.random.default_rng([seed, size])
    return SYNTHETIC[name](random, size) if name in SYNTHETIC else PUBLIC[name](random, size, data)


def cube(random, size):
    """Uniform points in the unit square."""
    return _unequal(random, *random.random((2, size, 2)))


def gaussians_5d(random, size):
    """Two Gaussians in five dimensions that lie apart."""
    x, y = random.normal(size=(2, size, 5))
    return _unequal(random, x, 1.3 * y + 0.7)


def gaussian_to_box(random, size):
    """A Gaussian against a box from 0 to 3."""
    return _unequal(random, random.normal(size=(size, 2)), random.uniform(0, 3, (size, 2)))


def lognormal(random, size):
    """Lognormal against lognormal."""
    return _unequal(random, *random.lognormal(size=(2, size, 2)))


def clusters(random, size):
    """12 clusters of width 0.2 against 9 of width 0.4."""
    return _unequal(random, _clustered(random, size, 12, 0.2), _clustered(random, size, 9, 0.4))


def heavy_tails(random, size):
    """Student's t with 2 degrees of freedom, in three dimensions."""
    x, y = random.standard_t(2, (2, size, 3))
    return _unequal(random, x, y + 0.5)


def outliers(random, size):
    """Gaussians in which one point in 100 lies 50 times as far out."""
    points = random.normal(size=(2, size, 2))
    points[random.random((2, size)) < 0.01] *= 50
    return _unequal(random, *points)


def far_transport(random, size):
    """A ring against a Gaussian that lies 10 radii away."""
    angle = random.uniform(0, 2 * np.pi, size)
    ring = np.column_stack([np.cos(angle), np.sin(angle)]) * random.normal(1, 0.1, (size, 1))
    return _unequal(random, ring, random.normal([10, 0], 1, (size, 2)))


def repeated_points(random, size):
    """Pairs of counts, most of which occur several times, with equal weights."""
    return _equal(random.negative_binomial(2, 0.1, (size, 2)), random.negative_binomial(3, 0.12, (size, 2)))


def unequal_weights(random, size):
    """Uniform points whose weights are lognormal, over about five orders of magnitude."""
    return _weighted(*random.random((2, size, 2)), *random.lognormal(0, 2, (2, size)))


def pixel_colors(random, size, data):
    """Pixel colors of scikit-learn's two sample images."""
    from sklearn.datasets import load_sample_images

    china, flower = (image.reshape(-1, 3) / 255 for image in load_sample_images().images)
    return _equal(_sample(random, china, size), _sample(random, flower, size))


def towns(random, size, data):
    """Two samples of the towns of `usa13509`."""
    places = _points(data, "usa13509")
    return _equal(_sample(random, places, size), _sample(random, places, size))


def towns_west(random, size, data):
    """Towns of `usa13509`, against a sample that is weighted to the west."""
    places = _points(data, "usa13509")
    westward = np.exp((places[:, 1] - places[:, 1].mean()) / places[:, 1].std())
    return _equal(_sample(random, places, size), _sample(random, places, size, westward / westward.sum()))


def drill_holes(random, size, data):
    """The holes of `fl3795`, against themselves with x and y swapped."""
    holes = _points(data, "fl3795")
    return _equal(_sample(random, holes, size), _sample(random, holes[:, ::-1], size))


def telco(random, size, data):
    """Telco: tenure and monthly charges, churners against the rest."""
    table = pd.read_csv(data / "customers" / "Telco-Customer-Churn.csv")
    return _two_segments(random, size, table[["tenure", "MonthlyCharges"]], table["Churn"], "Yes", "No")


def online_retail(random, size, data):
    """Online Retail: recency, invoices and spend, first half-year against second."""
    lines = pd.read_csv(
        data / "baskets" / "online_retail.csv.gz", parse_dates=["InvoiceDate"], dtype={"InvoiceNo": str}
    )
    lines = lines[lines["CustomerID"].notna() & (lines["Quantity"] > 0)]
    lines = lines.assign(spend=lines["Quantity"] * lines["UnitPrice"], is_late=lines["InvoiceDate"] >= "2011-06-01")
    days_to_the_end = (lines.groupby("is_late")["InvoiceDate"].transform("max") - lines["InvoiceDate"]).dt.days
    customers = lines.assign(days=days_to_the_end).groupby(["is_late", "CustomerID"])
    table = customers.agg(recency=("days", "min"), invoices=("InvoiceNo", "nunique"), spend=("spend", "sum"))
    return _two_segments(random, size, table, table.index.get_level_values("is_late"), False, True)


def hillstrom(random, size, data):
    """Hillstrom: recency and history, web against multichannel."""
    table = pd.read_csv(data / "customers" / "hillstrom.csv")
    return _two_segments(random, size, table[["recency", "history"]], table["channel"], "Web", "Multichannel")


def dotmark(random, size, data):
    """Two 32 x 32 images of DOTmark."""
    a, b = (np.loadtxt(data / "images" / f"data32_{image}.csv", delimiter=",").ravel() for image in (1001, 1002))
    cells = np.indices((32, 32)).reshape(2, -1).T
    return _weighted(cells, cells, a, b)


SYNTHETIC = {
    family.__name__: family
    for family in (
        cube,
        gaussians_5d,
        gaussian_to_box,
        lognormal,
        clusters,
        heavy_tails,
        outliers,
        far_transport,
        repeated_points,
        unequal_weights,
    )
}
PUBLIC = {
    source.__name__: source
    for source in (pixel_colors, towns, towns_west, drill_holes, telco, online_retail, hillstrom, dotmark)
}
WITH_10_000 = (*SYNTHETIC, "pixel_colors", "towns", "towns_west")
"""The instances that have 10,000 points a side."""


def customers_and_stores(shape: str, data: Path | None = None, seed: int = 0):
    """Return the places of the customers and of the stores, and each store's capacity in customers.

    The ``shape`` is ``"gaussian"``, which is synthetic, or ``"towns"``, where all of them are in or near towns of
    `usa13509`.
    """
    random = np.random.default_rng([seed, CUSTOMERS])
    if shape == "gaussian":
        customers, stores = random.normal(size=(CUSTOMERS, 2)), random.normal(size=(STORES, 2))
    else:
        degrees = _points(data, "usa13509") / 10_000
        customers = random.normal(random.choice(degrees, CUSTOMERS), 0.02)
        stores = _sample(random, degrees, STORES)
    return customers, stores, np.round((1 + SPARE_CAPACITY) * CUSTOMERS * random.dirichlet(np.full(STORES, 8)))


def _weighted(x, y, a, b):
    return Instance(np.array(x, float), np.array(y, float), a / a.sum(), b / b.sum())


def _equal(x, y):
    return _weighted(x, y, np.ones(len(x)), np.ones(len(y)))


def _unequal(random, x, y):
    return _weighted(x, y, random.uniform(0.1, 1, len(x)), random.uniform(0.1, 1, len(y)))


def _clustered(random, size, count, width):
    centers = 3 * random.normal(size=(count, 2))
    return random.normal(random.choice(centers, size), width)


def _sample(random, points, size, chances=None):
    return random.choice(points, min(size, len(points)), replace=False, p=chances)


def _points(data, name):
    return pd.read_csv(data / "points" / f"{name}.csv.gz").to_numpy()


def _two_segments(random, size, table, segment, first, second):
    scaled = (table / table.std()).to_numpy()
    return _equal(*(_sample(random, scaled[np.asarray(segment == level)], size) for level in (first, second)))
