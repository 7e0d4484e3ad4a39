"""Approximate cosine similarity: Faiss sorts the vectors into cells, and a query looks only in the nearest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import faiss
import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox_recommend.exact import Scan
from benchbox_recommend.ranking import Ranker, Ranking, Vectors, best, unit_rows

_ROWS_PER_CELL = 40
"""The fewest that k-means needs, and all that it is given."""
_SAMPLE, _RECALL_AT = 500, 10
_RESCORED = 10
"""The index holds a byte for each dimension, so this many more rows than asked for are scored exactly."""


@dataclass
class Approximate(Ranker):
    recall: float
    seed: int

    def fit(self, features: Any) -> Self:
        benchbox.progress("sorting vectors into cells")
        self._vectors = unit_rows(features)
        generator = np.random.default_rng(self.seed)
        self._index = _index(self._vectors, generator)
        sample = generator.permutation(len(self._vectors))[: 2 * _SAMPLE]
        self._tune(self._truth(sample[::2]))
        self.chosen_ = {"cells": self._index.nlist, "probes": self._index.nprobe}
        self.measures_ = {"recall": self._recall(self._truth(sample[1::2]))}
        return self

    def rankings(self, queries: Any, count: int) -> Iterator[Ranking]:
        return (self._search(query, count) for query in unit_rows(queries))

    def row_neighbours(self, row: int, count: int) -> Ranking:
        return self._search(self._vectors[row], count)

    def _search(self, query: Vectors, count: int) -> Ranking:
        found = self._index.search(query[None], count + _RESCORED)[1][0]
        rows = np.sort(found[found >= 0])
        return best(np.einsum("ij,j->i", self._vectors[rows], query), count, rows)

    def _tune(self, truth: dict[int, list[float]]) -> None:
        """Bisect for the fewest probes that reach the recall, having doubled them until some do."""
        low, high = 0, 1
        while high < self._index.nlist and not self._suffices(high, truth):
            low, high = high, min(high * 2, self._index.nlist)
        while high - low > max(high // 8, 1):
            middle = (low + high) // 2
            low, high = (low, middle) if self._suffices(middle, truth) else (middle, high)
        self._index.nprobe = high

    def _suffices(self, probes: int, truth: dict[int, list[float]]) -> bool:
        benchbox.progress(f"trying {probes} probes")
        self._index.nprobe = probes
        return self._recall(truth) >= self.recall

    def _truth(self, rows: NDArray[np.int64]) -> dict[int, list[float]]:
        rankings = Scan(self._vectors).search(self._vectors[rows], _RECALL_AT + 1)
        return {row: _others(row, ranking) for row, ranking in zip(rows.tolist(), rankings, strict=True)}

    def _recall(self, truth: dict[int, list[float]]) -> float:
        """The share of true neighbours found. It goes by score, so that any of several tied rows will do."""
        found = [
            score >= exact[-1] - 1e-6
            for row, exact in truth.items()
            for score in _others(row, self.row_neighbours(row, _RECALL_AT + 1))[: len(exact)]
        ]
        wanted = sum(map(len, truth.values()))
        return sum(found) / wanted if wanted else 1.0


def _others(query: int, ranking: Ranking) -> list[float]:
    """List the scores of the best rows other than the query itself."""
    return [score for row, score in zip(*ranking, strict=True) if row != query][:_RECALL_AT]


def _index(vectors: Vectors, generator: np.random.Generator) -> Any:
    size, dimensions = vectors.shape
    cells = max(min(2 * math.isqrt(size), size // _ROWS_PER_CELL), 1)
    index: Any = faiss.index_factory(dimensions, f"IVF{cells},SQ8", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid = 1  # Or it prints a warning for a tiny corpus.
    index.train(vectors[generator.permutation(size)[: cells * _ROWS_PER_CELL]])
    index.add(vectors)
    return index
