"""How much each feature says about each label, by naive Bayes's log-odds ratio (Wang and Manning, 2012)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_LEAST = 0.05
"""A feature that says nothing alone may still matter beside others."""
_FEATURES_AT_ONCE = 4096


def relevance(matrix: Any, marks: NDArray[np.bool_], width: int) -> NDArray[np.float32]:
    """Give a factor for each feature's square and each label. With them, rows keep their mean squared length.

    Columns of ones pad the labels to `width`.
    """
    present = csr_array(((matrix.data != 0).astype(np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)
    together = (csr_array(marks.T, dtype=np.float32) @ present).T.tocsr()
    rows_with = present.sum(axis=0)[:, None]
    having = marks.sum(axis=0)
    odds = (np.maximum(having, 1) / np.maximum(len(marks) - having, 1)).astype(np.float32)
    factors = np.ones((matrix.shape[1], width), np.float32)
    for start in range(0, len(factors), _FEATURES_AT_ONCE):
        part = slice(start, start + _FEATURES_AT_ONCE)
        both = together[part].toarray()
        # Each feature is credited with one more row that has the label, and as many without it as is usual.
        ratios = (both + 1) / ((rows_with[part] - both) * odds + 1)
        factors[part, : len(odds)] = abs(np.log(ratios)) + _LEAST
    squares = np.bincount(matrix.indices, matrix.data**2, minlength=len(factors)).astype(np.float32)
    if squares.any():
        factors *= squares.sum() / (squares @ factors)
    return factors
