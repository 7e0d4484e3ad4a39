"""CSV and TSV."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pyarrow as pa

from benchbox.errors import BenchboxError
from benchbox.files.formats.fast_csv import parse_at_once
from benchbox.files.formats.stray_quotes import Swallowing
from benchbox.files.grids import SAMPLE_ROWS, Row, cleaned, filled, find_heading, read_grid
from benchbox.files.limits import MAX_TEXT_BYTES
from benchbox.files.opening import TextFile, format_of
from benchbox.files.options import Options

_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_NO_SEPARATOR = "\udffe"  # No decoded text holds it, so each row is one cell.
_QUOTED_ROW = re.compile(r'"[^"\n]*"(\t"[^"\n]*")+\n')
_LITERAL_QUOTES = "If quotes are ordinary characters in this file, set quotes=false."
csv.field_size_limit(MAX_TEXT_BYTES + 1)  # The default would refuse a long article.


class QuoteError(BenchboxError):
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
    parsed = parse_at_once(file, dialect.separator, width=len(sample[0]))
    if parsed is None:
        return None
    table, rows_with_breaks = parsed
    if options.quotes is None and any(map(Swallowing(sample, dialect.separator).is_at, rows_with_breaks)):
        return None
    heading = find_heading(sample, file.name, options)
    return list(cleaned([table.slice(heading.data_start)], heading, file.name, options))


def _is_well_quoted(file: TextFile, dialect: Dialect, options: Options) -> bool:
    try:
        deque(_rows(file, dialect, options), maxlen=0)
    except QuoteError:
        return False
    return True


def _rows(file: TextFile, dialect: Dialect, options: Options) -> Iterator[tuple[int, Row]]:
    """Each row after its first line. The parser is strict, since a forgiving one lets a stray quote swallow rows."""
    swallowing = Swallowing(dialect.sample(file), dialect.separator)
    line = 1
    with file.open() as lines:
        reader = dialect.reader(lines)
        try:
            for row in reader:
                if reader.line_num > line and options.quotes is None:
                    _check_lines(row, range(line, reader.line_num + 1), swallowing, file, options)
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise BenchboxError(
                    f"The row on line {line:,} of {file.name} has a cell over the limit of "
                    f"{MAX_TEXT_BYTES // 10**6} MB. Shorten or divide it, or close its quote."
                ) from None
            raise _stray_quote(file, line) from None


def _check_lines(row: Row, lines: range, swallowing: Swallowing, file: TextFile, options: Options) -> None:
    """Refuse a row of several lines that may be several rows, joined by a stray quote."""
    if swallowing.separator != _NO_SEPARATOR:
        if swallowing.is_at(row):
            raise _stray_quote(file, lines[0], " If the lines after it are part of one text, set quotes=true.")
    elif options.predicting and not options.header and not _has_lone_name(file, options):
        raise BenchboxError(
            f"Lines {lines[0]:,} to {lines[-1]:,} of {file.name} are inside one pair of quotes. "
            "Set quotes=true if they are one text, or quotes=false if each line is a text."
        )
    elif not options.notes or not options.notes[-1].endswith(_LITERAL_QUOTES):
        options.notes.append(f"Read lines {lines[0]:,} to {lines[-1]:,} of {file.name} as one text. {_LITERAL_QUOTES}")


def _stray_quote(file: TextFile, line: int, otherwise: str = "") -> QuoteError:
    return QuoteError(
        f"The row on line {line:,} of {file.name} has a stray or unclosed quote. "
        f'Put quotes round the whole text and double those inside it: "a ""quoted"" word". {_LITERAL_QUOTES}{otherwise}'
    )
