"""The floor that any recommender should clear."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from benchbox.features import is_sparse, row_count
from benchbox_recommend.neighbours import Ranker, Ranking


@dataclass
class RandomPicks(Ranker):
    seed: int

    def fit(self, features: Any) -> Self:
        self._order = np.random.default_rng(self.seed).permutation(row_count(features))
        return self

    def rankings(self, queries: Any, count: int) -> Iterator[Ranking]:
        """A stretch of one shuffle. The query decides where it starts, so the same query gets the same rows."""
        places = np.arange(min(count, len(self._order)))
        for line in range(row_count(queries)):
            start = zlib.crc32(_bytes(queries[line : line + 1]))
            yield self._order.take(start % len(self._order) + places, mode="wrap").tolist(), (1 / (1 + places)).tolist()


def _bytes(query: Any) -> bytes:
    return bytes(query.tocsr().sorted_indices().indices.astype(np.int64) if is_sparse(query) else np.asarray(query))
