"""Parquet files and spreadsheet workbooks."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchbox.errors import unknown
from benchbox.files.grids import SAMPLE_ROWS, Row, filled, read_grid, unique_names
from benchbox.files.opening import explaining, open_bytes
from benchbox.files.options import Options, fold
from benchbox.files.strings import BATCH_ROWS, from_arrow, spell
from benchbox.wording import listed


def read_parquet(path: Path, _options: Options) -> Iterator[pa.Table]:
    from pyarrow.parquet import ParquetFile

    with explaining(path, pa.ArrowException), open_bytes(path) as stream:
        for batch in ParquetFile(stream).iter_batches(BATCH_ROWS):
            table = pa.table(batch).flatten()
            yield pa.table([from_arrow(column) for column in table.columns], unique_names(table.column_names))


def read_workbook(path: Path, options: Options) -> Iterator[pa.Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    with explaining(path, CalamineError), open_bytes(path) as stream:
        book = CalamineWorkbook.from_filelike(stream)
        merges = path.suffix.lower() != ".ods"  # The library cannot list them in that format.
        sheets = {name: _cells(book, name, merges) for name in _wanted_sheets(book.sheet_names, options)}
    chosen = max(sheets, key=lambda name: _promise(sheets[name], options))
    if others := [name for name, rows in sheets.items() if rows and name != chosen]:
        options.notes.append(f"Read sheet {chosen!r} of {path.name}, not {listed(others)}. Choose with sheet=.")
    yield from read_grid(iter(sheets[chosen]), path.name, options)


def _cells(book: Any, name: str, merges: bool) -> list[Row]:
    """A sheet's rows. A cell merged down a column, as a label often is, counts for each row that it covers."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    rows = [[spell(cell) or "" for cell in row] for row in sheet.to_python()]
    first_row, first_column = sheet.start or (0, 0)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        if left == right and top >= first_row and rows and 0 <= (column := left - first_column) < len(rows[0]):
            for above, row in pairwise(rows[top - first_row : bottom - first_row + 1]):
                row[column] = above[column]
    return rows


def _wanted_sheets(names: list[str], options: Options) -> list[str]:
    wanted = [name for name in names if options.sheet is None or fold(name) == fold(options.sheet)]
    if not wanted:
        raise unknown("sheet", options.sheet or "", names)
    return wanted


def _promise(rows: list[Row], options: Options) -> tuple[bool, int]:
    """The data is on the longest sheet with known column names, rather than a cover or a summary."""
    return any(options.count_known(row) > 1 for row in rows[:SAMPLE_ROWS]), sum(filled(row) > 0 for row in rows)
