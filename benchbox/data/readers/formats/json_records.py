"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import listed
from benchbox.data.readers.formats import chat, doccano, label_studio, prodigy, spacy
from benchbox.data.readers.formats.annotations import records_in
from benchbox.data.readers.grids import SAMPLE_ROWS, read_grid, unique_names
from benchbox.data.readers.options import SPLITS, Options
from benchbox.data.readers.sources import TextFile, check_shape, explaining, format_of
from benchbox.data.readers.strings import batched, from_values, spell

_TOOLS = (label_studio, prodigy, spacy, chat, doccano)
# Every value ends as a string, and `int` refuses thousands of digits.
_decode = json.JSONDecoder(strict=False, parse_int=str).decode


def recognises(file: TextFile, _options: Options) -> bool:
    if format_of(file.file):
        is_json_lines = file.sample.startswith("{") and _is_whole(file.sample.partition("\n")[0])
        return format_of(file.file) == "json" or is_json_lines
    return file.sample.replace("\n", "").replace(" ", "").startswith(('{"', '[{"'))


def read(file: TextFile, options: Options) -> Iterator[pa.Table]:
    with explaining(file.name):
        yield from tables_of(map(spacy.as_record, _records(file, options)), file.name, options)


def tables_of(records: Iterator[Any], source: str, options: Options) -> Iterator[pa.Table]:
    sample = list(islice(records, SAMPLE_ROWS))
    records = chain(sample, records)
    if sample and isinstance(sample[0], list):
        rows = ([spell(cell) or "" for cell in _as_list(row)] for row in records)
        yield from read_grid(enumerate(rows, 1), source, options, unit="row")
        return
    tool = next((tool for tool in _TOOLS if any(map(tool.recognises, records_in(sample)))), None)
    if tool:
        # For training, a tool's reader sees the whole file, since several records may be about one text.
        groups = batched(records) if options.predicting else [list(records)]
        records = chain.from_iterable(tool.convert(list(map(_as_record, group)), options) for group in groups)
    yield from _tables(records, source, options)


def _records(file: TextFile, options: Options) -> Iterator[Any]:
    """It is JSON Lines if the first line is a whole value and more follow, whatever the suffix says."""
    with file.open() as stream:
        unmarked = (line.removeprefix("\ufeff") for line in stream)  # Joined files keep their byte-order marks.
        lines = ((number, line) for number, line in enumerate(unmarked, 1) if line.strip())
        head = list(islice(lines, 2))
        if len(head) == 2 and _is_whole(head[0][1]):
            yield from (_parsed(line, file.name, number) for number, line in chain(head, lines))
        elif head:
            yield from _unwrapped(_parsed(file.read(), file.name, 1), file.name, options)


def _is_whole(line: str) -> bool:
    try:
        _decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _parsed(text: str, source: str, first_line: int) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        line = first_line + min(error.lineno - 1, text.rstrip().count("\n"))
        raise BenchboxError(f"Line {line:,} of {source} is not valid JSON ({error.msg}). Correct it.") from None
    except RecursionError:
        raise BenchboxError(
            f"The JSON from line {first_line:,} of {source} is nested too deeply. Flatten it."
        ) from None


def _unwrapped(document: Any, source: str, options: Options) -> Iterable[Any]:
    """The records in a document: a list, a list under a key, a list per split, or any layout that pandas writes."""
    if not isinstance(document, dict) or any(tool.recognises(document) for tool in _TOOLS):
        return _as_list(document)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    splits = [key for key in lists if key in SPLITS]
    if len(splits) > 1:
        if others := [key for key in lists if key not in splits]:
            options.notes.append(f"Left out {listed(others)}, beside the train, validation and test rows of {source}.")
        return [_as_record(spacy.as_record(record)) | {"split": key} for key in splits for record in lists[key]]
    nested = [key for key, value in lists.items() if value and isinstance(value[0], dict)]
    if len(nested) > 1:
        raise BenchboxError(f"{source} has several lists of records: {listed(nested)}. Save one of them alone.")
    if nested:
        return lists[nested[0]]
    if len(lists) == len(document):
        return _transposed({key: dict(enumerate(values)) for key, values in lists.items()})
    if all(isinstance(value, dict) for value in document.values()):
        by_column = options.count_known(document) or all(key.isdigit() for key in next(iter(document.values())))
        return _transposed(document) if by_column else document.values()
    return [document]


def _transposed(columns: dict[str, dict[Any, Any]]) -> Iterable[dict[str, Any]]:
    rows: dict[Any, dict[str, Any]] = {}
    for name, values in columns.items():
        for row, value in values.items():
            rows.setdefault(row, {})[name] = value
    return rows.values()


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_record(value: Any) -> dict[str, Any]:
    """A bare value is a text, and a list is a row of numbered columns."""
    if isinstance(value, list):
        return {f"column{position}": cell for position, cell in enumerate(value, 1)}
    return value if isinstance(value, dict) else {"text": value}


def _tables(records: Iterable[Any], source: str, options: Options) -> Iterator[pa.Table]:
    seen: set[str] = set()
    rows = values = 0
    for batch in batched(records):
        flat = [_flat(_as_record(record)) for record in batch]
        keys = list(dict.fromkeys(chain.from_iterable(flat))) or ["text"]
        seen.update(keys)
        rows += len(flat)
        values += sum(map(len, flat))
        remedy = "Each distinct key is a column, so keep only the fields that the records share."
        check_shape(source, rows=rows, columns=len(seen), values=values, remedy=remedy)
        columns = [from_values([record.get(key) for record in flat], options.is_text(key)) for key in keys]
        yield pa.table(columns, unique_names(spell(key) or "" for key in keys))


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Nested fields under names such as `review.text`."""
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= {f"{key}.{name}": each for name, each in _flat(value).items()} if type(value) is dict else {key: value}
    return flat
