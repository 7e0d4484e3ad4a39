"""From a file or folder to tables of strings, by the reader for its format."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from benchbox.errors import BenchboxError
from benchbox.files.archives import Entry
from benchbox.files.folders import Part
from benchbox.files.formats import delimited, fasttext, hugging_face, json_records, label_studio, labelled_lines, lines
from benchbox.files.formats.arrow import read_arrow, read_parquet
from benchbox.files.formats.class_folders import read_folder
from benchbox.files.formats.unsupported import refuse_unsupported
from benchbox.files.formats.workbook import read_workbook
from benchbox.files.opening import TextFile, format_of
from benchbox.files.options import Options
from benchbox.files.strings import count, is_blank, one_label, replaced, respelt

_BINARY_READERS = {"parquet": read_parquet, "arrow": read_arrow, "workbook": read_workbook}
_TEXT_READERS = (json_records, fasttext, labelled_lines, delimited, lines)
_CLASS_NUMBER = re.compile(r"(-1|\d{1,9})(\.0)?")


def batches(entry: Entry, options: Options) -> Iterator[pa.Table]:
    """The rows of a file or folder in batches, with every column as strings."""
    if entry.is_dir():
        return read_folder(entry, options)
    refuse_unsupported(entry)
    if read_binary := _BINARY_READERS.get(format_of(entry) or ""):
        return read_binary(entry, options)
    file = TextFile.of(entry, options)
    if file.sample.count("\0") > len(file.sample) / 100 + 3:
        raise BenchboxError(
            f"{file.name} is not plain text. Give it the suffix of its format, or if it is UTF-16 set "
            "[encoding=utf-16-le]."
        )
    reader = next(reader for reader in _TEXT_READERS if reader.recognises(file, options))
    tables: Iterator[pa.Table] = reader.read(file, options)
    return tables


def whole_table(part: Part, options: Options) -> pa.Table:
    """All the rows of a part that hold anything, with names in place of class numbers."""
    source = part.entry.name
    table = pa.concat_tables(list(batches(part.entry, options)) or [pa.table({})], promote_options="default")
    table = _without_empty_rows(table, options)
    if not len(table):
        dropped = "".join(f" {note}" for note in options.dropped_notes)
        raise BenchboxError(f"{source} has no rows of data.{dropped} Check that it is the right file.")
    if label_studio.recognises_table(table):
        return label_studio.convert_table(table, options)
    class_names = part.class_names | hugging_face.names_in_schema(table.schema.metadata, source)
    for column, names in class_names.items():
        if column in table.column_names:
            options.declared_labels.append(column)
            table = replaced(table, column, _with_names(table[column], names))
    return table


def _without_empty_rows(table: pa.Table, options: Options) -> pa.Table:
    empty = pa.repeat(True, len(table))
    for column in sorted(table.columns, key=lambda column: column.nbytes):  # The smallest usually settles it.
        empty = pc.and_(empty, is_blank(column))
        if not count(empty):
            return table
    options.dropped["with nothing in any column"] += count(empty)
    return table.filter(pc.invert(empty))


def _with_names(column: pa.ChunkedArray, names: list[str]) -> pa.ChunkedArray:
    """Class numbers as names, and -1 as no label. A column that holds anything else is left as it is."""
    numbers = {number for cell in column.unique().to_pylist() if cell for number in cell.split("|")}
    if not all(_CLASS_NUMBER.fullmatch(number) and float(number) < len(names) for number in numbers):
        return column
    name_of = {number: names[int(float(number))] for number in numbers if float(number) >= 0}
    return respelt(column, lambda cell: one_label(map(name_of.get, cell.split("|"))))
