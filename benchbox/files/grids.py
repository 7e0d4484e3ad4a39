"""Rows of cells, from a CSV file or a sheet, as tables with named columns."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from statistics import median_high

import pyarrow as pa
import pyarrow.compute as pc

from benchbox.errors import BenchboxError
from benchbox.files.options import Options
from benchbox.files.strings import STRING, batched
from benchbox.wording import counted

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_AMOUNT = re.compile(r"\W*\d[\d\W]*")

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
    batches = batched(_fitted(chain(sample[start:], rows), header, start + 1, source, options))
    for batch, following in pairwise(chain(batches, [[]])):
        cells = pa.array(batch if following else _without_totals(batch, options), pa.large_list(STRING))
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
    below_titles = (index for index in range(full + 1, len(known)) if _starts_a_table(sample, index))
    return next(below_titles, full)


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


def _starts_a_table(sample: list[Row], index: int) -> bool:
    """Whether a row of names follows a gap, and nothing down to it recurs in the longer table below."""
    row, below = sample[index], sample[index + 1 :]
    are_names = filled(row) == len(row) > 1 and not any(map(str.isdigit, "".join(row)))
    is_placed = _follows_gap(sample, index) and len(below) > index
    return are_names and is_placed and not any(_recurring(above, below) for above in sample[: index + 1])


def _recurring(first: Row, rows: list[Row]) -> set[str]:
    return {cell for row in rows for cell, top in zip(row, first, strict=False) if cell == top and cell.strip()}


def _asks_for_a_class(first: Row, rows: list[Row]) -> bool:
    """Whether a question stands over a column of a few repeated answers."""
    questions = (at for at, cell in enumerate(first) if cell.rstrip().endswith("?"))
    columns = ([row[at] for row in rows if filled(row[at : at + 1])] for at in questions)
    return any(len(set(column)) < len(column) / 2 for column in columns)


def _is_header(rows: list[Row], options: Options) -> bool:
    """A first row without a known name is data if a cell recurs in its column, as labels do, or is a sentence or id."""
    if options.header is not None:
        return options.header
    first = rows[0]
    others = [row for row in rows if row != first]
    recurring = _recurring(first, others)
    if options.count_known(set(first) - recurring):
        return True
    longest_name = 3 if len(first) == 1 else 6
    # A survey's header is a question.
    has_sentence = any(len(cell.split()) > longest_name and not cell.rstrip().endswith(("?", ":")) for cell in first)
    has_id = first[0].isdigit() and not all(map(str.isdigit, first))  # pandas names unnamed columns 0, 1 and so on.
    return not recurring and not has_id and (not has_sentence or _asks_for_a_class(first, others))


def _without_totals(rows: list[Row], options: Options) -> list[Row]:
    """The last row may be a spreadsheet's: the word, and then amounts under only some of the columns."""
    last = next((at for at in reversed(range(len(rows))) if filled(rows[at])), 0)
    first, *others = [cell.strip() for cell in rows[last] if cell.strip()] or [""]
    if _TOTAL.fullmatch(first) and 0 < len(others) < len(rows[last]) - 1 and all(map(_AMOUNT.fullmatch, others)):
        options.dropped["of totals"] += 1
        return rows[:last]
    return rows


def _fitted(rows: Iterable[Row], header: Row, start: int, source: str, options: Options) -> Iterator[Row]:
    """Rows as wide as the header."""
    width, is_named = len(header), filled(header) > 1
    short, first_short = 0, 0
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
            if len(row) < width:
                short, first_short = short + 1, first_short or number
            yield row[:width] + [""] * (width - len(row))
    if short:
        options.notes.append(
            f"Padded {counted(short, 'row')} of {source} with too few cells, first at row {first_short:,}. "
            'Put "quotes" round a text that contains a line break.'
        )
