"""A folder with a text in each file, and a sub-folder for each class."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from benchbox.errors import BenchboxError
from benchbox.files.layout import entries, files_under
from benchbox.files.opening import format_of, open_text
from benchbox.files.options import Options
from benchbox.files.strings import batched, from_values
from benchbox.wording import listed

_NOT_TEXT = {".pdf", ".doc", ".docx", ".xls", ".xlsx", ".png", ".jpg", ".jpeg", ".gif", ".zip", ".parquet"}


def read_folder(folder: Path, options: Options) -> Iterator[pa.Table]:
    has_classes = any(entry.is_dir() for entry in entries(folder))
    for files in batched(_text_files(folder, has_classes, options)):
        names = [file.relative_to(folder) for file in files]
        columns = {"text": [_contents(file, options) for file in files], "file": [name.as_posix() for name in names]}
        if has_classes:
            columns["label"] = [name.parts[0] for name in names]
        yield pa.table({name: from_values(values) for name, values in columns.items()})


def _text_files(folder: Path, has_classes: bool, options: Options) -> Iterator[Path]:
    files = files_under(folder)
    tables = [file for file in files if format_of(file) not in ("lines", None)]
    if len(tables) > len(files) / 2 or (tables and not has_classes):
        names = listed(str(table.relative_to(folder)) for table in tables)
        raise BenchboxError(f"{folder.name} holds tables ({names}). Give one of them, or name them train and test.")
    for file in files:
        if has_classes and file.parent == folder:
            options.dropped["for files outside the class folders"] += 1
        elif file.suffix.lower() in _NOT_TEXT:
            options.dropped["for files that are not plain text"] += 1
        else:
            yield file


def _contents(file: Path, options: Options) -> str:
    with open_text(file, options) as stream:
        return stream.read().removesuffix("\n")
