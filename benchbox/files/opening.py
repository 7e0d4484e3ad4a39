"""From a file to its bytes, and from bytes to text."""

import bz2
import codecs
import gzip
import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, Any

from benchbox.errors import BenchboxError
from benchbox.files.archives import Entry
from benchbox.files.failures import explaining
from benchbox.files.limits import check_unpacked
from benchbox.files.options import Options

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "delimited"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".feather"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    ".txt": "lines",
}
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BLOCK_BYTES = 1 << 20
_DETECTED_BYTES = 3_000_000
_SAMPLE_CHARACTERS = 1 << 18
_UNDECODABLE = "\udfff"  # Half a surrogate pair, which no valid text holds.
codecs.register_error("benchbox.mark", lambda error: (_UNDECODABLE, error.end))


def suffix_of(file: Entry) -> str:
    """The suffix that names a file's format, in lower case and under any that names its compression."""
    name = PurePath(file.name.lower())
    return PurePath(name.stem).suffix if name.suffix in _DECOMPRESSORS else name.suffix


def format_of(file: Entry) -> str | None:
    return FORMATS.get(suffix_of(file))


def is_on_disk(file: Entry) -> bool:
    """Whether a file's bytes lie on disk as they are: neither compressed nor in an archive."""
    return isinstance(file, Path) and not _decompressor(file)


@contextmanager
def open_bytes(file: Entry) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed if its name says so."""
    decompressor = _decompressor(file)
    with explaining(file.name), file.open("rb") as stream:
        yield decompressor(stream) if decompressor else stream


@contextmanager
def open_seekable(file: Entry) -> Iterator[IO[bytes]]:
    """As `open_bytes`, for formats that are not read from front to back."""
    _check_compression(file)
    with open_bytes(file) as stream:
        yield stream if is_on_disk(file) else io.BytesIO(stream.read())


def _decompressor(file: Entry) -> Callable[..., Any] | None:
    return _DECOMPRESSORS.get(PurePath(file.name.lower()).suffix)


def _check_compression(file: Entry) -> None:
    """Refuse a file that unpacks past the limit, before any of it is held or parsed."""
    if decompressor := _decompressor(file):
        with explaining(file.name), file.open("rb") as packed, decompressor(packed) as unpacked:
            while unpacked.read(_BLOCK_BYTES):
                check_unpacked(file.name, unpacked.tell(), packed.tell())


@dataclass(frozen=True)
class TextFile:
    """A file of text, and its encoding."""

    file: Entry
    encoding: str
    content: bytes | None
    """All its bytes, if they are few, so that a small file is read only once."""

    @classmethod
    def of(cls, file: Entry, options: Options) -> "TextFile":
        _check_compression(file)
        with open_bytes(file) as stream:
            start = stream.read(_DETECTED_BYTES + 1)
        encoding = _named_encoding(options) or _detected_encoding(start, options)
        return cls(file, encoding, content=start if len(start) <= _DETECTED_BYTES else None)

    @property
    def name(self) -> str:
        return self.file.name

    @cached_property
    def sample_lines(self) -> list[str]:
        return io.StringIO(self.sample).readlines()

    @cached_property
    def sample(self) -> str:
        """The first lines, from which the format is recognised."""
        with self.open() as stream:
            start = stream.read(_SAMPLE_CHARACTERS)
        return start if len(start) < _SAMPLE_CHARACTERS else start.rpartition("\n")[0] or start

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """The text, with every kind of line end as a line feed and no byte-order mark."""
        with explaining(self.name), self._decoded("strict") as start, self._decoded("strict") as stream:
            try:
                if start.read(1) == "\ufeff":
                    stream.read(1)
                yield stream
            except UnicodeError:
                raise BenchboxError(
                    f"Cannot decode line {self._undecodable_line():,} of {self.name} as {self.encoding}. "
                    "Save the file as UTF-8, or name its encoding, as in [encoding=cp1252]."
                ) from None

    def read(self) -> str:
        with self.open() as stream:
            return stream.read()

    @contextmanager
    def _decoded(self, errors: str) -> Iterator[IO[str]]:
        if self.content is not None:
            yield io.TextIOWrapper(io.BytesIO(self.content), self.encoding, errors)
        else:
            with open_bytes(self.file) as stream:
                yield io.TextIOWrapper(stream, self.encoding, errors)

    def _undecodable_line(self) -> int:
        with self._decoded("benchbox.mark") as lines, suppress(UnicodeError):
            return next((number for number, line in enumerate(lines, 1) if _UNDECODABLE in line), 1)
        return 1


def _named_encoding(options: Options) -> str | None:
    try:
        io.TextIOWrapper(io.BytesIO(), options.encoding or "utf-8")
    except (LookupError, ValueError):
        raise BenchboxError(f"Unknown encoding {options.encoding!r}. Use a name such as utf-8 or cp1251.") from None
    return options.encoding


def _detected_encoding(content: bytes, options: Options) -> str:
    import chardet

    # Ordinary ASCII can pass for UTF-7 or HZ.
    found = chardet.detect(content, max_bytes=_DETECTED_BYTES, prefer_superset=False, exclude_encodings=("utf-7", "hz"))
    encoding = found["encoding"] or "utf-8"
    if content.isascii() and content.decode(encoding, "replace") == content.decode():
        return "utf-8"  # Its first character beyond ASCII may come after those that chardet saw.
    if not encoding.lower().startswith("utf"):
        options.notes.append(f"Read text that is not UTF-8 as {encoding}. If it is something else, set encoding=.")
    return encoding
