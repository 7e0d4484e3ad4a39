"""Reads CSV and other delimited tables: with Arrow where they are regular, and never past a stray quote.

A text that starts with a quote, and a later one that ends with one, are valid CSV for a single text of several lines.
"""

from __future__ import annotations

import codecs
import csv
import mmap
import re
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchbox._utils.errors import BenchboxError
from benchbox.data.readers.grids import SAMPLE_ROWS, Row, cleaned, filled, find_heading, read_grid
from benchbox.data.readers.options import Options
from benchbox.data.readers.sources import MAX_COLUMNS, MAX_TEXT_BYTES, TextFile, format_of, is_on_disk, open_bytes
from benchbox.data.readers.strings import STRING, count, empty_rows

_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_NO_SEPARATOR = "\udffe"  # No decoded text holds it, so each row is one cell.
_QUOTED_ROW = re.compile(r'"[^"\n]*"(\t"[^"\n]*")+\n')
_LITERAL_QUOTES = "If quotes are ordinary characters in this file, set quotes=false."
_QUOTE = ord('"')
_STEP_BYTES = 1 << 18  # Small enough for the comparison's result to stay in the processor's cache.

csv.field_size_limit(MAX_TEXT_BYTES + 1)  # The default would refuse a long article.


class _QuoteError(BenchboxError):
    """The file's quotes are not those of CSV."""


@dataclass(frozen=True)
class Dialect:
    separator: str
    is_spaced: bool = False
    has_quoting: bool = True

    def reader(self, lines: Any, strict: bool = True) -> Any:
        quoting = csv.QUOTE_MINIMAL if self.has_quoting else csv.QUOTE_NONE
        settings: dict[str, Any] = {"delimiter": self.separator, "skipinitialspace": self.is_spaced, "quoting": quoting}
        return csv.reader(lines, strict=strict, **settings)

    def sample(self, file: TextFile) -> list[Row]:
        return list(islice(self.reader(file.sample_lines, strict=False), SAMPLE_ROWS))


def recognises(file: TextFile, options: Options) -> bool:
    """Any file but `.txt` is a table. Spreadsheets also save tables as `.txt`."""
    if format_of(file.file) != "lines" or given_separator(file, options):
        return True
    if has_known_names(file, options) or _fit(file, "\t", options)[1] > 0.9:
        return True
    # Unlike punctuation, a separator is seldom followed by a space.
    unspaced = [each for each in ",;|" if _spaced_share(file, each) < 0.1]
    return len(file.sample_lines) > 5 and any(_fit(file, each, options)[1] > 0.8 for each in unspaced)


def has_known_names(file: TextFile, options: Options) -> bool:
    return any(_fit(file, separator, options)[0] > 1 for separator in _SEPARATORS.values())


def is_table(file: TextFile, separator: str) -> bool:
    """Whether a usual separator cuts the first rows into equal numbers of cells."""
    if separator not in _SEPARATORS.values():
        return False
    return len({len(row) for row in Dialect(separator).reader(file.sample_lines, strict=False) if filled(row)}) == 1


def read(file: TextFile, options: Options) -> Iterator[pa.Table]:
    return read_with(file, given_separator(file, options) or _evident_separator(file, options), options)


def read_with(file: TextFile, separator: str, options: Options) -> Iterator[pa.Table]:
    dialect = Dialect(separator, _is_spaced(file, separator), has_quoting=options.quotes is not False)
    if not options.predicting and (tables := _read_at_once(file, dialect, options)):
        yield from tables
        return
    # Many programs write tabs, or one column, with no quoting at all.
    may_be_unquoted = separator in ("\t", _NO_SEPARATOR) and not _QUOTED_ROW.match(file.sample)
    if options.quotes is None and may_be_unquoted and not _is_well_quoted(file, dialect, options):
        dialect = replace(dialect, has_quoting=False)
        options.notes.append(
            f"Read the quotes in {file.name} as ordinary characters, since they do not pair as in CSV."
        )
    yield from read_grid(_rows(file, dialect, options), file.name, options, unit="line")


def given_separator(file: TextFile, options: Options) -> str | None:
    """The one in the options, else the one in Excel's `sep=;` line."""
    first_line = file.sample.partition("\n")[0]
    declared = first_line[4:] if len(first_line) == 5 and first_line.startswith("sep=") else None
    named = _SEPARATORS | {"newline": _NO_SEPARATOR}
    separator = named.get(options.separator or "", options.separator) or declared
    if separator and (len(separator) != 1 or separator in '"\r\n'):
        raise BenchboxError(f"separator={separator!r} should be one character or one of: {', '.join(named)}.")
    return separator


