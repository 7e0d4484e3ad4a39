"""Drives anyone's nearest-neighbour model, and turns its answers into clean, repeatable rankings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.features import is_sparse, row_count, take
from benchbox.tasks import PluginError

Ranking = tuple[list[int], list[float]]
"""Rows and their scores, best first. From a model, row -1 is no row."""

_SPARE = 3
"""Asked for beyond the need, so that a tie for the last place seldom takes a second search."""
_DECIMALS = 6
"""Scores that agree this far are tied: the rest is rounding error."""
_BATCH = 256


@dataclass(frozen=True)
class Search:
    model: Any
    features: Any
    """What the model was fitted on."""
    size: int

    def near_row(self, row: int, top_k: int, banned: set[int]) -> Ranking:
        """A model's `row_neighbours` settles its own ties and zeros, so only the banned rows remain to be dropped."""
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
        return list(zip(rows.tolist(), scores.round(_DECIMALS).tolist(), strict=True))


def _overlap(queries: Any, features: Any, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each query has a positive dot product with each of the rows in its line."""
    products = (features[line] @ queries[[query]].T for query, line in enumerate(rows))
    return np.array([(each.toarray() if is_sparse(each) else each).ravel() > 0 for each in products])
