"""Answers queries: drives anyone's nearest-neighbour model, and turns its answers into clean, repeatable hits."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox import BenchboxError
from benchbox.features import by_row, is_sparse, row_count, take
from benchbox.tasks import Pipeline, PluginError, Table
from benchbox_recommend.ranking import DECIMALS, Ranking
from benchbox_recommend.serving.catalogue import Catalogue
from benchbox_recommend.serving.explaining import Explainer, explainer

_SPARE = 3
"""Asked for beyond the need, so that a tie for the last place seldom takes a second search."""
_BATCH = 256


@dataclass(frozen=True)
class NeighbourSearch:
    """Asks a fitted model for neighbours, and makes its answers complete and repeatable."""

    model: Any
    features: Any
    """What the model was fitted on."""
    size: int

    def near_row(self, row: int, top_k: int, banned: set[int]) -> Ranking:
        """Rank the rows nearest to one of the model's own.

        A model's `row_neighbours` settles its own ties and zeros, so only the banned rows remain to be dropped.
        """
        if not hasattr(self.model, "row_neighbours"):
            return self.near(take(self.features, [row]), top_k, banned)
        rows, scores = map(list, self.model.row_neighbours(row, min(top_k + len(banned), self.size)))
        for unwanted in banned.intersection(rows):
            place = rows.index(unwanted)
            del rows[place], scores[place]
        return rows[:top_k], scores[:top_k]

    def near(self, query: Any, top_k: int, banned: set[int]) -> Ranking:
        count = min(top_k + len(banned) + _SPARE, self.size)
        while (ranking := self._ranking(self._ask(query, count)[0], count, top_k, banned)) is None:
            count = min(count * 4, self.size)
        return ranking

    def near_rows(self, rows: Sequence[int], top_k: int, copies: Callable[[int], set[int]]) -> Iterator[Ranking]:
        """As `near_row` for each. Models without a faster method of their own gain from being asked in batches."""
        if hasattr(self.model, "row_neighbours") and not isinstance(self.features, np.ndarray):
            yield from (self.near_row(row, top_k, copies(row)) for row in rows)
            return
        count = min(top_k + 1 + _SPARE, self.size)
        for start in range(0, len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            for row, answer in zip(batch, self._ask(take(self.features, batch), count), strict=True):
                ranking = self._ranking(answer, count, top_k, copies(row))
                yield self.near_row(row, top_k, copies(row)) if ranking is None else ranking

    def _ranking(self, answer: Ranking, asked: int, top_k: int, banned: set[int]) -> Ranking | None:
        """The best rows, the lower first in a tie; or None if a longer answer might change them."""
        rows, scores = answer
        pairs = zip(rows, scores, strict=True)
        best = sorted((-score, row) for row, score in pairs if score > 0 and row >= 0 and row not in banned)[:top_k]
        exhausted = len(rows) < asked or asked == self.size or not scores[-1] > 0
        if exhausted or (len(best) == top_k and -best[-1][0] > scores[-1]):
            return [row for _, row in best], [-score for score, _ in best]
        return None

    def _ask(self, queries: Any, count: int) -> list[Ranking]:
        distances, rows = map(np.asarray, self.model.kneighbors(queries, n_neighbors=count))
        lines = row_count(queries)
        if rows.ndim != 2 or len(rows) != lines or distances.shape != rows.shape or (rows >= self.size).any():
            raise PluginError(
                f"{type(self.model).__name__}.kneighbors should return distances and row numbers below {self.size:,}, "
                f"each of shape {(lines, count)}, but returned shapes {distances.shape} and {rows.shape}."
            )
        if rows.dtype.kind not in "iu" and rows.size:
            raise PluginError(
                f"{type(self.model).__name__}.kneighbors should return distances, then whole row numbers."
            )
        scores = 1 - distances.astype(np.float64)
        if getattr(self.model, "effective_metric_", "cosine") != "cosine":
            # Such distances have no upper limit, and none that means "nothing in common".
            scores, rows = 1 / (1 + distances), np.where(_overlap(queries, self.features, rows), rows, -1)
        return list(zip(rows.tolist(), scores.round(DECIMALS).tolist(), strict=True))


def _overlap(queries: Any, features: Any, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each query has a positive dot product with each of the rows in its line."""
    products = (features[line] @ queries[[query]].T for query, line in enumerate(rows))
    return np.array([(each.toarray() if is_sparse(each) else each).ravel() > 0 for each in products])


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
    search: NeighbourSearch
    explainer: Explainer
    featurise: Callable[[str], Any]

    @classmethod
    def of(cls, table: Table, pipeline: Pipeline, features: Any) -> "Recommender":
        """From a pipeline whose model has been fitted on these features of the table's texts."""
        catalogue = Catalogue.of(table.arrow)
        return cls(
            catalogue,
            NeighbourSearch(pipeline.model, features, len(table)),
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
