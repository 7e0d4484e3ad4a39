"""From a path to a dataset's frame, or to a stream of its texts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import reduce
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchbox.errors import BenchboxError
from benchbox.files.binary import read_parquet, read_workbook
from benchbox.files.class_folders import read_folder
from benchbox.files.columns import Roles, choose_roles, find, text_columns
from benchbox.files.delimited import read_delimited, read_lines
from benchbox.files.json_records import read_json
from benchbox.files.layout import Part, existing, parts_of, unpacked
from benchbox.files.opening import format_of
from benchbox.files.options import Options, fold
from benchbox.files.strings import STRING, count, is_blank, to_frame
from benchbox.wording import counted, listed

_READERS = {
    "delimited": read_delimited,
    "json": read_json,
    "lines": read_lines,
    "parquet": read_parquet,
    "workbook": read_workbook,
}
_ROLES = ("text", "label", "split", "title", "date")


def read_frame(path: str | Path, test: str | Path | None, options: Options) -> pd.DataFrame:
    with ExitStack() as archives:
        parts = parts_of(archives.enter_context(unpacked(existing(path))))
        if test:
            parts = _with_test(parts, parts_of(archives.enter_context(unpacked(existing(test, beside=path)))))
        tables = [_whole_table(part, options) for _, part in parts]
    roles = choose_roles(tables[0], str(path), options)
    arranged = [_arranged(table, roles, part) for table, part in zip(tables, parts, strict=True)]
    frame = to_frame(pa.concat_tables(arranged, promote_options="default"))
    frame.attrs["notes"] = [*dict.fromkeys(options.notes), _choices(roles), *_dropped(options)]
    frame.attrs["text_columns"] = list(roles.text)
    if roles.no_label:
        frame.attrs["no_label"] = roles.no_label
    return frame


def read_texts(
    path: str | Path, options: Options, usual: Sequence[str], keep: Sequence[str], note: Callable[[str], object]
) -> Iterator[list[list[str]]]:
    with unpacked(existing(path)) as source:
        for _, part in parts_of(source):
            names: tuple[str, ...] = ()
            for table in _tables(part, options):
                if not names:
                    names = _usual(table, usual, options) or text_columns(table, str(path), options)
                    kept = [find(table, name, str(path)) for name in keep]
                    note(_choices(Roles(names)))
                for absent in {*names, *kept} - set(table.column_names):  # No JSON record in this batch has the field.
                    table = table.append_column(absent, pa.nulls(len(table), STRING))
                columns = _joined([table[name] for name in names]), *(table[name] for name in kept)
                yield [column.fill_null("").to_pylist() for column in columns]
    for each in (*dict.fromkeys(options.notes), *_dropped(options)):
        note(each)


def _dropped(options: Options) -> list[str]:
    return [f"Dropped {counted(rows, 'row')} {reason}." for reason, rows in options.dropped.items() if rows]


def _usual(table: pa.Table, usual: Sequence[str], options: Options) -> tuple[str, ...]:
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


def _with_test(train: list[Part], test: list[Part]) -> list[Part]:
    if len(test) > 1 or any(split == "test" for split, _ in train):
        raise BenchboxError("test= cannot be combined with a folder that holds its own train and test files.")
    return [*((split or "train", part) for split, part in train), ("test", test[0][1])]


def _tables(path: Path, options: Options) -> Iterator[pa.Table]:
    """The rows of a file or folder in batches, with every column as strings."""
    return (read_folder if path.is_dir() else _READERS[format_of(path) or "delimited"])(path, options)


def _whole_table(path: Path, options: Options) -> pa.Table:
    table = pa.concat_tables(list(_tables(path, options)) or [pa.table({})], promote_options="default")
    if not len(table):
        raise BenchboxError(f"{path.name} has no rows of data. Check that it is the right file.")
    empty = reduce(pc.and_, map(is_blank, table.columns))
    options.dropped["with nothing in any column"] += count(empty)
    return table.filter(pc.invert(empty)) if count(empty) else table


def _arranged(table: pa.Table, roles: Roles, part: Part) -> pa.Table:
    """The table with its columns under the names of their roles, followed by the rest."""
    split, path = part
    present = {fold(name) for name in table.column_names}
    texts = [find(table, name, path.name) for name in roles.text]
    others = {
        role: find(table, name, path.name)
        for role, name in roles.others.items()
        if role == "label" or fold(name) in present
    }
    columns = {"text": _joined([table[name] for name in texts])} | {role: table[name] for role, name in others.items()}
    if split and not (split == "train" and "split" in columns):
        columns["split"] = pa.repeat(pa.scalar(split, STRING), len(table))
    rest = [name for name in table.column_names if name not in (*texts, *others.values())]
    return pa.table(columns | {f"{name}.original" if name in _ROLES else name: table[name] for name in rest})


def _joined(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    if len(columns) == 1:
        return columns[0]
    filled = [column.fill_null("") for column in columns]
    return pc.utf8_trim_whitespace(pc.binary_join_element_wise(*filled, pa.scalar(" ", STRING)))


def _choices(roles: Roles) -> str:
    others = [f"{role} from {listed([name])}" for role, name in roles.others.items()]
    return f"Took {', '.join([f'text from {listed(roles.text)}', *others])}."
