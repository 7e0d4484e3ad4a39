"""Reads a corpus's files, of any size, into a table, and accounts for the rows that are left out."""

import gzip
import json
import zlib
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import benchbox

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pd.DataFrame"
Row: TypeAlias = tuple[str, ...]

CHUNK_ROWS = 2000
PLACES_SHOWN = 20
HEAD_BYTES = 1 << 16


class Omissions:
    """What was left out of which file, and why. It holds positions, never text."""

    def __init__(self) -> None:
        self._places: dict[tuple[Path, str, str], list[int]] = defaultdict(list)

    def add(self, file: Path, number: int, reason: str, unit: str = "line") -> None:
        self._places[file, unit, reason].append(number)

    def notes(self) -> list[str]:
        return [
            f"{file.name}: left out {len(numbers):,} with {reason} ({_places(unit, numbers)})."
            for (file, unit, reason), numbers in self._places.items()
        ]


def table(corpus: str, columns: tuple[str, ...], rows: Iterable[Row], omissions: Omissions) -> Frame:
    """The rows as Arrow-backed strings. Only one chunk at a time is held as Python objects."""
    import pyarrow as pa

    remaining = iter(rows)
    batches = []
    while chunk := list(islice(remaining, CHUNK_ROWS)):
        batches.append(pa.record_batch([_strings(column) for column in zip(*chunk, strict=True)], names=columns))
        benchbox.progress(f"read {(len(batches) - 1) * CHUNK_ROWS + len(chunk):,} rows")
    if not batches:
        problem = f"The files of {corpus} hold no usable row: see `benchbox show {corpus}` for their format."
        raise benchbox.BenchboxError(" ".join([problem, *omissions.notes()[:PLACES_SHOWN]]))
    frame = pa.Table.from_batches(batches).to_pandas()
    frame.attrs["notes"] = omissions.notes()
    return frame


def _strings(column: Row) -> Any:
    import pyarrow as pa

    # JSON can spell half a surrogate pair, which UTF-8 cannot hold.
    return pa.array([text.encode(errors="replace") for text in column], pa.large_string())


def _places(unit: str, numbers: list[int]) -> str:
    distinct = list(dict.fromkeys(numbers))
    shown = ", ".join(map(str, distinct[:PLACES_SHOWN]))
    more = f" and {len(distinct) - PLACES_SHOWN:,} more" if len(distinct) > PLACES_SHOWN else ""
    return f"{unit}{'s' * (len(distinct) > 1)} {shown}{more}"


@contextmanager
def open_file(file: Path) -> Iterator[BufferedIOBase]:
    """The file's bytes, unpacked if it is gzipped."""
    try:
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise benchbox.BenchboxError(f"Cannot read {file}: {error}. Replace it with a whole, readable copy.") from error


def text_lines(file: Path, encoding: str = "utf-8") -> list[str]:
    """The lines of a small file. Only CR and LF end one, since a text may hold Unicode's other line breaks."""
    with open_file(file) as stream:
        return [line.decode(encoding, errors="replace") for line in stream.read().removeprefix(BOM_UTF8).splitlines()]


class Document(NamedTuple):
    value: Any
    number: int
    unit: str
    """What `number` counts: lines or items."""


def documents(file: Path, omissions: Omissions) -> Iterator[Document]:
    """The items of an array, a run of indented objects, or JSON lines."""
    with open_file(file) as stream:
        head = stream.read(HEAD_BYTES)
    start = len(BOM_UTF8) if head.startswith(BOM_UTF8) else 0
    first, _, rest = head[start:].lstrip().partition(b"\n")
    if first.startswith(b"["):
        return _streamed(file, start, "item")
    if first.startswith(b"{") and not first.rstrip().endswith(b"}") and rest.startswith((b" ", b"\t", b'"')):
        return _streamed(file, start, "")
    return _lines(file, omissions)


def _lines(file: Path, omissions: Omissions) -> Iterator[Document]:
    with open_file(file) as stream:
        for number, line in enumerate(stream, 1):
            try:
                if not line.isspace():
                    yield Document(json.loads(line), number, "line")
            except (ValueError, RecursionError):
                omissions.add(file, number, "invalid JSON")


def _streamed(file: Path, start: int, prefix: str) -> Iterator[Document]:
    import ijson

    number = 0
    with open_file(file) as stream:
        stream.seek(start)
        try:
            for number, value in enumerate(ijson.items(stream, prefix, multiple_values=True, buf_size=1 << 20), 1):
                yield Document(value, number, "item")
        except (ijson.JSONError, UnicodeError):  # The parser's own message would quote the corpus.
            problem = f"{file} is cut short or is not valid UTF-8 JSON after item {number:,}. Export it again."
            raise benchbox.BenchboxError(problem) from None
