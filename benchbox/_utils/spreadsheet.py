"""The CSV files that Benchbox writes and reads back. People open them in spreadsheets, so text must stay text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from numbers import Integral, Real
from pathlib import Path
from typing import IO

from benchbox._utils.errors import BenchboxError

# Apostrophes before a formula are guarded too, so that taking one away is always right.
# Spreadsheets for East Asian languages take the full-width signs for formulas too.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+(?:[eE][+-]?[0-9]+)?")
# Semicolons and tabs are quoted because some spreadsheets split on them, which could start a cell with `=`.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_LONGEST_HEADER = 1 << 16


def write_rows(stream: IO[str], columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a header, then each row as it comes. A value that is absent, None or NaN is left empty."""
    stream.write(line(columns))
    for row in rows:
        stream.write(line(map(row.get, columns)))


def read_rows(path: str | Path) -> list[dict[str, str]]:
    """Read what `write_rows` wrote, even after a spreadsheet has saved it again."""
    text = _contents(Path(path))
    separator = _separator(text.lstrip().partition("\n")[0])
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    try:
        lines = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True))
    except csv.Error as error:
        raise BenchboxError(f"{path} is not valid CSV ({error}). Restore it or write it again.") from None
    header, *rows = [[_restored(cell, separator) for cell in cells] for cells in lines if any(cells)] or [[]]
    if any(any(row[len(header) :]) for row in rows):
        raise BenchboxError(f"{path} has a row with more cells than its header. Restore it or write it again.")
    return [{name.strip(): cell for name, cell in zip_longest(header, row, fillvalue="") if name} for row in rows]


def read_header(path: Path) -> list[str]:
    """The names on the first line of a file, which may be large, or no CSV at all."""
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        first = stream.read(_LONGEST_HEADER).lstrip().partition("\n")[0]
    return [name.strip(' "') for name in first.split(_separator(first))]


def unguarded(cell: str) -> str:
    """Take away the apostrophe that `write_rows` puts before what a spreadsheet would run as a formula."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell


def number(cell: str) -> float | None:
    """Return the cell's number, or None unless it holds a finite one."""
    try:
        return value if math.isfinite(value := float(cell)) else None
    except ValueError:
        return None


def _separator(header: str) -> str:
    return max(",;\t", key=header.count)


def line(values: Iterable[object]) -> str:
    """Spell one row, with its line break."""
    # Most cells are plain floats, which need none of the checks.
    cells = [_decimal(value) if type(value) is float else _quoted(_spelt(value)) for value in values]
    return (",".join(cells) or '""') + "\n"


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _spelt(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        return _decimal(float(value))
    text = str(value).encode(errors="replace").decode()
    return f"'{text}" if _needs_guard(text) else text


def _decimal(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.6g}" if 0 < abs(value) < 0.001 else f"{value:.6f}"


def _needs_guard(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def _restored(cell: str, separator: str) -> str:
    if separator != "," and _DECIMAL_COMMA.fullmatch(cell):
        return cell.replace(",", ".")
    return unguarded(cell)


def _contents(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise BenchboxError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise BenchboxError(f"{path} is not UTF-8. Save it again as 'CSV UTF-8'.") from None
