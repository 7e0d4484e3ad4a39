"""fastText's format: a text on each line, among words that start with `__label__`."""

import re
from collections.abc import Iterator

import pyarrow as pa

from benchbox.data.readers.grids import SAMPLE_ROWS
from benchbox.data.readers.options import Options
from benchbox.data.readers.sources import TextFile
from benchbox.data.readers.strings import batched, from_values, one_label

_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]*(?:, )?")
_QUOTED = re.compile(r'"(__label__(?:[^"]|"")*+)"\s*')
_CELL = re.compile(r"__label__[^\s,;]+[,;]\S")


def recognises(file: TextFile, options: Options) -> bool:
    lines = [_bare(line) for line in file.sample_lines[:SAMPLE_ROWS] if line.strip()]
    labelled = [line for line in lines if "__label__" in line and _LABEL.search(line) and not _CELL.match(line)]
    has_header = bool(lines) and options.count_known(re.split("[\t,;]", lines[0])) > 1
    return len(labelled) > len(lines) / 2 and not has_header and not options.separator


def read(file: TextFile, _options: Options) -> Iterator[pa.Table]:
    with file.open() as stream:
        for lines in batched(map(_bare, stream)):
            texts = [_LABEL.sub("", line).strip() for line in lines]
            labels = [one_label(label.rstrip(",") for label in _LABEL.findall(line)) for line in lines]
            yield pa.table({"text": from_values(texts), "label": from_values(labels)})


def _bare(line: str) -> str:
    """A line without a joined file's byte-order mark, or the quotes that a spreadsheet puts round it."""
    line = line.removeprefix("\ufeff")
    quoted = _QUOTED.fullmatch(line)
    return quoted[1].replace('""', '"') if quoted else line
