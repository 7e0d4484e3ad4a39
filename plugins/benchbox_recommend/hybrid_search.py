"""Recommends by keywords and meaning together, with embeddings adapted to the corpus."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from benchbox.features import fit_transform
from benchbox_recommend.ranking import Ranker, Ranking, Vectors, best, unit_rows

_CANDIDATES = 100
_FEEDBACK_ROWS = 30


@dataclass(frozen=True)
class Emphasis:
    """Removes what all the vectors share, and stretches the directions in which they differ most."""

    mean: Vectors
    projection: Vectors

    @classmethod
    def of(cls, vectors: Vectors, power: float) -> "Emphasis":
        """Each principal axis is scaled by its variance to this power."""
        mean = vectors.mean(axis=0, dtype=np.float64)
        variances, axes = np.linalg.eigh(vectors.T @ vectors / len(vectors) - np.outer(mean, mean))
        return cls(mean.astype(np.float32), (axes * variances.clip(min=0) ** power).astype(np.float32))

    def __call__(self, vectors: Vectors) -> Vectors:
        projected = vectors @ self.projection
        projected -= self.mean @ self.projection
        projected[~vectors.any(axis=1)] = 0  # An empty text must go on resembling nothing.
        return np.asarray(unit_rows(projected))


@dataclass
class Hybrid(Ranker):
    """Each index offers its best rows, and all of those are then scored by both measures."""

    keywords: Any
    meaning: Any
    keyword_index: Any
    meaning_index: Any
    weight: float
    emphasis: float
    feedback: float

    def fit(self, texts: list[str]) -> Self:
        self._terms = unit_rows(fit_transform(self.keywords, texts))
        vectors = unit_rows(fit_transform(self.meaning, texts))
        self._emphasise = Emphasis.of(vectors, self.emphasis) if self.emphasis else unit_rows
        self.vectors_: Vectors = self._emphasise(vectors)
        self.keyword_index.fit(self._terms)
        self.meaning_index.fit(self.vectors_)
        self.chosen_, self.measures_ = self.meaning_index.chosen_, self.meaning_index.measures_
        return self

    def embed(self, texts: list[str]) -> Vectors:
        vectors: Vectors = self._emphasise(unit_rows(self.meaning.transform(texts)))
        return vectors

    def rankings(self, queries: list[str], count: int) -> Iterator[Ranking]:
        terms = unit_rows(self.keywords.transform(queries))
        for line, vector in enumerate(self.embed(queries)):
            yield self._search(terms[line : line + 1], vector, count)

    def row_neighbours(self, row: int, count: int) -> Ranking:
        return self._search(self._terms[row : row + 1], self.vectors_[row], count)

    def _search(self, terms: Any, vector: Vectors, count: int) -> Ranking:
        depth = max(count, _CANDIDATES)
        by_keyword, _ = next(self.keyword_index.rankings(terms, depth))
        by_meaning, _ = next(self.meaning_index.rankings(vector[None], depth))
        if by_meaning:
            vector = (1 - self.feedback) * vector + self.feedback * self.vectors_[by_meaning[:_FEEDBACK_ROWS]].mean(0)
        rows = np.unique(np.array(by_keyword + by_meaning, dtype=np.int64))
        keyword_scores = self._terms[rows] @ terms.toarray()[0]
        meaning_scores = np.einsum("ij,j->i", self.vectors_[rows], vector)
        return best(self.weight * keyword_scores + (1 - self.weight) * meaning_scores, count, rows)
