"""Reads a path as a dataset's frame or as a stream of its texts, by the reader for its format."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchbox._utils.errors import BenchboxError
from benchbox._utils.spreadsheet import unguarded
from benchbox._utils.wording import listed
from benchbox.data.attrs import attrs_of
from benchbox.data.readers.columns import Roles, choose_roles, find, ignored_prose, is_categorical, text_columns
from benchbox.data.readers.folders import Part
from benchbox.data.readers.formats import (
    delimited,
    fasttext,
    hugging_face,
    json_records,
    label_studio,
    labelled_lines,
    lines,
    one_hot,
)
from benchbox.data.readers.formats.arrow import read_arrow, read_parquet
from benchbox.data.readers.formats.class_folders import read_folder
from benchbox.data.readers.formats.unsupported import refuse_unsupported
from benchbox.data.readers.formats.workbook import read_workbook
from benchbox.data.readers.grids import unique_names
from benchbox.data.readers.options import LABEL_NAMES, Options, fold
from benchbox.data.readers.parts import existing, parts_of, with_test
from benchbox.data.readers.sources import Entry, TextFile, format_of, opened
from benchbox.data.readers.strings import STRING, count, empty_rows, from_series, one_label, replaced, respelt, to_frame
from benchbox.data.row_numbers import Numbers, as_ranges

if TYPE_CHECKING:
    import pandas as pd

_BINARY_READERS = {"parquet": read_parquet, "arrow": read_arrow, "workbook": read_workbook}
_TEXT_READERS = (json_records, fasttext, labelled_lines, delimited, lines)
_CLASS_NUMBER = re.compile(r"(-1|\d{1,9})(\.0)?")
_ROLES = ("text", "label", "split", "title", "date")


def read_frame(source: str | Path | pd.DataFrame, options: Options) -> pd.DataFrame:
    """Read a file, folder or DataFrame as a dataset's frame."""
    import pandas as pd

    from benchbox.data.readers.dates import in_iso  # It needs dateutil, which a slim install lacks.

    frame = _from_frame(source, options) if isinstance(source, pd.DataFrame) else _from_path(source, options)
    if options.merge_labels is not None:
        attrs_of(frame)["merge_labels"] = options.merge_labels
    if options.date_order and "date" in frame:
        frame["date"] = in_iso(frame["date"], options.date_order)
    return frame


def read_texts(
    path: str | Path, options: Options, usual: Sequence[str], keep: Sequence[str], note: Callable[[str], object]
) -> Iterator[list[list[str]]]:
    """Yield batches of a file's texts, each with the side columns and those to `keep`."""
    with opened(existing(path)) as source:
        for part in parts_of(source, options):
            names: tuple[str, ...] = ()
            for table in _batches(part.entry, options):
                if not names:
                    _require_side_columns(table, options.side_columns, part.entry.name)
                    names = _usual(table, usual, options) or text_columns(table, Path(path), options)
                    kept = [find(table, name, Path(path).name) for name in (*options.side_columns, *keep)]
                    _refuse_cut_lines(table, [*names, *kept], part.entry.name, options)
                    note(_choices(Roles(names)))
                for absent in {*names, *kept} - set(table.column_names):  # No JSON record in this batch has the field.
                    table = table.append_column(absent, pa.nulls(len(table), STRING))
                columns = _joined([table[name] for name in names]), *(table[name] for name in kept)
                if len(table):
                    yield [column.fill_null("").to_pylist() for column in columns]
    for each in (*dict.fromkeys(options.notes), *options.dropped_notes):
        note(each)


def read_tables(path: str | Path, options: Options) -> Iterator[pa.Table]:
    """Yield a file's rows in batches, under its own column names."""
    with opened(existing(path)) as source:
        for part in parts_of(source, options):
            yield from _batches(part.entry, options)


def _require_side_columns(table: pa.Table, side: Sequence[str], source: str) -> None:
    if absent := [name for name in side if fold(name) not in map(fold, table.column_names)]:
        raise BenchboxError(
            f"{source} lacks {listed(absent)}, which the model was trained on beside the text. "
            "Add what is missing. A cell may be blank."
        )


def _batches(entry: Entry, options: Options) -> Iterator[pa.Table]:
    """The rows of a file or folder in batches, with every column as strings."""
    return map(_without_guards, _as_stored(entry, options))


def _without_guards(table: pa.Table) -> pa.Table:
    """In a table that Benchbox wrote, which its header shows, take away the apostrophe before a cell like `@help`."""
    if not {"row", "label"} <= set(table.column_names):
        return table
    columns = [respelt(each, unguarded) if count(pc.starts_with(each, "'")) else each for each in table.columns]
    return pa.table(columns, list(map(unguarded, table.column_names)), metadata=table.schema.metadata)


def _as_stored(entry: Entry, options: Options) -> Iterator[pa.Table]:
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


