"""A folder with a text in each file, and a sub-folder for each class."""

from collections.abc import Iterator

import pyarrow as pa

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import listed
from benchbox.data.readers.folders import choose_among, entries, files_under
from benchbox.data.readers.options import Options
from benchbox.data.readers.sources import Entry, TextFile, format_of, suffix_of
from benchbox.data.readers.strings import batched, from_values

_NOT_TEXT = {".pdf", ".doc", ".docx", ".xls", ".xlsx", ".png", ".jpg", ".jpeg", ".gif", ".zip", ".parquet"}


def read_folder(folder: Entry, options: Options) -> Iterator[pa.Table]:
    has_classes = any(entry.is_dir() for entry in entries(folder))
    for files in batched(_text_files(folder, has_classes, options)):
        columns = {
            "text": [TextFile.of(file, options).read().removesuffix("\n") for _, file in files],
            "file": ["/".join(steps) for steps, _ in files],
        }
        if has_classes:
            columns["label"] = [steps[0] for steps, _ in files]
        yield pa.table({name: from_values(values) for name, values in columns.items()})


def _text_files(folder: Entry, has_classes: bool, options: Options) -> Iterator[tuple[tuple[str, ...], Entry]]:
    files = files_under(folder)
    tables = {"/".join(steps): file for steps, file in files.items() if format_of(file) not in ("lines", None)}
    if len(tables) > len(files) / 2 or (tables and not has_classes):
        raise BenchboxError(f"{folder.name} holds tables ({listed(tables)}). {choose_among(tables.values())}")
    for steps, file in files.items():
        if has_classes and len(steps) == 1:
            options.dropped["for files outside the class folders"] += 1
        elif suffix_of(file) in _NOT_TEXT:
            options.dropped["for files that are not plain text"] += 1
        else:
            yield steps, file
