"""Spreadsheet workbooks."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from typing import IO, Any
from xml.etree import ElementTree

import pyarrow as pa

from benchbox._utils.errors import BenchboxError, unknown
from benchbox._utils.wording import listed
from benchbox.data.readers.grids import SAMPLE_ROWS, Row, filled, read_grid
from benchbox.data.readers.options import Options, fold
from benchbox.data.readers.sources import Entry, check_shape, explaining, open_seekable, suffix_of, zipped_files
from benchbox.data.readers.strings import spell

# A cell that holds a value. One that has only a style closes its own tag.
_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>(?!</)""")
_BLOCK_BYTES = 1 << 22


def read_workbook(file: Entry, options: Options) -> Iterator[pa.Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    with explaining(file.name, CalamineError, ElementTree.ParseError), open_seekable(file) as stream:
        oversized = _oversized_sheets(stream, file.name)
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        sheets = {}
        for name in _wanted_sheets(book, file.name, options):
            if name in oversized:
                raise oversized[name]
            sheets[name] = _cells(book, name, merges=suffix_of(file) != ".ods")  # The library cannot list them in it.
    chosen = max(sheets, key=lambda name: _likeness_to_data(sheets[name], options))
    if others := [name for name, rows in sheets.items() if rows and name != chosen]:
        options.notes.append(f"Read sheet {chosen!r} of {file.name}, not {listed(others)}. Choose with sheet=.")
    yield from read_grid(enumerate(sheets[chosen], 1), file.name, options, unit="row")


def _wanted_sheets(book: Any, source: str, options: Options) -> list[str]:
    """The sheet that the user named, else all that are visible."""
    from python_calamine import SheetVisibleEnum

    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    wanted = [name for name in book.sheet_names if fold(name) == fold(options.sheet)] if options.sheet else visible
    if not wanted:
        raise unknown("sheet", options.sheet or "", book.sheet_names)
    hidden = [name for name in book.sheet_names if name not in visible]
    if hidden and not options.sheet:
        options.notes.append(f"Left out the hidden {listed(hidden)} of {source}. To read a hidden sheet, set sheet=.")
    return wanted


def _cells(book: Any, name: str, merges: bool) -> list[Row]:
    """A sheet's rows. A cell merged down a column, as a label often is, counts for each row that it covers."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    if not sheet.start:
        return []
    first_column = sheet.start[1]
    rows = [[] if row.count("") == len(row) else [spell(cell) or "" for cell in row] for row in sheet.iter_rows()]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        column = left - first_column
        if left == right and 0 <= column < sheet.width and top < len(rows) and rows[top]:
            for row in filter(None, rows[top + 1 : bottom + 1]):
                row[column] = rows[top][column]
    return rows


def _likeness_to_data(rows: list[Row], options: Options) -> tuple[bool, int]:
    """Rank a sheet. The data is on the longest one with known column names, not a cover or a summary."""
    return any(options.count_known(row) > 1 for row in rows[:SAMPLE_ROWS]), sum(filled(row) > 0 for row in rows)


def _oversized_sheets(stream: IO[bytes], source: str) -> dict[str, BenchboxError]:
    """The refusal for each sheet of an xlsx file that is past a limit.

    The library allocates every cell up to the farthest one, so this must be known before it is called.
    """
    size = stream.seek(0, io.SEEK_END)
    if not zipfile.is_zipfile(stream):
        return {}
    refusals = {}
    with zipfile.ZipFile(stream) as archive:
        files = {posixpath.basename(name): opener for name, opener in zipped_files(archive, source, size)}
        if not {"workbook.xml", "workbook.xml.rels"} <= files.keys():
            return {}
        links = ElementTree.parse(files["workbook.xml.rels"]()).getroot()
        targets = {link.get("Id"): posixpath.basename(link.get("Target", "")) for link in links}
        for sheet in ElementTree.parse(files["workbook.xml"]()).iterfind(".//{*}sheet"):
            name = sheet.get("name", "")
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            if targets.get(link) in files:
                try:
                    _check_extent(files[targets[link]](), f"Sheet {name!r} of {source}")
                except BenchboxError as refusal:
                    refusals[name] = refusal
    return refusals


def _check_extent(xml: IO[bytes], sheet: str) -> None:
    values = 0
    last_row = 0
    letters = {b"A"}
    unfinished = b""
    while block := xml.read(_BLOCK_BYTES):
        finished, _, rest = (unfinished + block).rpartition(b"<")
        unfinished = b"<" + rest[:1_000]
        cells = _CELL.findall(finished)
        values += len(cells)
        last_row = max([last_row, *(int(row) for _, row in cells)])
        letters.update(column for column, _ in cells)
    last_column = max(letters, key=lambda column: (len(column), column))
    columns = reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, last_column, 0)
    remedy = (
        f"It reaches row {last_row} and column {last_column.decode()}. "
        "Delete the stray cells, or choose another sheet with sheet=."
    )
    check_shape(sheet, rows=last_row, columns=columns, values=values, remedy=remedy)
