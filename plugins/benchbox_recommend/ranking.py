"""What the recommenders have in common, and the random one that any other should beat."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from benchbox.features import is_sparse, row_count

Ranking = tuple[list[int], list[float]]
"""Rows and their scores, best first. From a model, row -1 is no row."""
Neighbours = tuple[NDArray[np.float64], NDArray[np.int64]]
"""Distances and rows, as scikit-learn gives them, with a line for each query."""
Vectors = NDArray[np.float32]
DECIMALS = 6
"""Scores that agree this far are tied: the rest is rounding error."""


class Ranker:
    """Gives scikit-learn's `kneighbors` to a model that ranks one query after another."""

    def rankings(self, queries: Any, count: int) -> Iterator[Ranking]:
        raise NotImplementedError

    def kneighbors(self, queries: Any, n_neighbors: int = 5) -> Neighbours:
        """Return distances and rows.

        Where too few rows resemble a query, its line is filled with row -1 at distance 1.
        """
        shape = row_count(queries), n_neighbors
        distances, indices = np.ones(shape), np.full(shape, -1)
        for line, (rows, scores) in enumerate(self.rankings(queries, n_neighbors)):
            indices[line, : len(rows)] = rows
            distances[line, : len(rows)] -= scores
        return distances, indices


def rankings_of(model: Any, queries: Any, count: int) -> Iterator[Ranking]:
    """The inverse of `Ranker.kneighbors`, for a nested model, which may be anyone's."""
    for distances, rows in zip(*model.kneighbors(queries, n_neighbors=count), strict=True):
        found = (rows >= 0) & (distances < 1)
        yield rows[found].tolist(), (1 - distances[found]).tolist()


def row_ranking_of(model: Any, features: Any, row: int, count: int) -> Ranking:
    """A nested model's neighbours for one of its own rows, by the faster way if it has one."""
    if not hasattr(model, "row_neighbours"):
        return next(rankings_of(model, features[row : row + 1], count))
    rows, scores = model.row_neighbours(row, count)
    return rows, scores


def best(scores: NDArray[Any], count: int, rows: NDArray[Any] | None = None) -> Ranking:
    """The highest positive scores. A tie goes to the one that comes first."""
    lowest = np.partition(scores, -count)[-count] if count < len(scores) else 0
    contenders = np.flatnonzero(scores > max(lowest - 2 * 10**-DECIMALS, 0))
    rounded = scores[contenders].astype(np.float64).round(DECIMALS)
    order = np.argsort(-rounded, kind="stable")[: min(count, np.count_nonzero(rounded))]
    return (contenders if rows is None else rows[contenders])[order].tolist(), rounded[order].tolist()


def unit_rows(features: Any) -> Any:
    """Rows of length one, or zero, as float32. Dense rows that are so already are not copied."""
    if is_sparse(features):
        matrix = canonical(features)
        norms = np.sqrt(np.asarray(matrix.multiply(matrix).sum(axis=1, dtype=np.float64)).ravel())
        matrix.data /= np.repeat(np.where(norms, norms, 1), np.diff(matrix.indptr))
        return matrix
    vectors = np.ascontiguousarray(features, dtype=np.float32)
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    norms[(norms == 0) | (np.abs(norms - 1) < 5e-7)] = 1
    return vectors if (norms == 1).all() else vectors / norms[:, None]


def canonical(features: Any) -> Any:
    """A float32 CSR copy, with sorted columns and no repeated or zero entry."""
    matrix = features.tocsr().astype(np.float32)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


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
