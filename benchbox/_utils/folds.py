"""Sets rows aside, for a run's own splits and for a model's inner ones.

Rows with the same number in `units` stay together. `strata` number the classes that each side should have its share of.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]


def hold_out(units: NDArray[Any], strata: NDArray[Any] | None, share: float, seed: int) -> Mask:
    """Pick a random share of the rows. Every stratum keeps a unit on the other side."""
    position, last_of_stratum = _shuffle(units, strata, seed)
    first = position[~last_of_stratum].min(initial=1)  # Held even if, by its size, it overshoots the share.
    return np.asarray(((position < share) | (position == first)) & ~last_of_stratum)


def fold_numbers(units: NDArray[Any], strata: NDArray[Any] | None, count: int, seed: int) -> NDArray[np.int64]:
    """Give each row one of `count` folds."""
    if strata is not None:
        return (_shuffle(units, strata, seed)[0] * count).astype(np.int64)
    # Groups can be of any size, so each goes to the emptiest fold, the largest first.
    _, unit_of_row, sizes = np.unique(units, return_inverse=True, return_counts=True)
    ties = np.random.default_rng(seed).random(len(sizes))
    folds = np.zeros(len(sizes), np.int64)
    filled = np.zeros(count, np.int64)
    for unit in np.lexsort((ties, -sizes)):
        folds[unit] = filled.argmin()
        filled[folds[unit]] += sizes[unit]
    return folds[unit_of_row]


def cut_by_date(units: NDArray[Any], dates: NDArray[Any], share: float) -> tuple[Mask, Mask]:
    """The earlier rows, and about `share` of later ones. A later copy of an earlier text is on neither side."""
    distinct, counts = np.unique(dates, return_counts=True)
    if len(distinct) < 2:
        return np.ones(len(dates), bool), np.zeros(len(dates), bool)
    from_here_on = np.cumsum(counts[::-1])[::-1]
    late = dates >= distinct[1 + np.abs(from_here_on[1:] - share * len(dates)).argmin()]
    return ~late, late & ~np.isin(units, units[~late])


def _shuffle(units: NDArray[Any], strata: NDArray[Any] | None, seed: int) -> tuple[NDArray[np.float64], Mask]:
    """Each row's place, from 0 to 1, in a shuffle of its stratum's units; and whether its unit is the last there."""
    _, first, unit_of_row, sizes = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
    classes = np.zeros(len(first), dtype=np.int32) if strata is None else strata[first]
    generator = np.random.default_rng(seed)
    order = np.lexsort((generator.random(len(first)), classes))
    classes = classes[order]
    sizes = sizes[order]
    totals = np.bincount(classes, sizes)
    ends = np.cumsum(sizes) - (np.cumsum(totals) - totals)[classes]
    # A random offset for each class rounds its share up as often as down.
    places = (ends - sizes * (1 - generator.random(len(totals))[classes])) / totals[classes]
    rank_of_row = np.argsort(order)[unit_of_row]
    return places[rank_of_row], (ends == totals[classes])[rank_of_row]
