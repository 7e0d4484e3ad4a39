"""The published method: compare the query with every row, and sort them all."""

from typing import Any, Self

import numpy as np
from sklearn.metrics.pairwise import cosine_similarity

from benchbox_recommend.neighbours import Neighbours

_SCORES_AT_ONCE = 1 << 24


class BruteCosine:
    def fit(self, features: Any) -> Self:
        self._features = features
        return self

    def kneighbors(self, queries: Any, n_neighbors: int = 5) -> Neighbours:
        step = max(_SCORES_AT_ONCE // self._features.shape[0], 1)
        distances, rows = [], []
        for start in range(0, queries.shape[0], step):
            for scores in cosine_similarity(queries[start : start + step], self._features):
                rows.append(np.argsort(-scores, kind="stable")[:n_neighbors].copy())
                distances.append(1 - scores[rows[-1]])
        return np.array(distances), np.array(rows)
