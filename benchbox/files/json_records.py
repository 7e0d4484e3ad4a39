"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from benchbox.errors import BenchboxError
from benchbox.files.grids import read_grid, unique_names
from benchbox.files.layout import SPLITS
from benchbox.files.opening import open_text
from benchbox.files.options import Options
from benchbox.files.strings import batched, from_values, spell
from benchbox.wording import listed

_decode = json.JSONDecoder(strict=False).decode


def read_json(path: Path, options: Options) -> Iterator[pa.Table]:
    with open_text(path, options) as stream:
        records = _records(stream, path, options)
        for first in records:
            if isinstance(first, list):
                rows = ([spell(cell) or "" for cell in _as_list(row)] for row in chain([first], records))
                yield from read_grid(rows, path.name, options)
            else:
                yield from map(_table, batched(chain([first], records)))


def _records(stream: IO[str], path: Path, options: Options) -> Iterator[Any]:
    """It is JSON Lines if the first line is a whole value and more follow, whatever the suffix says."""
    lines = ((number, line) for number, line in enumerate(stream, 1) if not line.isspace())
    head = [each for _, each in zip(range(2), lines, strict=False)]
    if len(head) == 2 and _is_whole(head[0][1]):
        return (_parsed(line, path, number) for number, line in chain(head, lines))
    stream.seek(0)
    return iter(_unwrapped(_parsed(stream.read(), path, 1), path, options) if head else [])


def _is_whole(line: str) -> bool:
    try:
        _decode(line)
    except ValueError:
        return False
    return True


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        line = first_line + min(error.lineno - 1, text.rstrip().count("\n"))
        raise BenchboxError(f"Line {line:,} of {path.name} is not valid JSON ({error.msg}). Correct it.") from None


def _unwrapped(document: Any, path: Path, options: Options) -> Iterable[Any]:
    """The records in a document: a list, a list under a key, a list per split, or any layout that pandas writes."""
    if not isinstance(document, dict):
        return _as_list(document)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if len(lists) > 1 and lists.keys() <= SPLITS.keys():
        return [_flat(record) | {"split": key} for key, records in lists.items() for record in records]
    nested = [key for key, value in lists.items() if value and isinstance(value[0], dict)]
    if len(nested) > 1:
        raise BenchboxError(f"{path.name} has several lists of records: {listed(nested)}. Save one of them alone.")
    if nested:
        return lists[nested[0]]
    if len(lists) == len(document):
        return _transposed({key: dict(enumerate(values)) for key, values in lists.items()})
    if all(isinstance(value, dict) for value in document.values()):
        by_column = options.count_known(document) or all(key.isdigit() for key in next(iter(document.values())))
        return _transposed(document) if by_column else document.values()
    return [document]


def _transposed(columns: dict[str, dict[Any, Any]]) -> list[dict[str, Any]]:
    rows = dict.fromkeys(chain.from_iterable(columns.values()))
    return [{name: values.get(row) for name, values in columns.items()} for row in rows]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _table(records: list[Any]) -> pa.Table:
    flat = [_flat(record) for record in records]
    keys = list(dict.fromkeys(chain.from_iterable(flat))) or ["text"]
    columns = [from_values([record.get(key) for record in flat]) for key in keys]
    return pa.table(columns, unique_names(spell(key) or "" for key in keys))


def _flat(record: Any) -> dict[str, Any]:
    """Nested fields under names such as `review.text`. A bare value is a text."""
    if not isinstance(record, dict):
        return {"text": record}
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= {f"{key}.{name}": each for name, each in _flat(value).items()} if type(value) is dict else {key: value}
    return flat