def _whole_table(part: Part, options: Options) -> tuple[pa.Table, Numbers]:
    """Read the rows of a part that hold anything, with names in place of class numbers, and give each one's number."""
    source = part.entry.name
    options.kept_records.clear()
    table = pa.concat_tables(list(_batches(part.entry, options)) or [pa.table({})], promote_options="default")
    numbers = 1 + (np.array(options.kept_records) if options.kept_records else np.arange(len(table)))
    if count(empty := empty_rows(table)):
        options.dropped["with nothing in any column"] += count(empty)
        table, numbers = table.filter(pc.invert(empty)), numbers[~empty.to_numpy()]
    if not len(table):
        dropped = "".join(f" {note}" for note in options.dropped_notes)
        raise BenchboxError(f"{source} has no rows of data.{dropped} Check that it is the right file.")
    if label_studio.recognises_table(table):
        tasks, first_rows = label_studio.convert_table(table, options)
        return tasks, numbers[first_rows]
    class_names = part.class_names | hugging_face.names_in_schema(table.schema.metadata, source)
    for column, names in class_names.items():
        if column in table.column_names:
            options.declared_labels.append(column)
            table = replaced(table, column, _with_names(table[column], names))
    return table, numbers


def _with_names(column: pa.ChunkedArray, names: list[str]) -> pa.ChunkedArray:
    """Class numbers as names, and -1 as no label. A column that holds anything else is left as it is."""
    numbers = {number for cell in column.unique().to_pylist() if cell for number in cell.split("|")}
    if not all(_CLASS_NUMBER.fullmatch(number) and float(number) < len(names) for number in numbers):
        return column
    name_of = {number: names[int(float(number))] for number in numbers if float(number) >= 0}
    return respelt(column, lambda cell: one_label(map(name_of.get, cell.split("|"))))


def _from_path(path: str | Path, options: Options) -> pd.DataFrame:
    with ExitStack() as archives:
        parts = parts_of(archives.enter_context(opened(existing(path))), options)
        if options.test:
            test = archives.enter_context(opened(existing(options.test, beside=path)))
            parts = with_test(parts, parts_of(test, options))
        tables, numbers = zip(*(_whole_table(part, options) for part in parts), strict=True)
    first_split = [table for table, part in zip(tables, parts, strict=True) if part.split == parts[0].split]
    training = pa.concat_tables(first_split, promote_options="default")
    roles = choose_roles(training, Path(path), options)
    arranged = []
    for table, part in zip(tables, parts, strict=True):
        is_training = part.split == parts[0].split
        own_roles = roles if is_training else _held_out_roles(table, part.entry.name, training, roles, options)
        arranged.append(_arranged(table, own_roles, part.entry.name, part.split))
    frame = to_frame(pa.concat_tables(arranged, promote_options="default"))
    in_every_part = [name for name in training.column_names if all(name in each.column_names for each in tables)]
    prose = ignored_prose(training.select(in_every_part), Path(path), options, roles)
    attrs_of(frame)["notes"] = [*dict.fromkeys(options.notes), _choices(roles), *prose, *options.dropped_notes]
    attrs_of(frame)["text_columns"] = list(roles.text)
    attrs_of(frame)["side_columns"] = list(roles.side)
    attrs_of(frame)["column_names"] = _original_names(roles, frame)
    attrs_of(frame)["row_numbers"] = [
        [part.entry.name, as_ranges(own)] for part, own in zip(parts, numbers, strict=True)
    ]
    if roles.no_label:
        attrs_of(frame)["no_label"] = roles.no_label
    return frame


def _from_frame(given: pd.DataFrame, options: Options) -> pd.DataFrame:
    if options.test:
        raise BenchboxError("test= is for files. Give the DataFrame a split column that says train or test.")
    if "text_columns" in given.attrs and {"text", "label"} <= set(given.columns) and not options.given:
        return given.copy()  # `read_dataset` has already chosen its columns.
    names = unique_names(map(str, given.columns))
    columns = [from_series(given.iloc[:, at], options.is_text(name)) for at, name in enumerate(names)]
    table = pa.table(columns, names)
    roles = choose_roles(table, None, options)
    frame = to_frame(_arranged(table, roles, "the DataFrame", split=None))
    frame.attrs = dict(given.attrs)
    if names_before := _original_names(roles, frame):
        attrs_of(frame)["column_names"] = names_before
    if set(frame.columns) != set(names):
        attrs_of(frame)["notes"] = [*attrs_of(given).get("notes", []), _choices(roles)]
    if prose := ignored_prose(table, None, options, roles):
        attrs_of(frame)["notes"] = [*attrs_of(frame).get("notes", []), *prose]
    if roles.text != ("text",) or options.given or prose:
        attrs_of(frame)["text_columns"] = list(roles.text)
    if options.columns is not None:
        attrs_of(frame)["side_columns"] = list(roles.side)
    if roles.no_label:
        attrs_of(frame).setdefault("no_label", roles.no_label)
    return frame


def _original_names(roles: Roles, frame: pd.DataFrame) -> dict[str, str]:
    """Map each column that `_arranged` has renamed, but for the text and the label, to the name that it had."""
    displaced = {f"{name}.original": name for name in _ROLES if f"{name}.original" in frame}
    return {role: name for role, name in roles.others.items() if role != name} | displaced


