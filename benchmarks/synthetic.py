"""Seeded synthetic inputs. New interpreters import this file to measure memory, so it needs only NumPy and pandas."""

import numpy as np
import pandas as pd


def clouds(size, dimensions, shape):
    """Two sets of points and their weights. Both are in the unit cube, or they are two Gaussians that lie apart."""
    random = np.random.default_rng(size + dimensions)
    if shape == "cube":
        x, y = random.random((2, size, dimensions))
    else:
        x, y = random.normal(size=(2, size, dimensions))
        y = 1.3 * y + 0.7
    a, b = random.uniform(0.1, 1, (2, size))
    return x, y, a / a.sum(), b / b.sum()


def histograms(shape, bins):
    """Return two synthetic histograms on the same positions, as the arguments of ``sf.emd``."""
    random = np.random.default_rng(bins)
    x = np.linspace(0, 1, bins)
    a, b = random.random((2, bins))
    if shape == "smooth":
        a = np.exp(-(((x - 0.4) / 0.2) ** 2))
        b = np.exp(-(((x - 0.6) / 0.3) ** 2))
    elif shape == "spiky":
        a, b = random.pareto(0.5, (2, bins))
    elif shape == "sparse":
        a[random.permutation(bins) >= bins / 20] = 0
        b[random.permutation(bins) >= bins / 20] = 0
    elif shape == "tied":
        x = random.integers(0, bins // 4, bins).astype(float)
        a, b = random.integers(1, 3, (2, bins))
    else:
        x = 10 ** random.uniform(-6, 9, bins)
        a, b = 10 ** random.uniform(-12, 0, (2, bins))
    return x, x, a, b


def segment(rows, seed, shift=0.0):
    """Ten lognormal columns and ten text columns. ``shift`` is added to the logarithm of ``x3``."""
    random = np.random.default_rng(seed)
    columns = {}
    for k in range(10):
        columns[f"x{k}"] = random.lognormal(shift if k == 3 else 0, 0.2 + k / 10, rows)
    for k in range(10):
        levels = pd.Series([f"level {j}" for j in range(3 + 4 * k)])
        columns[f"c{k}"] = levels.array.take(random.integers(0, len(levels), rows))
    return pd.DataFrame(columns)


def shifted_sides(rows, others, columns):
    """A Gaussian segment whose means lie 0.4 above those of its baseline."""
    random = np.random.default_rng(rows)
    return pd.DataFrame(random.normal(0.4, 1, (rows, columns))), pd.DataFrame(random.normal(0, 1, (others, columns)))


def overlapping_groups(rows):
    """A table of 14 numeric and 6 text columns, drawn from six groups that overlap."""
    random = np.random.default_rng(0)
    group = random.choice(6, rows, p=[0.3, 0.25, 0.17, 0.13, 0.1, 0.05])
    columns = {f"x{j}": random.normal(0, 1.2, 6)[group] + random.normal(size=rows) for j in range(14)}
    for skewed in ("x0", "x1", "x2"):
        columns[skewed] = np.exp(columns[skewed])
    for j in range(6):
        levels = pd.Series(list("abcdefgh")[: 3 + j])
        usual = random.integers(0, len(levels), 6)[group]
        codes = np.where(random.random(rows) < 0.5, usual, random.integers(0, len(levels), rows))
        columns[f"c{j}"] = levels.array.take(codes)
    return pd.DataFrame(columns)


def candidates(receipts, offers=200, each=5):
    """Some offers for each receipt, the popular ones more often, with the value and cost of printing each."""
    random = np.random.default_rng(receipts)
    popularity = 1 / np.arange(5, offers + 5)
    arrival_times = random.exponential(size=(receipts, offers)) / popularity
    coupon = np.argpartition(arrival_times, each, axis=1)[:, :each].ravel()
    chance = random.beta(2, 12, len(coupon))
    margin = random.lognormal(1, 0.5, offers)
    discount = margin * random.uniform(0.15, 0.5, offers)
    return pd.DataFrame(
        {
            "basket": np.repeat(np.arange(receipts), each),
            "coupon": coupon,
            "value": chance * margin[coupon],
            "cost": chance * discount[coupon] + 0.01,
        }
    )


def tied_candidates(receipts, noise, offers=200, each=8):
    """An offer is worth 1, 2 or 3 on every receipt, and costs 0.5 or 1. ``noise`` is the share by which both vary."""
    random = np.random.default_rng(receipts)
    coupon = np.argpartition(random.random((receipts, offers)), each, axis=1)[:, :each].ravel()
    value, cost = random.integers(1, 4, offers)[coupon], random.choice([0.5, 1], offers)[coupon]
    factors = 1 + noise * random.uniform(-1, 1, (2, len(coupon)))
    basket = np.repeat(np.arange(receipts), each)
    return pd.DataFrame({"basket": basket, "coupon": coupon, "value": value * factors[0], "cost": cost * factors[1]})
