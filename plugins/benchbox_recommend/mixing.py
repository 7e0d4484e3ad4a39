"""Keywords and meaning together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from benchbox_recommend.neighbours import Ranker, Ranking, Vectors, best, unit_rows

_CANDIDATES = 100


@dataclass
class Hybrid(Ranker):
    """Each index offers its best rows, and all of those are then scored exactly, by both measures."""

    keywords: Any
    meaning: Any
    keyword_index: Any
    meaning_index: Any
    weight: float

    def fit(self, texts: list[str]) -> Self:
        self._terms = unit_rows(_fit_transform(self.keywords, texts))
        self.vectors_ = unit_rows(_fit_transform(self.meaning, texts))
        self.keyword_index.fit(self._terms)
        self.meaning_index.fit(self.vectors_)
        self.chosen_, self.measures_ = self.meaning_index.chosen_, self.meaning_index.measures_
        return self

    def embed(self, texts: list[str]) -> Vectors:
        vectors: Vectors = unit_rows(self.meaning.transform(texts))
        return vectors

    def rankings(self, queries: list[str], count: int) -> Iterator[Ranking]:
        terms, vectors, depth = unit_rows(self.keywords.transform(queries)), self.embed(queries), _depth(count)
        offers = zip(
            self.keyword_index.rankings(terms, depth), self.meaning_index.rankings(vectors, depth), strict=True
        )
        for line, (by_keyword, by_meaning) in enumerate(offers):
            yield self._rescore(by_keyword[0] + by_meaning[0], terms[[line]], vectors[line], count)

    def row_neighbours(self, row: int, count: int) -> Ranking:
        indices = self.keyword_index, self.meaning_index
        offered = [each for index in indices for each in index.row_neighbours(row, _depth(count))[0]]
        return self._rescore(offered, self._terms[[row]], self.vectors_[row], count)

    def _rescore(self, offered: list[int], terms: Any, vector: Vectors, count: int) -> Ranking:
        rows = np.unique(np.array(offered, dtype=np.int64))
        by_keyword = self._terms[rows] @ terms.toarray()[0]
        by_meaning = np.einsum("ij,j->i", self.vectors_[rows], vector)
        return best(self.weight * by_keyword + (1 - self.weight) * by_meaning, count, rows)


def _depth(count: int) -> int:
    return max(count, _CANDIDATES)


def _fit_transform(transformer: Any, texts: list[str]) -> Any:
    if hasattr(transformer, "fit_transform"):
        return transformer.fit_transform(texts, None)
    transformer.fit(texts, None)
    return transformer.transform(texts)
