"""What runs on a Dask worker: contained processes, and the entries that they read and write.

Entries are named by their content, so a copy left by an earlier run is never mistaken for a newer one.
"""

import shutil
import sys
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import distributed

from benchbox._utils.digests import digest, digest_files
from benchbox._utils.progress import Listener
from benchbox.engine.cache import Cache
from benchbox.engine.job import Job, Report
from benchbox.engine.pool import LocalPool, memory_budget
from benchbox.engine.stage import Entry, Facts

Parcel = dict[str, bytes]
_SIZE = 8 << 20
PROGRESS_TOPIC = "benchbox-progress"
_IDLE_SECONDS = 60
_stations: dict[str, "Station"] = {}
_opening = threading.RLock()


def count(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir()) // _SIZE + 1


def pack(folder: Path, number: int) -> Parcel:
    """One stretch of the files, laid end to end."""
    parcel, start = {}, number * _SIZE
    for file in sorted(folder.iterdir()):
        size = file.stat().st_size
        if -_SIZE < start <= size:
            with file.open("rb") as stream:
                stream.seek(max(start, 0))
                parcel[file.name] = stream.read(_SIZE + min(start, 0))
        start -= size
    return parcel


def unpack(folder: Path, parcel: Parcel) -> None:
    """Parcels must arrive in order."""
    for name, content in parcel.items():
        with (folder / name).open("ab") as stream:
            stream.write(content)


@dataclass(frozen=True)
class Visitor:
    """Enough about a run to set up its station, at first or after a long pause."""

    id: str
    helpers: bytes


@dataclass(frozen=True)
class Receipt:
    """How a job ended, and which entry holds its files."""

    report: Report
    log: str
    entry: str = ""
    parcels: int = 0


def content_key(folder: Path, expires: float | None) -> str:
    return digest(digest_files([folder]), expires)


def attend(visitor: Visitor, request: Callable[["Station"], Any]) -> Any:
    """The one task that Dask runs."""
    worker = distributed.get_worker()
    with _opening:
        station = _stations[visitor.id] = _stations.get(visitor.id) or Station(visitor, worker)
        station.tasks.add(task := worker.get_current_task())
    try:
        return request(station)
    finally:
        with _opening:
            station.last_used = time.monotonic()
            station.tasks.remove(task)


def leave(visitor_id: str) -> None:
    if station := _stations.get(visitor_id):
        station.left.set()


class Station:
    def __init__(self, visitor: Visitor, worker: Any) -> None:
        self.tasks: set[str] = set()
        self.last_used, self.left = time.monotonic(), threading.Event()
        self._worker, self._cache = worker, Cache()
        self._entries: dict[str, Entry] = {}
        with ExitStack() as stack:
            stack.enter_context(self._cache.in_use())
            self._scratch = stack.enter_context(self._cache.drafting(uuid.uuid4().hex))
            budget = min(memory_budget(), worker.memory_manager.memory_limit or sys.maxsize)
            self._pool = LocalPool(worker.state.nthreads, budget, self._import_path(visitor.helpers))
            stack.callback(self._pool.close)
            threading.Thread(target=self._close_when_left, args=(visitor.id, stack.pop_all()), daemon=True).start()

    def lacks(self, names: list[str]) -> list[str]:
        for name in names:
            if name not in self._entries and (entry := self._cache.find(name)):
                self._entries[name] = entry
        return [name for name in names if name not in self._entries]

    def receive(self, ticket: str, parcel: Parcel) -> None:
        unpack(self._folder(ticket), parcel)

    def keep(self, ticket: str, expires: float | None) -> str:
        """Move what was received or made into this machine's cache, and return its name."""
        folder = self._folder(ticket)

        def move(draft: Path) -> Facts:
            folder.replace(draft)
            return {}

        name = content_key(folder, expires)
        self._entries[name] = self._cache.remember(name, move, expires)
        shutil.rmtree(folder.parent)
        return name

    def work(self, ticket: str, job: Job, names: dict[str, str]) -> Receipt:
        inputs = {role: replace(job.inputs[role], folder=self._entries[name].folder) for role, name in names.items()}
        job = replace(job, inputs=inputs, folder=self._folder(ticket))
        report = self._pool.run(job, self._relay(ticket))
        if report.status != "ok":
            return Receipt(report, job.read_log())
        name = self.keep(ticket, job.expires)
        return Receipt(report, "", name, count(self._entries[name].folder))

    def send(self, name: str, number: int) -> Parcel:
        return pack(self._entries[name].folder, number)

    def _folder(self, ticket: str) -> Path:
        (folder := self._scratch / ticket / "files").mkdir(parents=True, exist_ok=True)
        return folder

    def _import_path(self, helpers: bytes) -> list[str]:
        """Without the working folder, where an old copy of a helper might lie."""
        (archive := self._scratch / "helpers.zip").write_bytes(helpers)
        return [*(folder for folder in sys.path if Path(folder).resolve() != Path.cwd()), str(archive)]

    def _relay(self, ticket: str) -> Listener:
        """Passes progress on to the client, at most once a second."""
        due = 0.0

        def listener(message: str, done: float | None) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + 1
                self._worker.log_event(PROGRESS_TOPIC, [ticket, message, done])

        return listener

    def _close_when_left(self, visitor_id: str, resources: ExitStack) -> None:
        with resources:
            while True:
                self.left.wait(0.5)
                with _opening:
                    if self.left.is_set() or self._abandoned():
                        del _stations[visitor_id]
                        return

    def _abandoned(self) -> bool:
        """A client that is killed cannot say goodbye, but Dask cancels its tasks."""
        states = [getattr(self._worker.state.tasks.get(task), "state", None) for task in self.tasks]
        return "cancelled" in states or (not states and time.monotonic() - self.last_used > _IDLE_SECONDS)
