"""Rows that a stray quote has swallowed.

A text that starts with a quote, and a later one that ends with one, are valid CSV for a single text of several lines.
"""

from benchbox.files.grids import Row


class Swallowing:
    """Tells a swallowed run of rows from a text with line breaks, by comparing its lines with the file's first rows."""

    def __init__(self, sample: list[Row], separator: str) -> None:
        self.separator = separator
        self._seen = {(column, cell) for row in sample[1:] for column, cell in enumerate(row)}

    def is_at(self, row: Row) -> bool:
        """Whether most lines of a row look like rows, in that the cells beside the text suit their columns.

        A text may hold the separator, so the columns before it are counted from the left, and the rest from the right.
        """
        lines = [line.split(self.separator) for line in self.separator.join(row).split("\n") if line]
        if len(lines) < 2:
            return False
        if self.separator == "\t" and len(row) > 1 and len(lines) > 3 and all(len(line) == len(row) for line in lines):
            return True
        # Where lines have other numbers of cells, one that suits may be a coincidence.
        fewest = 1 if all(len(row) in (len(line), _unspaced_cells(line)) for line in lines) else 2
        quoted = next(column for column, cell in enumerate(row) if "\n" in cell)
        before = [(column, column, lines[1:]) for column in range(quoted)]
        after = [(column, column - len(row), lines[:-1]) for column in range(quoted + 1, len(row))]
        return any(
            self._suiting(column, row[column], [line[place] for line in inside if len(line) >= len(row)])
            >= max(fewest, len(inside) / 2)
            for column, place, inside in before + after
        )

    def _suiting(self, column: int, own: str, cells: list[str]) -> int:
        """How many cells are among the column's usual values, or carry on its numbering."""
        if own.isdecimal() and len(own) < 20 and cells[:1] == [str(int(own) + 1)]:
            return sum(map(str.isdecimal, cells))
        return sum((column, cell) in self._seen or cell == own for cell in cells if cell.strip())


def _unspaced_cells(line: Row) -> int:
    """How many cells a line has, if a separator with a space after it is punctuation."""
    return 1 + sum(not cell.startswith(" ") for cell in line[1:])
