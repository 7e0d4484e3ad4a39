"""Exact cosine similarity: by an index or a scan, and by a full sort as it was published."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from benchbox.features import is_sparse
from benchbox_recommend.ranking import Neighbours, Ranker, Ranking, Vectors, best, unit_rows

_SCORES_AT_ONCE = 1 << 24


class Cosine(Ranker):
    def fit(self, features: Any) -> Self:
        vectors = unit_rows(features)
        self._index = _inverted(vectors) if is_sparse(vectors) else Scan(vectors)
        return self

    def rankings(self, queries: Any, count: int) -> Iterator[Ranking]:
        yield from self._index.search(unit_rows(queries), count)

    def row_neighbours(self, row: int, count: int) -> Ranking:
        ranking: Ranking = self._index.search_row(row, count)
        return ranking


class Scan:
    """Compares a query with every vector, since dense ones have no terms to index."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors

    def search(self, queries: Vectors, count: int) -> Iterator[Ranking]:
        step = max(_SCORES_AT_ONCE // len(self._vectors), 1)
        for start in range(0, len(queries), step):
            yield from (best(scores, count) for scores in queries[start : start + step] @ self._vectors.T)

    def search_row(self, row: int, count: int) -> Ranking:
        return best(self._vectors @ self._vectors[row], count)


def _inverted(vectors: Any) -> Any:
    from benchbox_recommend.inverted_index import InvertedIndex

    return InvertedIndex(vectors, vectors)


class BruteCosine:
    def fit(self, features: Any) -> Self:
        self._features = features
        return self

    def kneighbors(self, queries: Any, n_neighbors: int = 5) -> Neighbours:
        from sklearn.metrics.pairwise import cosine_similarity

        step = max(_SCORES_AT_ONCE // self._features.shape[0], 1)
        distances, rows = [], []
        for start in range(0, queries.shape[0], step):
            for scores in cosine_similarity(queries[start : start + step], self._features):
                rows.append(np.argsort(-scores, kind="stable")[:n_neighbors].copy())
                distances.append(1 - scores[rows[-1]])
        return np.array(distances), np.array(rows)
