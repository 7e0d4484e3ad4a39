"""Rows of cells, from a CSV file or a sheet, as tables with named columns."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from statistics import median_high

import pyarrow as pa
import pyarrow.compute as pc

from benchbox.errors import BenchboxError
from benchbox.files.options import Options, counted
from benchbox.files.strings import STRING, batched

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
Row = list[str]


def read_grid(rows: Iterator[Row], source: str, options: Options) -> Iterator[pa.Table]:
    sample = list(islice(rows, SAMPLE_ROWS))
    if not any(map(filled, sample)):
        return
    start = first_row(sample, options)
    if titles := sum(filled(row) > 0 for row in sample[:start]):
        options.notes.append(f"Skipped {counted(titles, 'row')} above the table in {source}.")
    if _is_header(sample[start:], options):
        header, start = sample[start], start + 1
    else:
        header = [""] * len(sample[start])
        options.notes.append(f"{source} has no header, so its columns are numbered. If it has one, set header=true.")
    names = unique_names(header)
    for batch in batched(_fitted(chain(sample[start:], rows), header, start + 1, source, options)):
        cells = pa.array(batch, pa.large_list(STRING))
        yield pa.table([pc.list_element(cells, index) for index in range(len(names))], names)


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def first_row(sample: list[Row], options: Options) -> int:
    """Where the table starts, below any title: at the row with most known names, else the first full one."""
    usual = median_high(filter(None, map(filled, sample)))
    full = next(index for index, row in enumerate(sample) if filled(row) >= max(usual - 1, min(usual, 2)))
    known = [options.count_known(row) for row in sample[: full + _MOST_TITLE_ROWS]]
    if max(known) > 1:
        return next(index for index, names in enumerate(known) if names > 1)
    # One known name may be a title such as "Review" or a label such as "question", so it needs more evidence.
    for index, row in enumerate(sample[: len(known)]):
        if known[index] and (filled(row) > 1 or index >= full) and (index <= full or _follows_gap(sample, index)):
            return index
    return full


def unique_names(header: Iterable[str]) -> list[str]:
    """Column names without stray spaces. A blank one becomes `column3`, and a repeat `name.3`, by position."""
    names: dict[str, str] = {}
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.replace("\ufeff", "").split()) or f"column{position}"
        while name in names:
            name = f"{name}.{position}"
        names[name] = cell
    return list(names)


def _follows_gap(sample: list[Row], index: int) -> bool:
    return not filled(sample[index - 1]) and all(map(filled, sample[index + 1 : index + 2]))


def _is_header(rows: list[Row], options: Options) -> bool:
    """A first row without a known name is data if a cell recurs in its column, as labels do, or is a sentence."""
    if options.header is not None:
        return options.header
    first = rows[0]
    others = [row for row in rows if row != first]
    recurring = {cell for row in others for cell, top in zip(row, first, strict=False) if cell == top and cell.strip()}
    if options.count_known(set(first) - recurring):
        return True
    longest_name = 3 if len(first) == 1 else 6
    # A survey's header is a question.
    has_sentence = any(len(cell.split()) > longest_name and not cell.rstrip().endswith(("?", ":")) for cell in first)
    return not recurring and not has_sentence


def _fitted(rows: Iterable[Row], header: Row, start: int, source: str, options: Options) -> Iterator[Row]:
    """Rows as wide as the header."""
    width, is_named = len(header), filled(header) > 1
    for number, row in enumerate(rows, start):
        if len(row) == width:
            if is_named and row == header:
                options.dropped["repeating the header"] += 1
            else:
                yield row
        elif width > 1 and len(row) <= 1 and not filled(row):
            options.dropped["with nothing in any column"] += 1
        elif filled(row[width:]):
            raise BenchboxError(
                f"Row {number:,} of {source} has {len(row)} cells where {width} are expected. "
                'Put "quotes" round a text that contains the separator, or set separator= if it was misjudged.'
            )
        else:
            yield row[:width] + [""] * (width - len(row))
