"""Exact top-k by dot product from an inverted index, in which a query touches only rows with its terms; and BM25."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox_recommend.ranking import DECIMALS, Ranker, Ranking, Vectors, canonical

Indices = NDArray[np.unsignedinteger]
_STEPS = 10.0**DECIMALS
_BLOCK = 8192
"""Rows are scored this many at a time, so that their totals stay in the processor's cache."""


class InvertedIndex:
    def __init__(self, documents: Any, queries: Any) -> None:
        """Two float32 CSR matrices: each row's weights as a document, and when it is itself the query."""
        largest = float(np.abs(documents.data).max(initial=0))
        self._postings = documents.shape[0], largest, *_arrays(documents.tocsc())
        self._queries = _arrays(queries)

    def search(self, queries: Any, count: int) -> Iterator[Ranking]:
        arrays = _arrays(queries)
        return (self._search(arrays, line, count) for line in range(queries.shape[0]))

    def search_row(self, row: int, count: int) -> Ranking:
        return self._search(self._queries, row, count)

    def _search(self, queries: tuple[Indices, Indices, Vectors], line: int, count: int) -> Ranking:
        rows, scores = np.empty(count, np.int64), np.empty(count)
        found = _top(*self._postings, *queries, line, rows, scores)
        return rows.tolist()[:found], scores.tolist()[:found]


def _arrays(matrix: Any) -> tuple[Indices, Indices, Vectors]:
    """Unsigned, so that the compiled loops need not check for negative indices."""
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data


@benchbox.compiled(nogil=True)
def _top(
    size: int,
    largest: float,
    starts: Indices,
    rows: Indices,
    values: Vectors,
    query_starts: Indices,
    query_terms: Indices,
    query_weights: Vectors,
    line: int,
    best_rows: NDArray[np.int64],
    best_scores: NDArray[np.float64],
) -> int:
    """Add up each block's postings, noting the rows that reach the lowest score kept so far; then judge only those.

    The totals are never cleared. Each block counts from a base so far above the last that old totals are plain to see.
    """
    entries = slice(query_starts[line], query_starts[line + 1])
    terms, weights = query_terms[entries], query_weights[entries]
    cursors, stops, reach = starts[terms], starts[1:][terms], 2 * largest * np.abs(weights).sum()
    totals, noted = np.zeros(_BLOCK), np.empty(int((stops - cursors).sum()), np.uint16)
    found, lowest = 0, 0.6 / _STEPS
    for block, first in enumerate(range(0, size, _BLOCK)):
        base, notes, end = 2 * reach * block, 0, np.uint32(first + _BLOCK)
        for term in range(len(terms)):
            posting, stop, weight = cursors[term], stops[term], weights[term]
            while posting < stop and rows[posting] < end:
                place = np.uint16(rows[posting] & (_BLOCK - 1))
                so_far = totals[place] if totals[place] > base - reach else base
                totals[place] = total = so_far + weight * values[posting]
                posting += np.uint64(1)
                if total >= base + lowest:
                    noted[notes], notes = place, notes + 1
            cursors[term] = posting
        for place in noted[:notes]:
            score, totals[place] = totals[place] - base, base  # It may have been noted twice.
            if score >= lowest:
                found = _insert(best_rows, best_scores, found, first + place, np.rint(score * _STEPS) / _STEPS)
                lowest = max(lowest, best_scores[-1] - 1 / _STEPS) if found == len(best_rows) else lowest
    return found


@benchbox.compiled(nogil=True)
def _insert(rows: NDArray[np.int64], scores: NDArray[np.float64], found: int, row: int, score: float) -> int:
    """Keep the first `found` places sorted, with the lower row first in a tie. Returns how many are now filled."""
    place = found
    while place and (score > scores[place - 1] or (score == scores[place - 1] and row < rows[place - 1])):
        if place < len(rows):
            rows[place], scores[place] = rows[place - 1], scores[place - 1]
        place -= 1
    if place < len(rows):
        rows[place], scores[place] = row, score
    return min(found + 1, len(rows))


@dataclass
class BM25(Ranker):
    k1: float
    b: float

    def fit(self, features: Any) -> Self:
        counts = canonical(features)
        if (counts.data < 0).any():
            raise benchbox.BenchboxError("bm25 needs term counts, but some features are negative. Use `counts`.")
        self._index = InvertedIndex(self._weighted(counts), counts)
        return self

    def rankings(self, queries: Any, count: int) -> Iterator[Ranking]:
        return self._index.search(canonical(queries), count)

    def row_neighbours(self, row: int, count: int) -> Ranking:
        return self._index.search_row(row, count)

    def _weighted(self, counts: Any) -> Any:
        lengths = np.asarray(counts.sum(axis=1), dtype=np.float64).ravel()
        saturation = self.k1 * (1 - self.b + self.b * lengths / (lengths.mean() or 1))
        with_term = np.bincount(counts.indices, minlength=counts.shape[1])
        rarity = np.log1p((len(lengths) - with_term + 0.5) / (with_term + 0.5))
        weighted = counts.copy()
        weighted.data *= rarity[counts.indices] / (counts.data + np.repeat(saturation, np.diff(counts.indptr)))
        return weighted