def _usual(table: pa.Table, usual: Sequence[str], options: Options) -> tuple[str, ...]:
    """Find the columns that a model was trained on, unless the user named others."""
    present = {fold(name): name for name in table.column_names}
    found = () if options.text else tuple(present[fold(name)] for name in usual if fold(name) in present)
    if 0 < len(found) < len(usual):
        raise BenchboxError(
            f"The model was trained on {listed(usual)} joined, but this file has only {listed(found)}. "
            "Add what is missing, or name the columns to use with text=."
        )
    if usual and not found and not options.text and list(usual) != ["text"]:
        options.notes.append(
            f"The model was trained on {listed(usual)}, which this file lacks. Check the column taken."
        )
    return found


def _refuse_cut_lines(table: pa.Table, used: list[str], source: str, options: Options) -> None:
    """Refuse a file with no header if words in another column may be the rest of each line's text."""
    if not _is_numbered(table) or options.text or options.separator:
        return
    for name in table.column_names:
        has_words = pc.any(pc.match_substring_regex(table[name], r"^\PN*\pL\PN*$|\pL\s+\pL")).as_py()
        is_label = is_categorical(table[name]) and "" not in table[name].unique().to_pylist()
        if name not in used and has_words and not is_label:
            raise BenchboxError(
                f"{source} has no header, and its lines may be whole texts or {table.num_columns} columns. "
                f"Say which after its name, with [separator=newline] or [text={used[0]}]."
            )


def _is_numbered(table: pa.Table) -> bool:
    return bool(table.column_names == unique_names([""] * table.num_columns))


def _held_out_roles(table: pa.Table, source: str, training: pa.Table, roles: Roles, options: Options) -> Roles:
    """The columns of a validation or test file, which is often published without its labels."""
    # Without a header, a missing column changes the numbers of the others.
    needed = roles.text if options.text else training.column_names
    if _is_numbered(training) and not set(needed) <= set(table.column_names):
        texts = text_columns(table, Path(source), Options())
        labels = tuple(
            name for name in table.column_names if name not in texts and _holds_classes(table[name], training, roles)
        )
        own = Roles(texts, labels[:1])
        options.notes.append(f"{source} has other columns than the training rows. {_choices(own)}")
        return own
    if not roles.label or set(map(fold, roles.label)) & set(map(fold, table.column_names)):
        return roles
    for name in table.column_names:
        is_new = fold(name) not in map(fold, training.column_names)
        if is_new and (fold(name) in LABEL_NAMES or _holds_classes(table[name], training, roles)):
            raise BenchboxError(
                f"{source} has no column {listed(roles.label)}, but {listed([name])} may be its label. "
                "If so, name it as in the training rows. If not, delete it."
            )
    options.notes.append(f"{source} has no column {listed(roles.label)}, so its rows have no label.")
    return replace(roles, label=())


def _holds_classes(column: pa.ChunkedArray, training: pa.Table, roles: Roles) -> bool:
    """Whether most of a column's values are classes of the training rows."""
    classes = roles.label if len(roles.label) != 1 else training[roles.label[0]].unique().drop_null().to_pylist()
    values = {fold(value) for value in column.unique().to_pylist() if value}
    return len(values & set(map(fold, classes))) > len(values) / 2


def _arranged(table: pa.Table, roles: Roles, source: str, split: str | None) -> pa.Table:
    """The table with its columns under the names of their roles, followed by the rest."""
    present = {fold(name) for name in table.column_names}
    texts = [find(table, name, source) for name in roles.text]
    labels = [find(table, name, source) for name in roles.label]
    others = {role: find(table, name, source) for role, name in roles.others.items() if fold(name) in present}
    table = one_hot.without_hidden(table, labels) if len(labels) > 1 else table
    columns = {"text": _joined([table[name] for name in texts])}
    if labels:
        columns["label"] = table[labels[0]] if len(labels) == 1 else one_hot.labels(table, labels)
    columns |= {role: table[name] for role, name in others.items()}
    if split and not (split == "train" and "split" in columns):
        columns["split"] = pa.repeat(pa.scalar(split, STRING), len(table))
    side = {name: find(table, name, source) for name in roles.side}  # Each part may spell them its own way.
    used = {*texts, *labels, *others.values(), *side.values()}
    rest = {name: name for name in table.column_names if name not in used} | side
    kept = {f"{name}.original" if name in _ROLES else name: table[own] for name, own in rest.items()}
    return pa.table(columns | kept)


def _joined(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    if len(columns) == 1:
        return columns[0]
    filled = [column.fill_null("") for column in columns]
    return pc.utf8_trim_whitespace(pc.binary_join_element_wise(*filled, pa.scalar(" ", STRING)))


def _choices(roles: Roles) -> str:
    chosen = {"text": roles.text, "label": roles.label} | {role: (name,) for role, name in roles.others.items()}
    return f"Took {', '.join(f'{role} from {listed(names)}' for role, names in chosen.items() if names)}."
