"""The peer "bare HiGHS": highspy on arrays that are ready, with no model, check or labels."""

import highspy
import numpy as np
from scipy import sparse


def balance_rows(sources, targets):
    """Return the matrix of the transportation problem on all arcs."""
    sent = sparse.kron(sparse.eye(sources), np.ones((1, targets)))
    received = sparse.kron(np.ones((1, sources)), sparse.eye(targets))
    return sparse.vstack([sent, received], format="csc")


def solve_bare(cost, matrix, row_lower, row_upper):
    """Return the least cost. Presolve is off, as it is in segflow for these problems."""
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("presolve", "off")
    rows, columns = matrix.shape
    layout, sense, offset = int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize), 0.0
    vectors = cost, np.zeros(columns), np.full(columns, np.inf), row_lower, row_upper
    entries = matrix.indptr, matrix.indices, matrix.data
    highs.passModel(columns, rows, matrix.nnz, layout, sense, offset, *vectors, *entries, np.zeros(columns, np.int32))
    highs.run()
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getObjectiveValue()