def _evident_separator(file: TextFile, options: Options) -> str:
    """The separator that gives known column names, else even rows, else a single column."""
    fits = {separator: _fit(file, separator, options) for separator in _SEPARATORS.values()}
    best = max(fits, key=fits.__getitem__)
    known, evenness = fits[best]
    if known > 1:
        return best
    is_prose = options.predicting and not known and best in ",;" and _is_spaced(file, best)
    return best if (known or evenness > 0.6) and not is_prose and not _has_lone_name(file, options) else _NO_SEPARATOR


def _has_lone_name(file: TextFile, options: Options) -> bool:
    return bool(options.count_known([file.sample.lstrip().partition("\n")[0].strip('"')]))


def _fit(file: TextFile, separator: str, options: Options) -> tuple[int, float]:
    """How many known names a separator finds in one of the first rows, and the share of rows it cuts alike."""
    if separator not in file.sample:
        return 0, 0.0
    rows = list(filter(filled, Dialect(separator).sample(file)))
    cut = [row for row in rows if len(row) > 1]
    if not cut:
        return 0, 0.0
    # A header is made of names, unlike a sentence that happens to end in ", review".
    headers = [row for row in rows[:30] if len(row) > 1 and (row is rows[0] or len(cut) > len(rows) / 2)]
    return max(map(options.count_known, headers), default=0), max(Counter(map(len, cut)).values()) / len(rows)


def _is_spaced(file: TextFile, separator: str) -> bool:
    """Whether a space follows every separator, the first one included, as when a file is typed."""
    starts_spaced = file.sample.partition(separator)[2].startswith(" ")
    return separator != " " and starts_spaced and _spaced_share(file, separator) > 0.9


def _spaced_share(file: TextFile, separator: str) -> float:
    """Of the separators outside quotes, the share that a space follows."""
    unquoted = re.sub('[,;|\t]?"[^"]*"', "", file.sample[: 1 << 15])
    return unquoted.count(f"{separator} ") / max(unquoted.count(separator), 1)


def _read_at_once(file: TextFile, dialect: Dialect, options: Options) -> list[pa.Table] | None:
    """The table, by Arrow's parser, if the file is so regular that `_rows` would give the same."""
    sample = dialect.sample(file)
    is_plain = dialect == Dialect(dialect.separator) and dialect.separator in _SEPARATORS.values()
    if not is_plain or len(sample) < SAMPLE_ROWS or not filled(sample[0]) or len(sample[0]) < 2:
        return None
    width = len(sample[0])
    parsed = parse_at_once(file, dialect.separator, width)
    if parsed is None:
        return None
    table, rows_with_breaks = parsed
    if options.quotes is None and any(map(_JoinedRowDetector(sample, dialect.separator).is_joined, rows_with_breaks)):
        return None
    heading = find_heading(sample, file.name, options)
    rows = table.slice(heading.data_start)
    # Arrow reads an empty line as it does `,,`. Only the second is a row, and has a number.
    if count(empty_rows(rows)) and (parsed := parse_at_once(file, dialect.separator, width, skip_empty_lines=True)):
        without_empty_lines = parsed[0].slice(sum(map(bool, sample[: heading.data_start])))
        options.dropped["with nothing in any column"] += len(rows) - len(without_empty_lines)
        rows = without_empty_lines
    return list(cleaned([rows], heading, file.name, options))


def _is_well_quoted(file: TextFile, dialect: Dialect, options: Options) -> bool:
    try:
        deque(_rows(file, dialect, options), maxlen=0)
    except _QuoteError:
        return False
    return True


def _rows(file: TextFile, dialect: Dialect, options: Options) -> Iterator[tuple[int, Row]]:
    """Each row after its first line. The parser is strict, since a forgiving one lets a stray quote swallow rows."""
    detector = _JoinedRowDetector(dialect.sample(file), dialect.separator)
    line = 1
    with file.open() as lines:
        reader = dialect.reader(lines)
        try:
            for row in reader:
                if reader.line_num > line and options.quotes is None:
                    _check_lines(row, range(line, reader.line_num + 1), detector, file, options)
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise BenchboxError(
                    f"The row on line {line:,} of {file.name} has a cell over the limit of "
                    f"{MAX_TEXT_BYTES // 10**6} MB. Shorten or divide it, or close its quote."
                ) from None
            raise _stray_quote(file, line) from None


