"""Rows of cells, from a CSV file or a sheet, as tables with named columns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, dropwhile, islice, pairwise
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import counted
from benchbox.data.readers.formats.type_rows import class_columns, count_type_rows
from benchbox.data.readers.options import TEXT_NAMES, Options, fold
from benchbox.data.readers.sources import check_shape
from benchbox.data.readers.strings import STRING, batched, count, is_blank

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_AMOUNT = re.compile(r"\W*\d[\d\W]*")
_SENTENCE = re.compile(r"[.!。！，]$|[\u0e00-\u0eff]{16}|[\u3040-\u9fff]{8}")  # Some scripts have no spaces.
_DIGIT = re.compile(r"\d")
_NAMELESS = re.compile(r"\s*|Unnamed: \d+")
_AROUND_A_NAME = ' "\ufeff'  # Behind a byte-order mark, a name's quotes are read as part of it.

Row = list[str]


@dataclass(frozen=True)
class Heading:
    """The top of a table."""

    cells: Row
    """The header's, or blanks if there is none."""
    data_start: int
    """How many rows come before the first row of data."""


def read_grid(rows: Iterable[tuple[int, Row]], source: str, options: Options, unit: str) -> Iterator[pa.Table]:
    """Tables from numbered rows. `unit` is what the numbers count: a `line` or a `row`."""
    rows = iter(rows)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not any(filled(row) for _, row in sample):
        sample = list(islice(dropwhile(lambda numbered: not filled(numbered[1]), rows), SAMPLE_ROWS))
    if not sample:
        return
    heading = find_heading([row for _, row in sample], source, options)
    width = len(heading.cells)
    fitted = _fitted(chain(sample[heading.data_start :], rows), width, source, options, unit)
    yield from cleaned((_table(batch, width) for batch in batched(fitted)), heading, source, options)


def find_heading(sample: list[Row], source: str, options: Options) -> Heading:
    """Find a table's header, and the row where its data starts."""
    start = first_row(sample, options)
    check_shape(source, rows=1, columns=len(sample[start]), values=1, remedy="Delete those that you do not need.")
    has_header = _is_header(sample[start:], source, options)
    if not has_header:
        options.notes.append(f"{source} has no header, so its columns are numbered. If it has one, set header=true.")
        if len(sample[start]) == 1:
            return Heading([""], data_start=0)
    if titles := sum(filled(row) > 0 for row in sample[:start]):
        options.notes.append(f"Skipped {counted(titles, 'row')} above the table in {source}.")
    if not has_header:
        return Heading([""] * len(sample[start]), data_start=start)
    header = sample[start]
    below = sample[start + 1 :]
    described = count_type_rows(below)
    options.dropped["describing the columns"] += described
    names = unique_names(header)
    options.declared_labels.extend(names[column] for column in class_columns(below[:described]) if column < len(names))
    return Heading(header, data_start=start + 1 + described)


def cleaned(tables: Iterable[pa.Table], heading: Heading, source: str, options: Options) -> Iterator[pa.Table]:
    """The tables under their column names, without repeats of the header or a last row of totals."""
    names = unique_names(heading.cells)
    named = [column for column, cell in enumerate(heading.cells) if not _NAMELESS.fullmatch(cell)]
    nameless = range(named[-1] + 1 if named else len(names), len(names))
    rows = overflowing = 0
    for table, following in pairwise(chain(tables, [None])):
        assert table is not None
        table = _without_headers(table, heading.cells, source, options)
        if following is None:
            table = _without_totals(table, options)
        rows += len(table)
        if nameless:
            overflowing += len(table) - count(reduce(pc.and_, (is_blank(table[column]) for column in nameless)))
        yield table.rename_columns(names)
    if 0 < overflowing < rows:
        options.notes.append(
            f"In {source}, {counted(overflowing, 'row')} {'goes' if overflowing == 1 else 'go'} on in columns with no "
            'name, so texts may be cut short. Put "quotes" round a text that contains the separator.'
        )


def filled(row: Row) -> int:
    """Count the cells that are not blank."""
    return len(list(filter(str.strip, row)))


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
    row = sample[index]
    below = sample[index + 1 :]
    are_names = filled(row) == len(row) > 1 and not any(map(str.isdigit, "".join(row)))
    is_placed = _follows_gap(sample, index) and len(below) > index
    return are_names and is_placed and not any(_recurring(above, below) for above in sample[: index + 1])


def _recurring(first: Row, rows: list[Row]) -> set[str]:
    return {top for row in rows for cell, top in zip(row, first, strict=False) if top.strip() == cell.strip() != ""}


def _names_classes(first: Row, rows: list[Row], ending: str = "") -> bool:
    """Whether a cell with that ending stands over a column of a few repeated values, beside another column."""
    places = (at for at, cell in enumerate(first) if cell.rstrip().endswith(ending))
    columns = ([row[at] for row in rows if filled(row[at : at + 1])] for at in places)
    return len(first) > 1 and any(0 < len(set(column)) <= len(column) / 2 for column in columns)


