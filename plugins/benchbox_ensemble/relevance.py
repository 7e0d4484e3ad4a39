"""How much each feature says about each label, by naive Bayes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox

Floats = NDArray[np.float32]
Marks = NDArray[np.bool_]

_LEAST = 0.05
"""A feature that says nothing alone may still matter beside others."""
_SMOOTHING = 0.05
_FEATURES_AT_ONCE = 4096


def log_ratios(matrix: Any, marks: Marks, width: int) -> Floats:
    """Give a factor for each feature's square and each label: the log-odds ratio of Wang and Manning (2012).

    With them, rows keep their mean squared length. The labels are padded to `width`.
    """
    factors = np.zeros((matrix.shape[1], width), np.float32)
    rows_with, squares = rows_and_squares(matrix)
    _add_up(matrix.indptr, matrix.indices, (matrix.data != 0).astype(np.float32), marks, factors)
    having = np.pad(marks.sum(axis=0), (0, width - marks.shape[1]))
    odds = (np.maximum(having, 1) / np.maximum(len(marks) - having, 1)).astype(np.float32)
    for start in range(0, len(factors), _FEATURES_AT_ONCE):
        part = slice(start, start + _FEATURES_AT_ONCE)
        both = factors[part]
        # Each feature is credited with one more row that has the label, and as many without it as is usual.
        factors[part] = abs(np.log((both + 1) / ((rows_with[part, None] - both) * odds + 1))) + _LEAST
    if squares.any():
        factors *= squares.sum() / (squares @ factors)
    return factors


def rows_and_squares(matrix: Any) -> tuple[Floats, Floats]:
    """Give how many rows have each feature, and the sum of its squares."""
    rows_with, squares = np.zeros((2, matrix.shape[1]), np.float32)
    _count_rows_and_squares(matrix.indices, matrix.data, rows_with, squares)
    return rows_with, squares


def log_likelihoods(matrix: Any, marks: Marks, usual_total: float) -> Floats:
    """Give multinomial naive Bayes's weights, less the part that is the same for every class.

    Smoothing is in proportion to each class's total, against the usual one. So a small class is at no disadvantage,
    and a feature that a class never had weighs zero.
    """
    totals = np.zeros((matrix.shape[1], marks.shape[1]), np.float32)
    _add_up(matrix.indptr, matrix.indices, matrix.data, marks, totals)
    sizes = np.ones(len(totals), np.float32) @ totals
    totals *= np.float32(usual_total / _SMOOTHING) / np.where(sizes, sizes, 1)
    return np.log1p(totals, out=totals)


@benchbox.compiled()
def _add_up(starts: Any, columns: Any, values: Floats, marks: Marks, totals: Floats) -> None:
    """Add up each feature over the rows of each label. A negative value, as a side column may have, counts as 0."""
    for row in range(len(marks)):
        for label in range(marks.shape[1]):
            if marks[row, label]:
                for at in range(starts[row], starts[row + 1]):
                    totals[np.uint32(columns[at]), label] += max(values[at], np.float32(0))


@benchbox.compiled()
def _count_rows_and_squares(columns: Any, values: Floats, rows_with: Floats, squares: Floats) -> None:
    for at in range(len(columns)):
        rows_with[np.uint32(columns[at])] += np.float32(values[at] != 0)
        squares[np.uint32(columns[at])] += values[at] * values[at]