def _check_lines(row: Row, lines: range, detector: _JoinedRowDetector, file: TextFile, options: Options) -> None:
    """Refuse a row of several lines that may be several rows, joined by a stray quote."""
    if detector.separator != _NO_SEPARATOR:
        if detector.is_joined(row):
            raise _stray_quote(file, lines[0], " If the lines after it are part of one text, set quotes=true.")
    elif options.predicting and not options.header and not _has_lone_name(file, options):
        raise BenchboxError(
            f"Lines {lines[0]:,} to {lines[-1]:,} of {file.name} are inside one pair of quotes. "
            "Set quotes=true if they are one text, or quotes=false if each line is a text."
        )
    elif not options.notes or not options.notes[-1].endswith(_LITERAL_QUOTES):
        options.notes.append(f"Read lines {lines[0]:,} to {lines[-1]:,} of {file.name} as one text. {_LITERAL_QUOTES}")


def _stray_quote(file: TextFile, line: int, otherwise: str = "") -> _QuoteError:
    return _QuoteError(
        f"The row on line {line:,} of {file.name} has a stray or unclosed quote. "
        f'Put quotes round the whole text and double those inside it: "a ""quoted"" word". {_LITERAL_QUOTES}{otherwise}'
    )


class _JoinedRowDetector:
    """Tells a swallowed run of rows from a text with line breaks, by comparing its lines with the file's first rows."""

    def __init__(self, sample: list[Row], separator: str) -> None:
        self.separator = separator
        self._seen = {(column, cell) for row in sample[1:] for column, cell in enumerate(row)}

    def is_joined(self, row: Row) -> bool:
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


def parse_at_once(
    file: TextFile, separator: str, width: int, skip_empty_lines: bool = False
) -> tuple[pa.Table, Iterator[Row]] | None:
    """Every row, the header's included, and then those with a line break and a separator in one cell.

    It is None if the file has uneven rows, stray quotes or another encoding than UTF-8.
    """
    if codecs.lookup(file.encoding).name not in ("utf-8", "utf-8-sig") or width > MAX_COLUMNS:
        return None
    content = _content(file)
    start = len(codecs.BOM_UTF8) if content[:3].to_pybytes() == codecs.BOM_UTF8 else 0
    with ThreadPoolExecutor(pa.cpu_count()) as threads:  # In a worker, that is one.
        are_paired = threads.submit(_are_quotes_paired, np.frombuffer(content, np.uint8, offset=start), separator)
        table = _parsed(content, separator, width, skip_empty_lines)
        if table is None or not are_paired.result():
            return None
        batches = list(threads.map(_with_line_feeds, table.to_batches(), repeat(separator)))
    rows = (list(row.values()) for _, broken in batches for row in broken.to_pylist())
    return pa.Table.from_batches([batch for batch, _ in batches]), rows


def _parsed(content: pa.Buffer, separator: str, width: int, skip_empty_lines: bool) -> pa.Table | None:
    names = list(map(str, range(width)))
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=skip_empty_lines),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, STRING)),
        )
    except pa.ArrowInvalid:
        return None


def _content(file: TextFile) -> pa.Buffer:
    with open_bytes(file.file) as stream:
        if is_on_disk(file.file):
            return pa.py_buffer(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
        return pa.py_buffer(stream.read())


def _with_line_feeds(batch: pa.RecordBatch, separator: str) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """The batch with every line break as a line feed, and its rows with a line break and a separator in one cell."""
    suspects: set[int] = set()
    for index, column in enumerate(batch.columns):
        _, offsets, data = column.buffers()
        characters = np.frombuffer(data or b"", np.uint8)
        if characters.min(initial=255) > ord("\r"):
            continue
        breaks = np.flatnonzero(characters <= ord("\r"))
        rows = np.unique(np.searchsorted(np.frombuffer(offsets, np.int64, len(column) + 1), breaks, "right") - 1)
        rows = rows[rows < len(column)]
        suspects.update(rows[pc.match_substring(column.take(rows), separator).to_numpy(zero_copy_only=False)].tolist())
        if ord("\r") in characters[breaks]:
            batch = batch.set_column(index, str(index), pc.replace_substring_regex(column, "\r\n?", "\n"))
    return batch, batch.take(pa.array(sorted(suspects), pa.int64()))


def _are_quotes_paired(content: np.ndarray, separator: str) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled. Arrow forgives any other, and swallows rows."""
    starts = range(0, len(content), _STEP_BYTES)
    quotes = np.concatenate(
        [start + np.flatnonzero(content[start : start + _STEP_BYTES] == _QUOTE) for start in starts]
    )
    is_boundary = np.zeros(256, bool)
    is_boundary[list(f'{separator}\r\n"'.encode())] = True
    before_opening = content.take(quotes[::2] - 1, mode="clip")  # At either end of the file, this is the quote itself.
    after_closing = content.take(quotes[1::2] + 1, mode="clip")
    return len(quotes) % 2 == 0 and bool(is_boundary[before_opening].all() and is_boundary[after_closing].all())
