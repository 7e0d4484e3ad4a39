"""Merges classes one pair at a time. A grouping is an array that gives each class its group's number."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

Grouping = NDArray[np.intp]


def groupings(confusion: NDArray[Any], price: float | None = None) -> Iterator[Grouping]:
    """From every class alone down to one group. Each merge mends the most errors for the information it loses.

    With a `price`, each has the most left after paying that many errors for each nat lost over all the rows.
    A high one merges small classes sooner, and so keeps more information in the same number of groups.
    """
    grouping, errors = np.arange(len(confusion)), (confusion + confusion.T).astype(float)
    sizes = confusion.sum(axis=1) + 0.5  # So that merging a class with no rows still has a price.
    yield grouping
    while len(sizes) > 1:
        kept, gone = _best_pair(errors, sizes, price)
        grouping = np.where(grouping == gone, kept, grouping - (grouping > gone))
        sizes, errors = _fold(sizes, kept, gone), _fold(_fold(errors, kept, gone).T, kept, gone)
        yield grouping


def _best_pair(errors: NDArray[Any], sizes: NDArray[Any], price: float | None) -> tuple[int, int]:
    """Among pairs that are never confused, the one that loses least."""
    first, second = np.triu_indices(len(sizes), 1)
    lost = entr(sizes[first]) + entr(sizes[second]) - entr(sizes[first] + sizes[second])
    mended = errors[first, second] + 1e-6
    at = (mended / lost if price is None else mended - price * lost).argmax()
    return int(first[at]), int(second[at])


def _fold(rows: NDArray[Any], kept: int, gone: int) -> NDArray[Any]:
    folded = np.delete(rows, gone, axis=0)
    folded[kept] += rows[gone]
    return folded
