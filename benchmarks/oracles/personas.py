"""The encoding of docs/personas.md, written again for the peers and for checking a fit."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import skew

_SKEWED = 2
_FAR = 5  # standard deviations
_RARE = 0.01


def split_columns(table, *, coded=()):
    """Return the scaled numbers and the codes of the categories, as two tables. Constant columns are left out.

    Text and columns of two values are categories, and so are the columns named in ``coded``. This covers the tables
    of the benchmarks, which have no ordered levels and few missing values.
    """
    numbers, categories = {}, {}
    for name, column in table.items():
        distinct = column.nunique()
        if distinct < 2:
            continue
        if column.dtype.kind == "M":
            numbers[name] = _standardized((column - column.min()).dt.days.to_numpy(float))
        elif column.dtype.kind in "iuf" and distinct > 2 and name not in coded:
            numbers[name] = _standardized(_unskewed(column.to_numpy(float)))
        else:
            categories[name] = _codes(column)
    return pd.DataFrame(numbers), pd.DataFrame(categories)


def encode(table, *, coded=()):
    """Return the coordinates in which personas are k-means clusters."""
    numbers, categories = split_columns(table, coded=coded)
    return np.hstack([numbers.to_numpy(), *(_one_hot(codes.to_numpy()) for _, codes in categories.items())])


def assert_inertia(model, matrix):
    """Check a fit's inertia against its labels. If they agree, ``matrix`` is also the encoding that the fit used."""
    inertia = 0.0
    for persona in range(model.k_):
        members = matrix[model.labels_ == persona]
        inertia += len(members) * members.var(axis=0).sum()
    # A fit stops when its centers have nearly stopped moving, so they are not exactly their members' means.
    assert model.inertia_ == pytest.approx(inertia, rel=1e-3)


def _unskewed(values):
    if skew(values, nan_policy="omit") <= _SKEWED:
        return values
    relative = values / np.nanmedian(np.abs(values[values != 0]))
    return np.arcsinh(relative) if np.nanmin(values) < 0 else np.log1p(relative)


def _standardized(values):
    scores = np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values))
    excess = np.maximum(np.abs(scores) - _FAR, 0)
    return scores + np.sign(scores) * (np.log1p(excess) - excess)


def _codes(column):
    """Number the levels, with one number for all that are rare."""
    codes = pd.factorize(column)[0]
    is_rare = np.bincount(codes) < _RARE * len(codes)
    return pd.factorize(np.where(is_rare[codes], -1, codes))[0]


def _one_hot(codes):
    shares = np.bincount(codes) / len(codes)
    return np.eye(len(shares))[codes] * np.sqrt(0.5 / max(1 - shares @ shares, 0.5))
