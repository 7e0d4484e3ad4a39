"""Reads JSON files of any size, one document at a time."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import benchbox
from benchbox_datasets.storage import reading
from benchbox_datasets.tables import Omissions

HEAD_BYTES = 1 << 16


class Document(NamedTuple):
    value: Any
    number: int
    unit: str
    """What `number` counts: lines or items."""


def documents(file: Path, omissions: Omissions) -> Iterator[Document]:
    """The items of an array, a run of indented objects, or JSON lines."""
    with reading(file) as stream:
        head = stream.read(HEAD_BYTES)
    start = len(BOM_UTF8) if head.startswith(BOM_UTF8) else 0
    first, _, rest = head[start:].lstrip().partition(b"\n")
    if first.startswith(b"["):
        return _streamed(file, start, "item")
    if first.startswith(b"{") and not first.rstrip().endswith(b"}") and rest.startswith((b" ", b"\t", b'"')):
        return _streamed(file, start, "")
    return _lines(file, omissions)


def _lines(file: Path, omissions: Omissions) -> Iterator[Document]:
    with reading(file) as stream:
        for number, line in enumerate(stream, 1):
            try:
                if not line.isspace():
                    yield Document(json.loads(line), number, "line")
            except (ValueError, RecursionError):
                omissions.add(file, number, "invalid JSON")


def _streamed(file: Path, start: int, prefix: str) -> Iterator[Document]:
    import ijson

    number = 0
    with reading(file) as stream:
        stream.seek(start)
        try:
            for number, value in enumerate(ijson.items(stream, prefix, multiple_values=True, buf_size=1 << 20), 1):
                yield Document(value, number, "item")
        except (ijson.JSONError, UnicodeError):  # The parser's own message would quote the corpus.
            problem = f"{file} is cut short or is not valid UTF-8 JSON after item {number:,}. Export it again."
            raise benchbox.BenchboxError(problem) from None
