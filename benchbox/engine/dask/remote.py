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
from benchbox.engine.pool import LocalPool
from benchbox.engine.resources import memory_budget
from benchbox.engine.stage import Entry, Facts

PROGRESS_TOPIC = "benchbox-progress"
Chunk = dict[str, bytes]
"""A stretch of a folder's files, by their names."""
_CHUNK_BYTES = 8 << 20
_IDLE_SECONDS = 60
_sessions: dict[str, "Session"] = {}
_sessions_lock = threading.RLock()


def count_chunks(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir()) // _CHUNK_BYTES + 1


def pack(folder: Path, number: int) -> Chunk:
    """Read one chunk of the files, laid end to end."""
    chunk = {}
    start = number * _CHUNK_BYTES
    for file in sorted(folder.iterdir()):
        size = file.stat().st_size
        if -_CHUNK_BYTES < start <= size:
            with file.open("rb") as stream:
                stream.seek(max(start, 0))
                chunk[file.name] = stream.read(_CHUNK_BYTES + min(start, 0))
        start -= size
    return chunk


def unpack(folder: Path, chunk: Chunk) -> None:
    """Append a chunk to the files. Chunks must arrive in order."""
    for name, content in chunk.items():
        with (folder / name).open("ab") as stream:
            stream.write(content)


@dataclass(frozen=True)
class RunInfo:
    """Enough about a run to set up its session, at first or after a long pause."""

    id: str
    helpers: bytes


@dataclass(frozen=True)
class JobResult:
    """How a job ended, and which entry holds its files."""

    report: Report
    log: str
    entry: str = ""
    chunks: int = 0


def content_key(folder: Path, expires: float | None) -> str:
    return digest(digest_files([folder]), expires)


def handle(run: RunInfo, request: Callable[["Session"], Any]) -> Any:
    """Apply a request to the run's session on this worker. It is the one task that Dask runs."""
    worker = distributed.get_worker()
    with _sessions_lock:
        session = _sessions[run.id] = _sessions.get(run.id) or Session(run, worker)
        task = worker.get_current_task()
        session.tasks.add(task)
    try:
        return request(session)
    finally:
        with _sessions_lock:
            session.last_used = time.monotonic()
            session.tasks.remove(task)


def end_session(run_id: str) -> None:
    if session := _sessions.get(run_id):
        session.ended.set()


class Session:
    """What a Dask worker keeps for one run: a pool of processes, and the entries that it has."""

    def __init__(self, run: RunInfo, worker: Any) -> None:
        self.tasks: set[str] = set()
        self.last_used = time.monotonic()
        self.ended = threading.Event()
        self._worker = worker
        self._cache = Cache()
        self._entries: dict[str, Entry] = {}
        with ExitStack() as stack:
            stack.enter_context(self._cache.in_use())
            self._scratch = stack.enter_context(self._cache.drafting(uuid.uuid4().hex))
            budget = min(memory_budget(), worker.memory_manager.memory_limit or sys.maxsize)
            self._pool = LocalPool(worker.state.nthreads, budget, self._import_path(run.helpers))
            stack.callback(self._pool.close)
            threading.Thread(target=self._close_when_ended, args=(run.id, stack.pop_all()), daemon=True).start()

    def count_gpus(self) -> int:
        return len(self._pool.gpus)

    def missing(self, names: list[str]) -> list[str]:
        """List those of the entries that this machine lacks."""
        for name in names:
            if name not in self._entries and (entry := self._cache.find(name)):
                self._entries[name] = entry
        return [name for name in names if name not in self._entries]

    def receive(self, request_id: str, chunk: Chunk) -> None:
        unpack(self._folder(request_id), chunk)

    def keep(self, request_id: str, expires: float | None) -> str:
        """Move what was received or made into this machine's cache, and return its name."""
        folder = self._folder(request_id)

        def move(draft: Path) -> Facts:
            folder.replace(draft)
            return {}

        name = content_key(folder, expires)
        self._entries[name] = self._cache.remember(name, move, expires)
        shutil.rmtree(folder.parent)
        return name

    def run_job(self, request_id: str, job: Job, names: dict[str, str]) -> JobResult:
        inputs = {role: replace(job.inputs[role], folder=self._entries[name].folder) for role, name in names.items()}
        job = replace(job, inputs=inputs, folder=self._folder(request_id))
        report = self._pool.run(job, self._relay(request_id))
        if report.status != "ok":
            return JobResult(report, job.read_log())
        name = self.keep(request_id, job.expires)
        return JobResult(report, "", name, count_chunks(self._entries[name].folder))

    def send(self, name: str, number: int) -> Chunk:
        return pack(self._entries[name].folder, number)

    def _folder(self, request_id: str) -> Path:
        folder = self._scratch / request_id / "files"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _import_path(self, helpers: bytes) -> list[str]:
        """Give the workers' import path, without the working folder, where an old copy of a helper might lie."""
        archive = self._scratch / "helpers.zip"
        archive.write_bytes(helpers)
        return [*(folder for folder in sys.path if Path(folder).resolve() != Path.cwd()), str(archive)]

    def _relay(self, request_id: str) -> Listener:
        """Make a listener that passes progress on to the client, at most once a second."""
        due = 0.0

        def listener(message: str, done: float | None) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + 1
                self._worker.log_event(PROGRESS_TOPIC, [request_id, message, done])

        return listener

    def _close_when_ended(self, run_id: str, resources: ExitStack) -> None:
        with resources:
            while True:
                self.ended.wait(0.5)
                with _sessions_lock:
                    if self.ended.is_set() or self._abandoned():
                        del _sessions[run_id]
                        return

    def _abandoned(self) -> bool:
        """Tell whether the client has gone. One that is killed cannot end its session, but Dask cancels its tasks."""
        states = [getattr(self._worker.state.tasks.get(task), "state", None) for task in self.tasks]
        return "cancelled" in states or (not states and time.monotonic() - self.last_used > _IDLE_SECONDS)
