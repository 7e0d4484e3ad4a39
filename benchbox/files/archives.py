"""Zip and tar archives, seen as folders. Nothing is written to disk, so nothing can be left there."""

import io
import posixpath
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Literal

from benchbox.errors import BenchboxError
from benchbox.files.failures import explaining
from benchbox.files.limits import check_unpacked
from benchbox.wording import listed

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_MAX_DEPTH = 100

Opener = Callable[[], IO[bytes]]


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
