"""Says what each side column holds, and warns of one that nearly gives the label away by itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.folds import Rows
from benchbox._utils.numbers import reads_both_ways
from benchbox._utils.wording import counted, listed
from benchbox.data.side_columns import Column
from benchbox.data.table import Cell, Table
from benchbox.pipeline.evaluator import Target

_FEWEST_ROWS = 20
# Cutting a quantity into classes loses some of what a column explains, so the same closeness is a lower share.
_TELLING_SHARE_OF_CLASSES = 0.6
_TELLING_SHARE_OF_QUANTITIES = 0.8


def describe_columns(table: Table, train: Rows) -> list[str]:
    """Say how the training rows' side columns are read."""
    kinds = [f"{listed([name])} ({_kind(cells)})" for name, cells in table.cells(train).items()]
    return [f"Side columns: {', '.join(kinds)}."] if kinds else []


def _kind(cells: list[Cell]) -> str:
    column = Column.learnt_from(cells)
    if not column.knots:
        count = len(column.categories)
        return f"{count:,} categories" if count > 1 else "fewer than two of its values repeat"
    remarks = ["numbers"]
    if unclear := next(
        (cell for cell in dict.fromkeys(cells) if isinstance(cell, str) and reads_both_ways(cell)), None
    ):
        remarks.append(f"taking {unclear} as {column.numbers([unclear])[0]:g}")
    if missing := int(np.isnan(column.numbers(cells)).sum()):
        remarks.append(f"with none in {counted(missing, 'training row')}")
    return ", ".join(remarks)


def giveaways(table: Table, target: Target, train: Rows) -> Iterator[str]:
    """Warn of each side column that explains most of the training rows' labels."""
    for name, cells in table.cells(train).items():
        outcomes, telling_share = _outcomes(target.subset(train))
        copies = table.ids("near_copies")[train]
        share = max(_explained(outcomes, groups, copies) for groups in _groupings(cells))
        if share >= telling_share:
            yield (
                f"Warning: the column {listed([name])} nearly gives the label away. Alone, it explains {share:.0%} of "
                "how the training rows' labels vary. Unless it is known before the label, take it out of columns=."
            )


def _outcomes(target: Target) -> tuple[Any, float]:
    """Give a sparse line of numbers for each row's label, and the share of their variance that is telling."""
    from scipy.sparse import csr_array
    from scipy.stats import rankdata

    encoded, rows = target.encoded, len(target.strata)
    if encoded.ndim > 1:
        return csr_array(encoded.reshape(rows, -1)).astype(float), _TELLING_SHARE_OF_CLASSES
    if encoded.dtype.kind == "f":  # By rank, so that a few outliers do not decide.
        return csr_array(rankdata(encoded)[:, None] / rows), _TELLING_SHARE_OF_QUANTITIES
    return csr_array((np.ones(rows), (np.arange(rows), target.strata))), _TELLING_SHARE_OF_CLASSES


def _groupings(cells: list[Cell]) -> Iterator[NDArray[np.int64]]:
    """Number the rows by their value and, in a column of numbers, by its band. A value of -1 tells nothing."""
    column = Column.learnt_from(cells)
    codes, numbers = column.codes(cells), column.numbers(cells)
    is_number = ~np.isnan(numbers)
    if not is_number.any():
        yield codes
        return
    bands = np.quantile(numbers[is_number], np.linspace(0, 1, 1 + round(is_number.sum() ** 0.5)))
    for edges in np.unique(numbers[is_number]), bands:
        yield np.where(is_number, len(column.categories) + np.searchsorted(edges, numbers), codes)


def _explained(outcomes: Any, groups: NDArray[np.int64], copies: NDArray[np.int32]) -> float:
    """Give the share of variance that goes when each row's outcome is guessed from the other rows of its group.

    No row vouches for itself or its copies, so an id explains nothing. Nor does always guessing a very common class.
    """
    from scipy.sparse import csr_array

    rows = np.unique(np.column_stack([groups, copies]), axis=0, return_index=True)[1]
    outcomes, groups = outcomes[rows], groups[rows] + 1
    squares, mean = outcomes.multiply(outcomes).sum(axis=1), outcomes.mean(axis=0)
    from_mean = squares - 2 * (outcomes @ mean) + mean @ mean
    if len(rows) < _FEWEST_ROWS or from_mean.sum() < 1e-9:
        return 0
    sizes = np.bincount(groups)
    sums = csr_array((np.ones(len(rows)), (groups, np.arange(len(rows))))) @ outcomes
    within = np.bincount(groups, squares) - sums.multiply(sums).sum(axis=1) / sizes.clip(1)
    left_out = within * (sizes / (sizes - 1).clip(1)) ** 2
    has_others = (sizes > 1) & (np.arange(len(sizes)) > 0)
    return float(1 - np.where(has_others, left_out, np.bincount(groups, from_mean)).sum() / from_mean.sum())
