"""Synthetic tables whose groups are known, and tables that have none."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist


def separated(k, seed, mixed, rows=1500):
    """Gaussian groups of unequal size, at least 7 standard deviations apart, in columns of different units."""
    random = np.random.default_rng([k, seed])
    dimensions = int(random.integers(3 if mixed else 2, 9))
    centers = max((random.uniform(-1, 1, (k, dimensions)) for _ in range(30)), key=lambda c: pdist(c).min())
    centers *= random.uniform(7, 10) / pdist(centers).min()
    sizes = random.uniform(1, 5, k)
    group = random.choice(k, rows, p=sizes / sizes.sum())
    table = pd.DataFrame(
        (centers[group] + random.normal(size=(rows, dimensions))) * 10 ** random.uniform(-1, 3, dimensions)
    )
    table = table.add_prefix("x")
    for name in ("c0", "c1", "c2") if mixed else ():
        levels = list("abcdef")[: random.integers(2, 7)]
        table[name] = np.where(random.random(rows) < 0.85, random.choice(levels, k)[group], random.choice(levels, rows))
    return table, group


def structureless(kind, seed):
    random = np.random.default_rng(seed)
    rows, columns = int(random.choice([300, 1000, 3000])), int(random.integers(2, 8))
    if kind == "categories":
        shares = [random.dirichlet(np.full(random.integers(2, 6), 3)) for _ in range(columns + 1)]
        return pd.DataFrame({f"c{j}": random.choice(list("abcde")[: len(p)], rows, p=p) for j, p in enumerate(shares)})
    numbers = {
        "gaussian": lambda: random.normal(size=(rows, columns)) @ random.normal(size=(columns, columns)),
        "lognormal": lambda: random.lognormal(0, random.uniform(0.3, 1.5, columns), (rows, columns)),
        "cube": lambda: random.random((rows, columns)),
    }
    return pd.DataFrame(numbers[kind]()).add_prefix("x")


def with_gaps_and_zones():
    """Times with a zone within two days, and columns that are missing together. No random numbers are used."""
    row = np.arange(240)
    moments = pd.Timestamp("2024-03-01", tz="Asia/Tokyo") + pd.to_timedelta(row * 37 % 2880, "min")
    table = pd.DataFrame({"seen": moments, "spend": (row * 7 % 31) ** 3.0})
    joined = pd.DataFrame(
        {"age": 20 + row * 11 % 50, "plan": np.array(list("abc"))[row % 3], "town": np.array(list("xy"))[row % 2]}
    )
    return table.join(joined[:160])
