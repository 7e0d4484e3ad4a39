"""The columns beside the text: which of a dataset's they are, and what a column's training rows say that it holds."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.errors import BenchboxError, unknown
from benchbox._utils.numbers import decimal_mark, is_placeholder, read_number
from benchbox._utils.wording import listed
from benchbox.data.readers.options import fold
from benchbox.data.table import Cell, folded

_NUMERIC_SHARE = 0.9
_KNOTS = 9


def located(asked: Sequence[str], present: Sequence[str]) -> dict[str, str]:
    """Map each side column's name to its column in a dataset's frame, in the order of the names.

    A reader keeps a column whose name has another meaning, such as `title`, as `title.original`.
    """
    by_folded = {fold(name): name for name in present}
    found = {}
    for name in asked:
        column = by_folded.get(fold(f"{name}.original")) or (name if name in present else by_folded.get(fold(name)))
        if column is None:
            raise unknown("side column", name, [each for each in present if each not in ("text", "label", "split")])
        if column in ("text", "label", "split"):
            raise BenchboxError(own_role(name, column))
        found[column.removesuffix(".original")] = column
    return dict(sorted(found.items()))


def own_role(name: str, role: str) -> str:
    """Word the refusal of a side column that already has a role."""
    return f"The column {listed([name])} is the {role}, so it cannot be a side column too. Take it out of columns=."


@dataclass(frozen=True)
class Column:
    """What the training rows hold in one side column."""

    categories: list[str]
    """The values other than numbers that occur twice or more, commonest first. A blank is one of them."""
    knots: list[float]
    """Quantiles of its numbers, from the least to the greatest. Empty if it does not hold numbers."""
    decimal: str
    """The decimal mark, which settles a cell such as `1,234`."""

    @classmethod
    def learnt_from(cls, cells: Sequence[Cell]) -> Self:
        counts = Counter(cells)
        decimal = decimal_mark(cell for cell in counts if isinstance(cell, str))
        numbers = {cell: number for cell in counts if (number := _number(cell, decimal)) is not None}
        filled = sum(count for cell, count in counts.items() if not _is_missing(_category(cell)))
        if sum(counts[cell] for cell in numbers) < _NUMERIC_SHARE * filled:
            numbers = {}
        others: Counter[str] = Counter()
        for cell in counts.keys() - numbers.keys():
            others[_category(cell)] += counts[cell]
        repeated = sorted((name for name in others if others[name] > 1), key=lambda name: (-others[name], name))
        return cls(repeated, _knots([numbers[cell] for cell in cells if cell in numbers]), decimal)

    def numbers(self, cells: Sequence[Cell]) -> NDArray[np.float64]:
        """Read each cell as a number, with NaN for one that is not, or for all if the column holds categories."""
        read = {cell: _number(cell, self.decimal) if self.knots else None for cell in set(cells)}
        return np.array([read[cell] for cell in cells], np.float64)

    def codes(self, cells: Sequence[Cell]) -> NDArray[np.int64]:
        """Give each cell's position in `categories`, or -1."""
        positions = {name: position for position, name in enumerate(self.categories)}
        found = {cell: positions.get(_category(cell), -1) for cell in set(cells)}
        return np.array([found[cell] for cell in cells], np.int64)


def spelt(cell: Cell) -> str:
    """Spell a cell as a file would."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else "" if cell is None else str(cell)


def _category(cell: Cell) -> str:
    return folded(unicodedata.normalize("NFKC", spelt(cell)))


def _is_missing(category: str) -> bool:
    return category in ("", "unknown") or is_placeholder(category)


def _number(cell: Cell, decimal: str) -> float | None:
    number = read_number(cell, decimal) if isinstance(cell, str) else cell
    return number if number is not None and math.isfinite(number) else None


def _knots(numbers: list[float]) -> list[float]:
    """Take each distinct number if they are few. Otherwise a common one, such as 0, must not take all the knots."""
    distinct = np.unique(numbers)
    if len(distinct) <= _KNOTS:
        return list(distinct.tolist())
    middle = np.unique(np.quantile(numbers, np.linspace(0, 1, _KNOTS), method="nearest"))
    spread = np.quantile(distinct, np.linspace(0, 1, _KNOTS - len(middle) + 2), method="nearest")
    return list(np.union1d(middle, spread).tolist())
