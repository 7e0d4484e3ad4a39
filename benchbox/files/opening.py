"""From a path to bytes or text, and from a failure to a message."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from benchbox.errors import BenchboxError
from benchbox.files.options import Options

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "delimited"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    ".txt": "lines",
}
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, tarfile.TarError, RuntimeError)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# The library's guesses about language are turned off: they take some short UTF-8 files for Windows-1252.
_BY_VALIDITY: dict[str, Any] = {"threshold": 100, "steps": 1, "chunk_size": 1, "preemptive_behaviour": False}
_BLOCK_BYTES = 1 << 18


def format_of(path: Path) -> str | None:
    plain = path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path
    return FORMATS.get(plain.suffix.lower())


@contextmanager
def explaining(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Turn a failure to read a file into a message that names it."""
    failures: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except UnicodeError as error:
        raise _wrong_encoding(path) from error
    except failures as error:
        cause = getattr(error, "strerror", None) or error
        raise BenchboxError(
            f"Cannot read {path}: {cause}. Check that it is whole and is what its name says."
        ) from error


def open_bytes(path: Path) -> IO[bytes]:
    stream: IO[bytes] = _DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb")
    return stream


@contextmanager
def open_text(path: Path, options: Options) -> Iterator[IO[str]]:
    """A file's text, with every kind of line end as a line feed and no byte-order mark."""
    with explaining(path), open_bytes(path) as stream:
        encoding = options.encoding or _encoding_of(path)
        if encoding == "cp1252" and not options.encoding:
            options.notes.append("Read text that is not UTF-8 as Windows-1252. If it is something else, set encoding=.")
        try:
            text = io.TextIOWrapper(stream, encoding)
        except LookupError:
            raise BenchboxError(f"Unknown encoding {encoding!r}. Use a name such as utf-8 or cp1251.") from None
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text


def _encoding_of(path: Path) -> str:
    from charset_normalizer import from_bytes

    if not (match := from_bytes(_telling_block(path), cp_isolation=_ENCODINGS, **_BY_VALIDITY).best()):
        raise _wrong_encoding(path)
    return match.encoding


def _telling_block(path: Path) -> bytes:
    """The first block that is not ASCII, cut between characters. A file need not fit in memory."""
    with open_bytes(path) as stream:
        while block := bytearray(stream.read(_BLOCK_BYTES)):
            while not block[-2:].isascii() and (more := stream.read(2)):
                block += more
            if not block.isascii():
                return bytes(block)
    return b""


def _wrong_encoding(path: Path) -> BenchboxError:
    return BenchboxError(
        f"Cannot decode {path}: it is in another encoding, or mixes several. "
        "Save it as UTF-8, or name its encoding, as in [encoding=cp1251]."
    )
