"""Finished stages on disk.

A stage's key has a folder, which holds an entry for each state of the inputs that its plugins were seen to read.
An entry is valid only while its files match its manifest.
"""

import json
import os
import re
import shutil
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict, cast

from benchbox._utils.digests import digest
from benchbox._utils.environment import cache_folder
from benchbox._utils.errors import BenchboxError
from benchbox._utils.storage import locked, replacing, to_json
from benchbox._utils.wording import parse_size
from benchbox.engine.stage import Entry, Facts
from benchbox.registry.inputs import InputChecker, Inputs, Scope, observing, with_locations

FORMAT = 2
DEFAULT_LIMIT = "10GB"
_TIDY_SECONDS = 3600
_KEY = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class Usage:
    """One entry, as pruning sees it."""

    folder: Path
    size: int
    last_used: float
    spent: bool
    """It has expired, or was never finished."""
    expires: float | None = None


class _Manifest(TypedDict):
    facts: Facts
    files: dict[str, list[int]]
    """Each file's size and checksum."""
    size: int
    expires: float | None
    observed: Inputs


def entry_name(key: str, observed: Inputs) -> str:
    return f"{key}/{digest(sorted(observed.items()))}"


@dataclass(frozen=True)
class Cache:
    """Finds, stores and prunes entries, in a folder that several runs may share."""

    root: Path = field(default_factory=lambda: cache_folder() / "stages")
    limit: int = field(default_factory=lambda: parse_size(os.environ.get("BENCHBOX_CACHE_LIMIT") or DEFAULT_LIMIT))
    _checker: InputChecker = field(default_factory=InputChecker)

    def find(self, key: str, plugins: frozenset[str] = frozenset()) -> Entry | None:
        """Find the key's entry whose inputs are as they are now, for plugins that lie at these paths."""
        for file in sorted(self.root.glob(f"{key}/*/manifest")):
            with suppress(OSError, ValueError):
                manifest = _read_manifest(file.parent)
                current = self._checker.unchanged(manifest["observed"], plugins)
                if current and (entry := self._checked(file.parent, manifest)):
                    return entry
        return None

    def get(self, name: str) -> Entry | None:
        """Get the entry of that name, whatever its inputs are now."""
        with suppress(OSError, ValueError):
            return self._checked(self.root / name, _read_manifest(self.root / name))
        return None

    def _checked(self, folder: Path, manifest: _Manifest) -> Entry | None:
        """Give the entry, unless it is damaged or expired."""
        if _expired(manifest) or _checksums(folder / "files") != manifest["files"]:
            return None
        with suppress(OSError):
            os.utime(folder / "manifest")
        return _entry(folder, manifest)

    def remember(
        self,
        key: str,
        make: Callable[[Path], Mapping[str, object]],
        expires: float | None = None,
        scope: Scope | None = None,
    ) -> Entry:
        """Find the entry, or make it in this process."""
        scope = scope or Scope()
        with self.drafting(key) as draft:
            if entry := self.find(key, scope.plugins):
                return entry
            with observing(scope) as observation:
                facts = dict(make(draft))
            return self.commit(draft, facts, expires, with_locations(observation.finish(), scope))

    @contextmanager
    def drafting(self, key: str) -> Iterator[Path]:
        """Open an empty folder for the key's files. Another run that wants the same key waits here."""
        draft = self.root / key / "draft"
        draft.parent.mkdir(parents=True, exist_ok=True)
        with locked(draft.parent / "lock"):
            self._tidied.unlink(missing_ok=True)
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def commit(self, draft: Path, facts: Facts, expires: float | None, observed: Inputs) -> Entry:
        """Turn a draft into an entry. Files move one by one, so that a run reading the old ones never misses one."""
        folder = self.root / entry_name(draft.parent.name, observed)
        files = folder / "files"
        checksums = _checksums(draft)
        files.mkdir(parents=True, exist_ok=True)
        for name in checksums:
            (files / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(files / name)
        for stray in {file.name for file in files.iterdir() if file.is_file()} - set(checksums):
            (files / stray).unlink()
        manifest: _Manifest = {
            "facts": facts,
            "files": checksums,
            "size": sum(size for size, _ in checksums.values()),
            "expires": facts.get("expires") if expires is None else expires,
            "observed": observed,
        }
        self._tidied.unlink(missing_ok=True)
        return _entry(folder, _write_manifest(folder, manifest))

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
        """Prune, unless nothing has been stored or has expired since the last time: it reads every manifest."""
        with suppress(OSError, ValueError):
            limit, until = map(float, self._tidied.read_text().split())
            if limit <= self.limit and time.time() < until:
                return
        with suppress(BenchboxError, OSError):
            self.prune(self.limit)

    @property
    def _tidied(self) -> Path:
        """A note of the last pruning's limit, and of when the next is due. Storing anything removes it."""
        return self.root / "benchbox-tidied"

    def usage(self) -> list[Usage]:
        return [_usage(folder) for key in self._key_folders() for folder in key.glob("*/")]

    def _key_folders(self) -> list[Path]:
        """List the folders that Benchbox made. Anything else here is someone else's, and is left alone."""
        locks = self.root.glob("*/lock")
        return [lock.parent for lock in locks if _KEY.fullmatch(lock.parent.name) and not lock.parent.is_symlink()]

    def prune(self, limit: int) -> list[Usage]:
        """Remove what is spent, then the least recently used until the rest fit. Returns what went."""
        if not self.root.exists():
            return []
        try:
            with locked(self.root / "lock", wait=False):
                entries = sorted(self.usage(), key=lambda entry: (not entry.spent, entry.last_used))
                total = sum(entry.size for entry in entries)
                removed = []
                for entry in entries:
                    if entry.spent or total > limit or not limit:
                        shutil.rmtree(entry.folder, ignore_errors=True)
                        total -= entry.size
                        removed.append(entry)
                for key in self._key_folders():
                    if not any(key.glob("*/")):
                        shutil.rmtree(key, ignore_errors=True)
                expiries = (entry.expires for entry in entries if entry.expires and not entry.spent)
                if limit:
                    with suppress(OSError):  # The disk may be full.
                        self._tidied.write_text(f"{limit} {min([time.time() + _TIDY_SECONDS, *expiries])}")
                return removed
        except BlockingIOError:
            raise BenchboxError("A run is using the cache. Try again when it has ended.") from None


def _entry(folder: Path, manifest: _Manifest) -> Entry:
    name = f"{folder.parent.name}/{folder.name}"
    return Entry(folder / "files", manifest["facts"], manifest["size"], name, manifest["observed"])


def _usage(folder: Path) -> Usage:
    with suppress(OSError, ValueError):
        manifest = _read_manifest(folder)
        return Usage(
            folder, manifest["size"], (folder / "manifest").stat().st_mtime, _expired(manifest), manifest["expires"]
        )
    size = 0
    for file in folder.rglob("*"):
        with suppress(OSError):  # A run may be at work on it.
            size += file.stat().st_size if file.is_file() else 0
    return Usage(folder, size, 0, spent=True)


def _write_manifest(folder: Path, manifest: _Manifest) -> _Manifest:
    """Write a manifest, and return it as it will be read back."""
    body = to_json(manifest).encode()
    with replacing(folder / "manifest", "wb") as stream:
        stream.write(_header(body) + b"\n" + body)
    return cast(_Manifest, json.loads(body))


def _read_manifest(folder: Path) -> _Manifest:
    header, _, body = (folder / "manifest").read_bytes().partition(b"\n")
    if header != _header(body):
        raise ValueError("damaged, or of another format")
    return cast(_Manifest, json.loads(body))


def _header(body: bytes) -> bytes:
    return b"format %d, checksum %d" % (FORMAT, zlib.crc32(body))


def _expired(manifest: _Manifest) -> bool:
    return manifest["expires"] is not None and manifest["expires"] < time.time()


def _checksums(folder: Path) -> dict[str, list[int]]:
    return {file.relative_to(folder).as_posix(): _checksum(file) for file in folder.rglob("*") if file.is_file()}


def _checksum(file: Path) -> list[int]:
    size = checksum = 0
    with file.open("rb", buffering=0) as stream:
        while block := stream.read(1 << 18):
            size += len(block)
            checksum = zlib.crc32(block, checksum)
    return [size, checksum]
