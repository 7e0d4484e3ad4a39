"""Finished stages on disk: a folder for each key, valid only while its files match its manifest."""

import json
import os
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchbox.errors import BenchboxError
from benchbox.folders import cache_folder
from benchbox.sizes import parse_size
from benchbox.stages.stage import Entry, Facts
from benchbox.storage import locked, replacing, to_json

FORMAT = 1
DEFAULT_LIMIT = "10GB"


@dataclass(frozen=True)
class Usage:
    """One entry, as pruning sees it."""

    folder: Path
    size: int
    last_used: float
    spent: bool
    """Expired, or never finished."""


@dataclass(frozen=True)
class Cache:
    root: Path = field(default_factory=lambda: cache_folder() / "stages")
    limit: int = field(default_factory=lambda: parse_size(os.environ.get("BENCHBOX_CACHE_LIMIT") or DEFAULT_LIMIT))

    def get(self, key: str) -> Entry | None:
        """The entry, unless it is absent, damaged or expired."""
        folder = self.root / key
        with suppress(OSError, ValueError):
            manifest = _read_manifest(folder)
            if not _expired(manifest) and _checksums(folder / "files") == manifest["files"]:
                with suppress(OSError):
                    os.utime(folder / "manifest")
                return Entry(folder / "files", manifest["facts"], manifest["size"])
        return None

    def remember(self, key: str, make: Callable[[Path], Facts], expires: float | None = None) -> Entry:
        """The entry, made in this process if it is not there."""
        with self.drafting(key) as draft:
            return self.get(key) or self.commit(draft, make(draft), expires)

    @contextmanager
    def drafting(self, key: str) -> Iterator[Path]:
        """An empty folder for the key's files. Another run that wants the same key waits here."""
        draft = self.root / key / "draft"
        draft.parent.mkdir(parents=True, exist_ok=True)
        with locked(draft.parent / "lock"):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def commit(self, draft: Path, facts: Facts, expires: float | None) -> Entry:
        """Files move in one by one, so that a run which is reading the old ones never finds one missing."""
        files, checksums = draft.parent / "files", _checksums(draft)
        files.mkdir(exist_ok=True)
        for name in checksums:
            (draft / name).replace(files / name)
        for stray in {file.name for file in files.iterdir()} - set(checksums):
            (files / stray).unlink()
        size = sum(size for size, _ in checksums.values())
        expires = facts.get("expires") if expires is None else expires
        manifest = _write_manifest(draft.parent, {"facts": facts, "files": checksums, "size": size, "expires": expires})
        return Entry(files, manifest["facts"], size)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep others from pruning meanwhile. The last run to leave brings the cache under its limit."""
        with ExitStack() as stack:
            try:
                self.root.mkdir(parents=True, exist_ok=True)
                stack.callback(self._tidy)
                stack.enter_context(locked(self.root / "lock", shared=True))
            except OSError as error:
                remedy = "Set BENCHBOX_CACHE to another folder."
                raise BenchboxError(f"Cannot write to the cache, {self.root}: {error.strerror}. {remedy}") from error
            yield

    def _tidy(self) -> None:
        with suppress(BenchboxError, OSError):
            self.prune(self.limit)

    def usage(self) -> list[Usage]:
        return [_usage(folder) for folder in self.root.glob("*/")]

    def prune(self, limit: int) -> list[Usage]:
        """Remove what is spent, then the least recently used until the rest fit. Returns what went."""
        if not self.root.exists():
            return []
        try:
            with locked(self.root / "lock", wait=False):
                entries = sorted(self.usage(), key=lambda entry: (not entry.spent, entry.last_used))
                total, removed = sum(entry.size for entry in entries), []
                for entry in entries:
                    if entry.spent or total > limit or not limit:
                        shutil.rmtree(entry.folder, ignore_errors=True)
                        total -= entry.size
                        removed.append(entry)
                return removed
        except BlockingIOError:
            raise BenchboxError("A run is using the cache. Try again when it has ended.") from None


def _usage(folder: Path) -> Usage:
    with suppress(OSError, ValueError):
        manifest = _read_manifest(folder)
        return Usage(folder, manifest["size"], (folder / "manifest").stat().st_mtime, _expired(manifest))
    size = 0
    for file in folder.glob("*/*"):
        with suppress(OSError):  # A run may be at work on it.
            size += file.stat().st_size
    return Usage(folder, size, 0, spent=True)


def _write_manifest(folder: Path, manifest: Facts) -> Facts:
    """Returns it as it will be read back."""
    body = to_json(manifest).encode()
    with replacing(folder / "manifest", "wb") as stream:
        stream.write(_seal(body) + b"\n" + body)
    return dict(json.loads(body))


def _read_manifest(folder: Path) -> Facts:
    seal, _, body = (folder / "manifest").read_bytes().partition(b"\n")
    if seal != _seal(body):
        raise ValueError("damaged, or of another format")
    return dict(json.loads(body))


def _seal(body: bytes) -> bytes:
    return b"format %d, checksum %d" % (FORMAT, zlib.crc32(body))


def _expired(manifest: Facts) -> bool:
    return manifest["expires"] is not None and manifest["expires"] < time.time()


def _checksums(folder: Path) -> dict[str, list[int]]:
    return {file.name: _checksum(file) for file in folder.iterdir()}


def _checksum(file: Path) -> list[int]:
    size = checksum = 0
    with file.open("rb", buffering=0) as stream:
        while block := stream.read(1 << 18):
            size, checksum = size + len(block), zlib.crc32(block, checksum)
    return [size, checksum]
