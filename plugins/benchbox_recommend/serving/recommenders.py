"""The object that answers queries."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from benchbox import BenchboxError
from benchbox.features import by_row, is_sparse, row_count, take
from benchbox.tasks import Pipeline, Table
from benchbox_recommend.serving.catalogue import Catalogue
from benchbox_recommend.serving.explaining import Explainer, explainer
from benchbox_recommend.serving.search import Ranking, Search


@dataclass(slots=True)
class Hit:
    """A recommended article."""

    row: int
    """Its position in the dataset."""
    title: str
    score: float
    shared_terms: tuple[str, ...]
    """What it has in common with the query, the weightiest first."""


@dataclass(frozen=True, repr=False)
class Recommender:
    """Finds similar articles. Threads may share it.

    Every method gives at most `top_k` hits, best first, with the lower row first in a tie. It leaves out the query,
    any article with the same headline or text, and any that scores zero.
    """

    catalogue: Catalogue
    search: Search
    explainer: Explainer
    featurise: Callable[[str], Any]

    @classmethod
    def of(cls, table: Table, pipeline: Pipeline, features: Any) -> "Recommender":
        """From a pipeline whose model has been fitted on these features of the table's texts."""
        catalogue = Catalogue.of(table.arrow)
        return cls(
            catalogue,
            Search(pipeline.model, features, len(table)),
            explainer(pipeline.transformer.built, features, catalogue.texts),
            _QueryFeaturiser(replace(pipeline, model=None)),
        )

    def __len__(self) -> int:
        return len(self.catalogue)

    def __repr__(self) -> str:
        return f"<Recommender of {len(self):,} articles>"

    def recommend(self, headline: str, top_k: int = 5) -> list[Hit]:
        """Articles like the one with this headline. Raises `UnknownHeadline` if there is none."""
        row = self.catalogue.find(headline)
        ranking = self.search.near_row(row, _checked(top_k), self.catalogue.copies(row))
        return self._hits(ranking, self.explainer.of_row(row))

    def recommend_many(self, headlines: Iterable[str], top_k: int = 5) -> list[list[Hit]]:
        """As `recommend`, for each headline."""
        return self.recommend_rows(self._find_all(headlines), top_k)

    def recommend_rows(self, rows: list[int], top_k: int = 5) -> list[list[Hit]]:
        """As `recommend_many`, by position in the dataset."""
        if wrong := [row for row in rows if not 0 <= row < len(self)]:
            raise BenchboxError(f"There is no row {wrong[0]}: the rows are 0 to {len(self) - 1}.")
        rankings = self.search.near_rows(rows, _checked(top_k), self.catalogue.copies)
        return [self._hits(ranking, self.explainer.of_row(row)) for row, ranking in zip(rows, rankings, strict=True)]

    def recommend_text(self, text: str, top_k: int = 5) -> list[Hit]:
        """Articles like any text."""
        query = self.featurise(text)
        ranking = self.search.near(query, _checked(top_k), self.catalogue.copies_of_text(text))
        return self._hits(ranking, self.explainer.of_query(text, query))

    def recommend_history(self, headlines: Iterable[str], top_k: int = 5) -> list[Hit]:
        """Articles like all that a reader has read, taken together."""
        rows = sorted(set(self._find_all(headlines)))
        if not rows:
            raise BenchboxError("A reading history needs at least one headline.")
        query = _as_one(take(self.search.features, rows))
        terms = self.explainer.of_query(" ".join(self.catalogue.texts[row].as_py() for row in rows), query)
        read = {copy for row in rows for copy in self.catalogue.copies(row)}
        return self._hits(self.search.near(query, _checked(top_k), read), terms)

    def _find_all(self, headlines: Iterable[str]) -> list[int]:
        return [self.catalogue.find(each) for each in ([headlines] if isinstance(headlines, str) else headlines)]

    def _hits(self, ranking: Ranking, terms: Any) -> list[Hit]:
        rows, scores = ranking
        return list(map(Hit, rows, self.catalogue.titles.take(rows), scores, self.explainer.shared(terms, rows)))


class _QueryFeaturiser:
    """Turns free text into a query. Once stored, its pipeline stays pickled until needed: its imports are slow."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._pickled = pipeline, b""

    def __call__(self, text: str) -> Any:
        return by_row(self._pipeline.features([text]))

    def __getstate__(self) -> dict[str, Any]:
        import cloudpickle

        return {"_pickled": cloudpickle.dumps(self._pipeline)}

    @cached_property
    def _pipeline(self) -> Any:
        return pickle.loads(self._pickled)


def _checked(top_k: int) -> int:
    if not hasattr(top_k, "__index__") or top_k < 1:
        raise BenchboxError(f"top_k should be a whole number from 1 up, not {top_k!r}.")
    return int(top_k)


def _as_one(features: Any) -> Any:
    """Several rows as one query: their mean, or if they are texts, all of them in turn."""
    if is_sparse(features):
        return type(features)(np.full((1, row_count(features)), 1 / row_count(features))) @ features
    return [" ".join(features)] if isinstance(features[0], str) else np.mean(features, axis=0, keepdims=True)
