"""Opens files, compressed or in archives, as bytes and as text, within limits."""

import bz2
import codecs
import gzip
import io
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO, Any, Literal

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import clipped, listed, printable
from benchbox.data.readers.options import Options

_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,  # A zip file's password or unknown compression, and nesting that is too deep.
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    tarfile.TarError,
)
MAX_TEXT_BYTES = 50_000_000
MAX_COLUMNS = 5_000
_ALWAYS_UNPACKED_BYTES = 250_000_000
_MAX_COMPRESSION = 100  # Real text reaches about 20.
_ALWAYS_READ_CELLS = 5_000_000
_MAX_CELLS_PER_VALUE = 50
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_MAX_DEPTH = 100
Opener = Callable[[], IO[bytes]]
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


@contextmanager
def explaining(name: str, *also: type[Exception]) -> Iterator[None]:
    """Turn the errors of a damaged file into one that names it."""
    failures: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except failures as error:
        cause = clipped(printable(str(getattr(error, "strerror", None) or error)), 80).rstrip(".:")
        raise BenchboxError(
            f"Cannot read {name}: {cause}. Check that it is whole and is what its name says."
        ) from error


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    """Refuse a file that unpacks to far more than its own size."""
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, _MAX_COMPRESSION * packed):
        raise BenchboxError(
            f"{name} unpacks to more than the limit: {_ALWAYS_UNPACKED_BYTES // 10**6} MB, or {_MAX_COMPRESSION} times "
            "its own size if that is more. If it really holds that much text, give it as an uncompressed CSV file."
        )


def check_shape(name: str, *, rows: int, columns: int, values: int, remedy: str) -> None:
    """Refuse a table that is too wide, or is vast and nearly empty."""
    if columns > MAX_COLUMNS:
        raise BenchboxError(f"{name} has more columns than the limit of {MAX_COLUMNS:,}. {remedy}")
    if rows * columns > max(_ALWAYS_READ_CELLS, _MAX_CELLS_PER_VALUE * values):
        raise BenchboxError(
            f"{name} spreads {values:,} values over {rows * columns:,} cells. The limit is {_ALWAYS_READ_CELLS:,} "
            f"cells, or {_MAX_CELLS_PER_VALUE} for each value if that is more. {remedy}"
        )


@dataclass(eq=False)
class Member:
    """A file or folder in an archive, with the methods of `Path` that the readers use."""

    name: str
    opener: Opener | None = None
    children: dict[str, "Member"] = field(default_factory=dict)

    def is_file(self) -> bool:
        return self.opener is not None

    def is_dir(self) -> bool:
        return self.opener is None

    def iterdir(self) -> Iterator["Member"]:
        return iter(self.children.values())

    def open(self, _mode: Literal["rb"]) -> IO[bytes]:
        assert self.opener
        return self.opener()


Entry = Path | Member
"""A file or folder, on disk or in an archive."""


@contextmanager
def opened(path: Path) -> Iterator[Entry]:
    """The path itself, or the top folder of its contents if it is an archive."""
    name = path.name.lower()
    if path.is_dir() or not name.endswith((".zip", *_TAR_SUFFIXES)):
        yield path
        return
    with ExitStack() as stack:
        with explaining(path.name):
            if name.endswith(".zip"):
                files = zipped_files(stack.enter_context(zipfile.ZipFile(path)), path.name, path.stat().st_size)
            else:
                files = _tarred_files(path)
        yield _folder(path.name, files)


def zipped_files(archive: zipfile.ZipFile, name: str, size: int) -> list[tuple[str, Opener]]:
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    check_unpacked(name, sum(member.file_size for member in members), size)  # zipfile reads no more than is declared.
    return [(member.filename, partial(archive.open, member)) for member in members]


def _tarred_files(path: Path) -> list[tuple[str, Opener]]:
    """Read every file into memory in one pass, since a compressed tar cannot be read out of order."""
    contents: dict[str, bytes] = {}
    links: dict[str, str] = {}
    unpacked = 0
    with path.open("rb") as packed, tarfile.open(fileobj=packed) as archive:
        for member in archive:
            name = posixpath.normpath(member.name)
            unpacked += tarfile.BLOCKSIZE + max(member.size, 0)
            check_unpacked(path.name, unpacked, path.stat().st_size)
            if member.islnk() or member.issym():
                start = posixpath.dirname(name) if member.issym() else ""
                links[name] = posixpath.normpath(posixpath.join(start, member.linkname))
            elif stream := archive.extractfile(member):
                contents[name] = stream.read()
    if broken := [name for name, target in links.items() if target not in contents]:
        raise BenchboxError(
            f"{path.name} has links to files that it does not hold: {listed(broken, most=3)}. "
            "Pack it again with tar --dereference."
        )
    contents |= {name: contents[target] for name, target in links.items()}
    return [(name, partial(io.BytesIO, content)) for name, content in contents.items()]


def _folder(archive: str, files: list[tuple[str, Opener]]) -> Member:
    top = Member(archive)
    for name, opener in files:
        steps = [step for step in name.replace("\\", "/").split("/") if step not in ("", ".")]
        if not 0 < len(steps) <= _MAX_DEPTH or ".." in steps:
            raise BenchboxError(
                f"{archive} has a file at {listed([name])}, which is no place inside it. Pack it again."
            )
        member = top
        for step in steps:
            member = member.children.setdefault(step, Member(step))
            if member.is_file():
                break
        if member.is_file() or member.children:
            raise BenchboxError(f"{archive} uses the name {listed([name])} twice. Rename one, and pack it again.")
        member.opener = opener
    return top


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
