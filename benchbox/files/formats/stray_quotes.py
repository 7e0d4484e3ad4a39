"""Rows that a stray quote has swallowed.

A text that starts with a quote, and a later one that ends with one, are valid CSV for a single text of several lines.
"""

from collections import Counter

from benchbox.files.grids import Row


class Swallowing:
    """Tells a swallowed run of rows from a text with line breaks, by comparing its lines with the file's first rows."""

    def __init__(self, sample: list[Row], separator: str) -> None:
        self.separator = separator
        self._seen = {(column, cell) for row in sample[1:] for column, cell in enumerate(row)}

    def is_at(self, row: Row) -> bool:
        """Whether each line of a row has a row's cells, and those inside the quotes suit their columns."""
        lines = [line.split(self.separator) for line in self.separator.join(row).split("\n") if line]
        if len(lines) < 2 or any(len(cells) != len(row) for cells in lines):
            return False
        quoted = next(column for column, cell in enumerate(row) if "\n" in cell)
        before = (self._suit(column, row[column], lines[1:]) for column in range(quoted))
        after = (self._suit(column, row[column], lines[:-1]) for column in range(quoted + 1, len(row)))
        return any(before) or any(after) or (self.separator == "\t" and len(row) > 1 and len(lines) > 3)

    def _suit(self, column: int, own: str, lines: list[Row]) -> bool:
        """Whether cells are the column's usual values, or carry on its numbering."""
        cells = [line[column] for line in lines]
        tally = Counter(filter(str.strip, cells))
        usual = sum(times for cell, times in tally.items() if (column, cell) in self._seen or cell == own)
        is_numbered = own.isdecimal() and len(own) < 20 and cells[0] == str(int(own) + 1)
        return usual >= len(cells) / 2 or is_numbered
