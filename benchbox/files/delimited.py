"""CSV, TSV and plain text."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchbox.errors import BenchboxError
from benchbox.files.grids import SAMPLE_ROWS, Row, filled, read_grid
from benchbox.files.opening import open_text
from benchbox.files.options import Options
from benchbox.files.strings import batched, from_values

_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_SAMPLE_CHARACTERS = 1 << 18
csv.field_size_limit(2**31 - 1)  # The default would refuse a long article.


def read_delimited(path: Path, options: Options) -> Iterator[pa.Table]:
    sample = _sample(path, options)
    separator = _given_separator(sample, options) or _evident_separator(sample, options)
    yield from read_grid(_rows(path, sample, separator, options), path.name, options)


def read_lines(path: Path, options: Options) -> Iterator[pa.Table]:
    """A text on each line, unless the file is a table, which spreadsheets also save as `.txt`."""
    sample = _sample(path, options)
    has_header = any(_fit(sample, separator, options)[0] > 1 for separator in _SEPARATORS.values())
    if has_header or _given_separator(sample, options) or _fit(sample, "\t", options)[1] > 0.9:
        yield from read_delimited(path, options)
        return
    with open_text(path, options) as lines:
        for batch in batched(islice(lines, 1 if options.header else 0, None)):
            yield pa.table({"text": from_values([line.removesuffix("\n") for line in batch])})


def _sample(path: Path, options: Options) -> str:
    with open_text(path, options) as stream:
        sample = stream.read(_SAMPLE_CHARACTERS)
    if sample.count("\0") > len(sample) / 100 + 3:
        raise BenchboxError(
            f"{path} is not plain text. Give it the suffix of its format, or if it is UTF-16 set [encoding=utf-16-le]."
        )
    return sample


def _given_separator(sample: str, options: Options) -> str | None:
    """The one in the options, else the one in Excel's `sep=;` line."""
    first_line = sample.partition("\n")[0]
    declared = first_line[4:] if len(first_line) == 5 and first_line.startswith("sep=") else None
    separator = _SEPARATORS.get(options.separator or "", options.separator) or declared
    if separator and (len(separator) != 1 or separator in '"\r\n'):
        raise BenchboxError(f"separator={separator!r} should be one character or one of: {', '.join(_SEPARATORS)}.")
    return separator


def _evident_separator(sample: str, options: Options) -> str | None:
    """The separator that gives known column names, else even rows. None means a single column."""
    fits = {separator: _fit(sample, separator, options) for separator in _SEPARATORS.values()}
    best = max(fits, key=fits.__getitem__)
    known, evenness = fits[best]
    has_lone_name = options.count_known([sample.lstrip().partition("\n")[0].strip('"')])
    return best if known > 1 or (not has_lone_name and (known or evenness > 0.6)) else None


def _fit(sample: str, separator: str, options: Options) -> tuple[int, float]:
    """How many known names a separator finds in one of the first rows, and the share of rows it cuts alike."""
    rows = [row for row in islice(csv.reader(io.StringIO(sample), delimiter=separator), SAMPLE_ROWS) if filled(row)]
    cut = [row for row in rows if len(row) > 1]
    if not cut:
        return 0, 0.0
    # A header is made of names, unlike a sentence that happens to end in ", review".
    headers = [row for row in rows[:30] if len(row) > 1 and (row is rows[0] or len(cut) > len(rows) / 2)]
    return max(map(options.count_known, headers), default=0), max(Counter(map(len, cut)).values()) / len(rows)


def _rows(path: Path, sample: str, separator: str | None, options: Options) -> Iterator[Row]:
    dialect: dict[str, Any] = {"delimiter": separator or "\0", "skipinitialspace": _is_spaced(sample, separator)}
    if separator in ("\t", None) and not _is_well_quoted(path, dialect, options):
        dialect["quoting"] = csv.QUOTE_NONE  # Many programs write tabs with no quoting at all.
    with open_text(path, options) as lines:
        yield from _parsed(lines, dialect, path)


def _is_spaced(sample: str, separator: str | None) -> bool:
    """Whether a space follows every separator, as when a file is typed."""
    unquoted = re.sub('[,;|\t]?"[^"]*"', "", sample)
    return separator is not None and unquoted.count(f"{separator} ") > 0.9 * unquoted.count(separator)


def _is_well_quoted(path: Path, dialect: dict[str, Any], options: Options) -> bool:
    with open_text(path, options) as lines:
        try:
            deque(csv.reader(lines, strict=True, **dialect), maxlen=0)
        except csv.Error:
            return False
    return True


def _parsed(lines: Iterable[str], dialect: dict[str, Any], path: Path) -> Iterator[Row]:
    """Strictly, since a forgiving parser lets one stray quote swallow the rows after it."""
    reader, last_good_line = csv.reader(lines, strict=True, **dialect), 0
    try:
        for row in reader:
            last_good_line = reader.line_num
            yield row
    except csv.Error:
        raise BenchboxError(
            f"The row on line {last_good_line + 1:,} of {path.name} has a stray or unclosed quote. "
            'Put quotes round the whole text and double those inside it: "a ""quoted"" word".'
        ) from None
