"""Exact top-k by dot product, from an inverted index: a query touches only the rows that share a term with it."""

import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from benchbox_recommend.neighbours import Ranking, Vectors

Indices = NDArray[np.unsignedinteger]
_scratch = threading.local()


class InvertedIndex:
    def __init__(self, documents: Any, queries: Any) -> None:
        """Two float32 CSR matrices: each row's weights as a document, and when it is itself the query."""
        self.size = documents.shape[0]
        self._postings, self._queries = _arrays(documents.tocsc()), _arrays(queries)

    def search(self, queries: Any, count: int) -> Iterator[Ranking]:
        starts, terms, weights = _arrays(queries)
        for start, end in pairwise(starts.tolist()):
            yield self._search(terms[start:end], weights[start:end], count)

    def search_row(self, row: int, count: int) -> Ranking:
        starts, terms, weights = self._queries
        start, end = starts.item(row), starts.item(row + 1)
        return self._search(terms[start:end], weights[start:end], count)

    def _search(self, terms: Indices, weights: Vectors, count: int) -> Ranking:
        totals = getattr(_scratch, "totals", None)
        if totals is None or len(totals) < self.size:
            totals = _scratch.totals = np.zeros(self.size, dtype=np.float32)
        rows, scores = np.empty(count, dtype=np.int64), np.empty(count, dtype=np.float32)
        found = _top(*self._postings, terms, weights, totals, rows, scores)
        return rows[:found].tolist(), scores[:found].tolist()


def _arrays(matrix: Any) -> tuple[Indices, Indices, Vectors]:
    """Unsigned, so that the compiled loops need not check for negative indices."""
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _top(
    starts: Indices,
    rows: Indices,
    values: Vectors,
    terms: Indices,
    weights: Vectors,
    totals: Vectors,
    best_rows: NDArray[np.int64],
    best_scores: Vectors,
) -> int:
    """Add the postings into `totals`, then walk them again to pick the best and leave `totals` all zero."""
    for index, term in enumerate(terms):
        weight = weights[index]
        for posting in range(starts[term], starts[term + 1]):
            totals[rows[posting]] += weight * values[posting]
    found, lowest = 0, np.float32(1e-30)
    for term in terms:
        for posting in range(starts[term], starts[term + 1]):
            row = rows[posting]
            score = totals[row]
            totals[row] = 0
            if score >= lowest:
                found = _insert(best_rows, best_scores, found, row, score)
                if found == len(best_rows):
                    lowest = best_scores[-1]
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
