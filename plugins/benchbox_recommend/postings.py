"""Exact top-k by dot product, from an inverted index: a query touches only the rows that share a term with it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from benchbox_recommend.neighbours import Ranking, Vectors

Indices = NDArray[np.unsignedinteger]
_BLOCK = 8192
"""Rows are scored this many at a time, so that their totals stay in the processor's fastest cache."""


class InvertedIndex:
    def __init__(self, documents: Any, queries: Any) -> None:
        """Two float32 CSR matrices: each row's weights as a document, and when it is itself the query."""
        self._postings, self._queries = (documents.shape[0], *_arrays(documents.tocsc())), _arrays(queries)

    def search(self, queries: Any, count: int) -> Iterator[Ranking]:
        arrays = _arrays(queries)
        return (self._search(arrays, line, count) for line in range(queries.shape[0]))

    def search_row(self, row: int, count: int) -> Ranking:
        return self._search(self._queries, row, count)

    def _search(self, queries: tuple[Indices, Indices, Vectors], line: int, count: int) -> Ranking:
        rows, scores = np.empty(count, np.int64), np.empty(count, np.float32)
        found = _top(*self._postings, *queries, line, rows, scores)
        return rows.tolist()[:found], scores.tolist()[:found]


def _arrays(matrix: Any) -> tuple[Indices, Indices, Vectors]:
    """Unsigned, so that the compiled loops need not check for negative indices."""
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _top(
    size: int,
    starts: Indices,
    rows: Indices,
    values: Vectors,
    query_starts: Indices,
    query_terms: Indices,
    query_weights: Vectors,
    line: int,
    best_rows: NDArray[np.int64],
    best_scores: Vectors,
) -> int:
    """Add up each block's postings, noting the rows that reach the lowest score kept so far; then judge only those."""
    entries = slice(query_starts[line], query_starts[line + 1])
    terms, weights = query_terms[entries], query_weights[entries]
    cursors, stops = starts[terms], starts[1:][terms]
    totals, noted = np.empty(_BLOCK, np.float32), np.empty(int((stops - cursors).sum()), np.uint16)
    found, lowest = 0, np.float32(1e-30)
    for first in range(0, size, _BLOCK):
        totals.fill(0)
        notes, end = 0, np.uint32(first + _BLOCK)
        for term in range(len(terms)):
            posting, stop, weight = cursors[term], stops[term], weights[term]
            while posting < stop and rows[posting] < end:
                place = np.uint16(rows[posting] & (_BLOCK - 1))
                totals[place] = total = totals[place] + weight * values[posting]
                posting += np.uint64(1)
                if total >= lowest:
                    noted[notes], notes = place, notes + 1
            cursors[term] = posting
        for place in noted[:notes]:
            if totals[place] >= lowest:
                found = _insert(best_rows, best_scores, found, first + place, totals[place])
                lowest = best_scores[-1] if found == len(best_rows) else lowest
                totals[place] = 0  # It may have been noted twice.
    return found


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _insert(rows: NDArray[np.int64], scores: Vectors, found: int, row: int, score: float) -> int:
    """Keep the first `found` places sorted, with the lower row first in a tie. Returns how many are now filled."""
    place = found
    while place and (score > scores[place - 1] or (score == scores[place - 1] and row < rows[place - 1])):
        if place < len(rows):
            rows[place], scores[place] = rows[place - 1], scores[place - 1]
        place -= 1
    if place < len(rows):
        rows[place], scores[place] = row, score
    return min(found + 1, len(rows))
