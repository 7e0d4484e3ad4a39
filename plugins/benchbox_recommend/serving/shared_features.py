"""Explanations from features that are named terms. Compiled, since in Python they take longer than the search."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox import compiled

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]
Terms = tuple[NDArray[np.int32], Floats]
"""A query's columns, in order, and their weights."""


class ByFeatures:
    """The terms in both the query and the hit, ordered by what each adds to their dot product."""

    def __init__(self, features: Any, names: list[str]) -> None:
        self._starts, self._columns, self._weights = _arrays(features)
        self._names = names

    def of_row(self, row: int) -> Terms:
        entries = slice(self._starts.item(row), self._starts.item(row + 1))
        return self._columns[entries], self._weights[entries]

    def of_query(self, text: str, query: Any) -> Terms:
        return _arrays(query)[1:]

    def shared(self, query: Terms, rows: Sequence[int]) -> list[tuple[str, ...]]:
        lists, terms = [], []
        for column in _shared(self._starts, self._columns, self._weights, *query, np.array(rows, np.int64)).tolist():
            if column >= 0:
                terms.append(self._names[column])
            else:
                lists.append(tuple(terms))
                terms.clear()
        return lists


def _arrays(features: Any) -> tuple[Integers, NDArray[np.int32], Floats]:
    matrix = features.astype(np.float32)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data


@compiled(nogil=True)
def _shared(
    starts: Integers, columns: Integers, weights: Floats, query: Integers, query_weights: Floats, rows: Integers
) -> Integers:
    """Each row's shared columns, weightiest first, followed by -1."""
    room = len(rows) * (len(query) + 1)
    found, parts, end = np.empty(room, np.int64), np.empty(room, np.float32), 0
    for row in rows:
        first, at = end, 0
        for entry in range(starts[row], starts[row + 1]):
            while at < len(query) and query[at] < columns[entry]:
                at += 1
            if at < len(query) and query[at] == columns[entry]:
                part, place, end = query_weights[at] * weights[entry], end, end + 1
                while place > first and parts[place - 1] < part:
                    found[place], parts[place] = found[place - 1], parts[place - 1]
                    place -= 1
                found[place], parts[place] = columns[entry], part
        found[end], end = -1, end + 1
    return found[:end]
