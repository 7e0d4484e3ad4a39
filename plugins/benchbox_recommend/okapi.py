"""Okapi BM25, with Lucene's inverse document frequency."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

import benchbox
from benchbox_recommend.neighbours import Ranker, Ranking, canonical
from benchbox_recommend.postings import InvertedIndex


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