def _is_header(rows: list[Row], source: str, options: Options) -> bool:
    """A first row without a known name is data if a cell recurs in its column, as labels do, or is a sentence or id."""
    if options.header is not None:
        return options.header
    first = rows[0]
    others = [row for row in rows if row != first]
    recurring = _recurring(first, others)
    if options.count_known(set(first) - recurring):
        return True
    if recurring or not _could_be_names(first, others):
        return False
    # A wrong guess would put every prediction beside the wrong text.
    if options.predicting and not _names_numbers(first, others) and not _names_classes(first, others):
        raise BenchboxError(
            f"Cannot tell whether the first row of {source} is a header or a text. "
            "Say which after its name, with [header=true] or [header=false]."
        )
    return True


def _could_be_names(first: Row, others: list[Row]) -> bool:
    if len(first) == 1:
        words = fold(first[0]).split()
        is_short = len(words) == 1 or (len(words) <= 3 and not TEXT_NAMES.isdisjoint(words))
        return is_short and not _SENTENCE.search(first[0])
    # A survey's header is a question.
    has_sentence = any(len(cell.split()) > 6 and not cell.rstrip().endswith(("?", ":")) for cell in first)
    has_id = first[0].isdigit() and not all(map(str.isdigit, first))  # pandas names unnamed columns 0, 1 and so on.
    return not has_id and (not has_sentence or _names_classes(first, others, ending="?"))


def _names_numbers(first: Row, rows: list[Row]) -> bool:
    """Whether a cell without digits stands over a column that always has some, such as ids or dates."""
    rows = [row for row in rows if len(row) == len(first) > 1]
    numbers = (column for column in range(len(first)) if all(_DIGIT.search(row[column]) for row in rows))
    return bool(rows) and any(not _DIGIT.search(first[column]) for column in numbers)


def _table(rows: list[Row], width: int) -> pa.Table:
    cells = pa.array(rows, pa.large_list(STRING))
    return pa.table({str(column): pc.list_element(cells, column) for column in range(width)})


def _row(table: pa.Table, index: int) -> Row:
    return [column[index].as_py() for column in table.columns]


def _bare(cells: Row) -> Row:
    return [cell.strip(_AROUND_A_NAME).lower() for cell in cells]


def _without_headers(table: pa.Table, header: Row, source: str, options: Options) -> pa.Table:
    """Drop repeats of the header, which joining files leaves among the rows."""
    if not filled(header):
        return table
    names = _bare(header)
    named = [column for column, name in zip(table.columns, header, strict=True) if name.strip()]
    narrowest = min(named, key=lambda column: column.nbytes)
    values = narrowest.unique()
    are_names = pc.is_in(
        pc.utf8_lower(pc.utf8_trim(values, _AROUND_A_NAME)), pa.array(list(filter(None, names)), STRING)
    )
    if not count(are_names):
        return table
    is_kept = np.ones(len(table), bool)
    for index in pc.indices_nonzero(pc.is_in(narrowest, values.filter(are_names))).to_pylist():
        row = _row(table, index)
        if _bare(row) == names:
            is_kept[index] = filled(header) == 1 and not row[0].startswith("\ufeff")  # It may be a text.
        elif sorted(_bare(row)) == sorted(names) and filled(header) > 1:
            raise BenchboxError(
                f"{source} repeats its header with the columns in another order, as joined files may. "
                "Give every part the same order."
            )
    options.dropped["repeating the header"] += len(table) - int(is_kept.sum())
    return table.filter(is_kept)


def _without_totals(table: pa.Table, options: Options) -> pa.Table:
    """Drop a last row of totals: the word, and then amounts under only some of the columns."""
    last = next((index for index in reversed(range(len(table))[-SAMPLE_ROWS:]) if filled(_row(table, index))), None)
    if last is None:
        return table
    first, *others = [cell.strip() for cell in _row(table, last) if cell.strip()]
    if _TOTAL.fullmatch(first) and 0 < len(others) < table.num_columns - 1 and all(map(_AMOUNT.fullmatch, others)):
        options.dropped["of totals"] += 1
        return table.slice(0, last)
    return table


def _fitted(rows: Iterable[tuple[int, Row]], width: int, source: str, options: Options, unit: str) -> Iterator[Row]:
    """Rows as wide as the header."""
    short = first_short = short_cells = 0
    for number, row in rows:
        if len(row) == width:
            yield row
        elif width > 1 and len(row) <= 1 and not filled(row):
            if unit == "row":  # A sheet's empty row, like `,,` in a file, keeps its place.
                yield [""] * width
            else:
                options.dropped["with nothing in any column"] += 1
        elif filled(row[width:]):
            raise BenchboxError(
                f"{unit.title()} {number:,} of {source} has {len(row)} cells where {width} are expected. "
                'Put "quotes" round a text that contains the separator, or set separator= if it was misjudged. '
                "If each line is one text, set separator=newline."
            )
        else:
            if len(row) < width and width > 1:
                short += 1
                short_cells += len(row)
                first_short = first_short or number
                check_shape(source, rows=short, columns=width, values=short_cells, remedy="Delete the empty columns.")
            yield row[:width] + [""] * (width - len(row))
    if short:
        options.notes.append(
            f"Padded {counted(short, 'row')} of {source} with too few cells, first at {unit} {first_short:,}. "
            'Put "quotes" round a text that contains a line break.'
        )
