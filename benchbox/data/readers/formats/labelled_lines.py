"""A text and a label on each line, with no header and no quoting, so the text may contain the separator."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from benchbox.data.readers.formats import delimited
from benchbox.data.readers.grids import SAMPLE_ROWS, Row, read_grid
from benchbox.data.readers.options import Options
from benchbox.data.readers.sources import TextFile, format_of

_FEWEST_LINES = 6
_LABEL = re.compile(r"""[^\s"](?:[^"]{0,58}[^\s".!?。])?""")
_CODE = re.compile(r"[+-]?\d{1,4}|[A-Z]{2,}([:_]\w+)*")


@dataclass(frozen=True)
class Layout:
    separator: str
    label_first: bool

    def cells(self, line: str) -> Row:
        return line.split(self.separator, 1) if self.label_first else line.rsplit(self.separator, 1)

    def labels_and_texts(self, lines: list[str]) -> list[Row]:
        return [row if self.label_first else row[::-1] for row in map(self.cells, lines) if len(row) == 2]


_LAYOUTS = [
    *(Layout(separator, label_first) for separator in ("|||", *"\t;|,@") for label_first in (False, True)),
    Layout(" ", label_first=True),
]


def recognises(file: TextFile, options: Options) -> bool:
    return _layout(file, options) is not None


def read(file: TextFile, options: Options) -> Iterator[pa.Table]:
    layout = _layout(file, options)
    assert layout
    if delimited.is_table(file, layout.separator) and not _is_also_punctuation(file, layout.separator):
        yield from delimited.read_with(file, layout.separator, options)
        return
    with file.open() as lines:
        rows = (layout.cells(line.removesuffix("\n")) for line in lines)
        yield from read_grid(enumerate(rows, 1), file.name, options, unit="line")


def _layout(file: TextFile, options: Options) -> Layout | None:
    """Of the layouts under which nearly every line has a label and labels repeat, that with the shortest labels."""
    if format_of(file.file) == "delimited" and not any(_is_ragged(file, separator) for separator in ",;"):
        return None
    if delimited.given_separator(file, options) or delimited.has_known_names(file, options):
        return None
    lines = [line for line in file.sample.split("\n") if line.strip()]
    if len(lines) < _FEWEST_LINES:
        return None
    fitting = [layout for layout in _LAYOUTS if _fits(layout, lines, options)]
    return min(fitting, key=lambda layout: sum(len(label) for label, _ in layout.labels_and_texts(lines)), default=None)


def _fits(layout: Layout, lines: list[str], options: Options) -> bool:
    rows = layout.labels_and_texts(lines)
    # A space, or a comma and a space, is also found in sentences.
    is_like_prose = layout.separator == " " or all(layout.cells(line)[-1].startswith(" ") for line in lines)
    was_trained_on_such = not {"column1", "column2"}.isdisjoint(options.expected)
    if is_like_prose and options.predicting and not was_trained_on_such:
        return False
    pattern = _CODE if layout.separator == " " else _LABEL
    labels = Counter(label.strip() for label, _ in rows if pattern.fullmatch(label.strip()))
    are_labels = labels.total() >= 0.95 * len(lines) and 0 < len(labels) <= len(lines) / 2
    is_shorter = sum(len(label) for label, _ in rows) < sum(len(text) for _, text in rows)
    may_be_sorted = len(lines) > 1_000  # Then the first lines may all have one label.
    return are_labels and is_shorter and (len(labels) > 1 or may_be_sorted)


def _is_ragged(file: TextFile, separator: str) -> bool:
    """Whether a file that is named as a table has two columns, but no quotes round the separators in its texts."""
    lines = [line.strip() for line in file.sample_lines[:SAMPLE_ROWS] if line.strip()]
    if sum(line.endswith(separator) for line in lines) > len(lines) / 2:  # A table, with an empty last column.
        return False
    counts = {line.count(separator) for line in lines}
    has_quoting = f'"{separator}' in file.sample or f'{separator}"' in file.sample
    return len(counts) > 1 and min(counts) == 1 and not has_quoting and _is_also_punctuation(file, separator)


def _is_also_punctuation(file: TextFile, separator: str) -> bool:
    """Whether an unquoted line has the separator inside a sentence, as well as before its label."""
    unquoted = (line for line in file.sample_lines if '"' not in line and separator != "\t")
    return any(0 < line.count(f"{separator} ") < line.count(separator) for line in unquoted)
