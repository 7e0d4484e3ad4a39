"""Re-ranking for diversity: maximal marginal relevance, as a product, so that scores stay positive and in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import is_sparse
from benchbox_recommend.ranking import Ranker, Ranking, best, rankings_of, row_ranking_of, unit_rows

_SAME = 1 - 1e-5


@dataclass
class Diverse(Ranker):
    model: Any
    strength: float
    candidates: int

    def fit(self, features: Any) -> Self:
        if isinstance(features, list) and not hasattr(self.model, "embed"):
            raise benchbox.BenchboxError("diverse compares vectors: give it sparse or dense features, or a hybrid.")
        self.model.fit(features)
        self._features = features
        self._vectors = self.model.vectors_ if isinstance(features, list) else unit_rows(features)
        self.chosen_, self.measures_ = getattr(self.model, "chosen_", {}), getattr(self.model, "measures_", {})
        return self

    def rankings(self, queries: Any, count: int) -> Iterator[Ranking]:
        vectors = self.model.embed(queries) if isinstance(queries, list) else unit_rows(queries)
        for line, ranking in enumerate(rankings_of(self.model, queries, self._depth(count))):
            yield self._rerank(ranking, vectors[[line]], count)

    def row_neighbours(self, row: int, count: int) -> Ranking:
        ranking = row_ranking_of(self.model, self._features, row, self._depth(count))
        return self._rerank(ranking, self._vectors[[row]], count)

    def _depth(self, count: int) -> int:
        return int(min(max(count, self.candidates), self._vectors.shape[0]))

    def _rerank(self, ranking: Ranking, query: Any, count: int) -> Ranking:
        """Pick rows one at a time, each penalised for its likeness to those before it.

        Rows beyond the candidates bear the whole penalty, so that a longer list only extends a shorter one.
        """
        rows, relevance = np.array(ranking[0], dtype=np.int64), np.array(ranking[1])
        pool = self._vectors[rows[: self.candidates]]
        likeness = np.ones((len(rows), self.candidates))
        likeness[: self.candidates, : pool.shape[0]] = _cosines(pool, pool)
        # The query is among its own neighbours but is never shown, so resembling it must cost nothing.
        shown = _cosines(pool, query).ravel() < _SAME
        penalties = (np.arange(len(rows)) >= self.candidates).astype(np.float64)
        picks: list[int] = []
        scores = []
        for _ in range(min(count, len(rows))):
            merits = relevance * (1 - self.strength * penalties)
            merits[picks] = -np.inf
            picks.append(pick := int(merits.argmax()))
            scores.append(float(merits[pick]))
            if pick < len(shown) and shown[pick]:
                penalties = np.maximum(penalties, likeness[:, pick])
        order = np.argsort(rows[picks])
        return best(np.array(scores)[order], count, rows[picks][order])


def _cosines(vectors: Any, others: Any) -> NDArray[np.float32]:
    products = vectors @ others.T
    return np.asarray(np.minimum(products.toarray() if is_sparse(products) else products, 1))
