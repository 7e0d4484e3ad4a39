"""Reads a dataset's label cells, such as `grain|wheat`, as sets of labels."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from benchbox.tasks import UNLABELLED, Labels

SEPARATOR = "|"
_LEAST_SHARE = 0.01
"""With fewer of the rows than this, several labels in a cell are more likely to be slips."""


@dataclass(frozen=True)
class LabelSets:
    """The labels of each row. Arrays with a line for each distinct cell have a last line for the blank one."""

    labels: Labels

    @cached_property
    def cells(self) -> list[set[str]]:
        """The labels in each distinct cell. If the reader found no lists, any comma or semicolon separates them."""
        separator = r"\|" if any(SEPARATOR in cell for cell in self.labels.counts) else "[,;]"
        return [set(map(str.strip, re.split(separator, cell))) - {""} for cell in self.labels.counts]

    @cached_property
    def counts(self) -> dict[str, int]:
        """Each label, in sorted order, with its number of rows."""
        counts: Counter[str] = Counter()
        for cell, rows in zip(self.cells, self.labels.counts.values(), strict=True):
            counts.update(dict.fromkeys(cell, rows))
        are_numbers = all(name.isdecimal() for name in counts)
        return {name: counts[name] for name in sorted(counts, key=lambda name: (are_numbers and int(name), name))}

    @property
    def rows_with_several(self) -> int:
        return sum(rows for cell, rows in zip(self.cells, self.labels.counts.values(), strict=True) if len(cell) > 1)

    @property
    def rows_with_none(self) -> int:
        return int(((self.labels.codes == UNLABELLED) & ~self._withheld).sum())

    @property
    def are_combined_freely(self) -> bool:
        """Whether enough rows join labels that are also used apart. In a path such as `sport|golf`, golf is not."""
        if not any(SEPARATOR in cell for cell in self.labels.counts):
            return False
        uses = Counter(name for cell in self.cells for name in cell)
        paths = [list(map(str.strip, cell.split(SEPARATOR))) for cell in self.labels.counts]
        later = {name for path in paths for name in path[1:]}
        # A tree may repeat a leaf, such as `other`, but never has a root as a leaf.
        if later.isdisjoint(path[0] for path in paths) and sum(uses[name] == 1 for name in later) > len(later) / 2:
            return False
        sizes = zip(self.cells, self.labels.counts.values(), strict=True)
        combined = sum(rows for cell, rows in sizes if len(cell) > 1 and all(uses[name] > 1 for name in cell))
        return combined >= max(2, _LEAST_SHARE * sum(self.labels.counts.values()))

    def indicators(self) -> NDArray[np.bool_]:
        """Give a line for each row, and a column for each of `counts`."""
        marks = np.zeros((len(self.cells) + 1, len(self.counts)), bool)
        for line, cell in zip(marks, self.cells, strict=False):
            line[[self._columns[name] for name in cell]] = True
        return marks[self.labels.codes]

    def strata(self) -> NDArray[np.int32]:
        """Number each row by its rarest label, which a split could most easily leave on one side."""
        none = len(self.counts)
        rarest = (min(cell, key=lambda name: (self.counts[name], name), default="") for cell in self.cells)
        strata = np.array([*(self._columns.get(name, none) for name in rarest), none], np.int32)
        return np.where(self._withheld, UNLABELLED, strata[self.labels.codes]).astype(np.int32)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.counts)}

    @property
    def _withheld(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.labels.codes), bool) if self.labels.withheld is None else self.labels.withheld
