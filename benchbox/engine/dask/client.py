"""Sends jobs to a cluster's workers.

The client still schedules, and every entry passes through it: no disk is shared.
"""

import pickle
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

import distributed

from benchbox._utils.errors import BenchboxError, describe
from benchbox._utils.progress import Listener
from benchbox.engine.dask import environment, remote
from benchbox.engine.job import Job, Limits, Report
from benchbox.engine.resources import Resources
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.registry.fingerprints import pack_helpers

_FIRST_WAIT = 5
REPLACEMENT_WAIT = 60
_ATTEMPTS = 3
_CONNECT_SECONDS = 5


@dataclass(eq=False)
class Node:
    """One Dask worker."""

    address: str
    threads: int
    gpus: int = 0
    usable: bool = False
    gone: bool = False
    busy_threads: int = 0
    busy_gpus: int = 0
    holds: set[str] = field(default_factory=set)
    uploading: threading.Lock = field(default_factory=threading.Lock)


class NodeTracker:
    """Follows a cluster's workers as they join and leave, and shares them among jobs."""

    def __init__(
        self, list_workers: Callable[[], dict[str, int]], check: Callable[[Node], str], note: Callable[[str], None]
    ) -> None:
        """`list_workers` gives each worker's threads, and `check` says why one must not be used, if it must not."""
        self._list_workers = list_workers
        self._check = check
        self._note = note
        self._nodes: dict[str, Node] = {}
        self._changed = threading.Condition()
        self._ended = ""

    def open(self) -> None:
        """Check the workers that are there now, and go on to check each that joins."""
        deadline = time.monotonic() + _FIRST_WAIT
        while not (nodes := self._refresh()) and time.monotonic() < deadline:
            time.sleep(0.2)
        if not nodes:
            raise BenchboxError(self._ended or "The cluster has no workers. Start some with `dask worker ADDRESS`.")
        threading.Thread(target=self._watch, daemon=True).start()
        checks = ThreadPoolExecutor(32)
        problems = checks.map(self._enable, nodes)
        checks.shutdown(wait=False)
        if found := list(filter(None, problems)):
            raise BenchboxError("\n".join([*found, "Install the same Python, libraries and plugins on every machine."]))

    def close(self, why: str = "The run has ended.") -> None:
        with self._changed:
            self._ended = self._ended or why
            for node in self._nodes.values():
                node.gone = True
            self._changed.notify_all()

    def usable(self) -> list[Node]:
        with self._changed:
            return [node for node in self._nodes.values() if node.usable and not node.gone]

    @contextmanager
    def reserve(self, resources: Resources, sizes: dict[str, int]) -> Iterator[Node]:
        """Reserve a worker: one where the job can start at once, and then the one that holds most of its inputs.

        One free thread is enough to be sent there. The worker's own pool holds the job until the rest are free.
        """

        def preference(node: Node) -> tuple[bool, bool, int]:
            has_gpus = not resources.gpus or node.busy_gpus + resources.gpus <= node.gpus
            has_threads = node.busy_threads + resources.threads <= node.threads
            return has_gpus, has_threads, sum(size for name, size in sizes.items() if name in node.holds)

        with self._changed:
            node = max(self._wait_for_room(resources), key=preference)
            node.busy_threads += resources.threads
            node.busy_gpus += resources.gpus
        try:
            yield node
        finally:
            with self._changed:
                node.busy_threads -= resources.threads
                node.busy_gpus -= resources.gpus
                self._changed.notify_all()

    def _equipped(self, resources: Resources) -> list[Node]:
        """List the workers that have the GPUs that a job declares, or else as many as any has."""
        nodes = self.usable()
        gpus = min(resources.gpus, max((node.gpus for node in nodes), default=0))
        return [node for node in nodes if node.gpus >= gpus]

    def _wait_for_room(self, resources: Resources) -> list[Node]:
        while not (free := [node for node in self._equipped(resources) if node.busy_threads < node.threads]):
            self._require_open()
            if self.usable():
                self._changed.wait()
            elif not self._changed.wait_for(lambda: self._ended or self.usable(), REPLACEMENT_WAIT):
                self.close(f"The cluster has had no usable worker for {REPLACEMENT_WAIT} s.")
        return free

    def require_cluster(self) -> None:
        """Raise if the whole cluster has gone, which is no one job's failure."""
        self._present()
        self._require_open()

    def _require_open(self) -> None:
        if self._ended:
            raise BenchboxError(f"{self._ended} Finished cells are kept: run the same command again.")

    def _present(self) -> dict[str, int]:
        try:
            return self._list_workers()
        except Exception:  # Dask has many ways to say so.
            self.close("The connection to the scheduler was lost.")
            return {}

    def _refresh(self) -> list[Node]:
        """Mark the workers that have gone, and return the new ones."""
        present = self._present()
        with self._changed:
            for address in self._nodes.keys() - present.keys():
                self._nodes.pop(address).gone = True
            new = {address: Node(address, present[address]) for address in present.keys() - self._nodes.keys()}
            self._nodes |= new
            self._changed.notify_all()
            return list(new.values())

    def _watch(self) -> None:
        while not self._ended:
            for node in self._refresh():
                threading.Thread(target=self._enable_late, args=(node,), daemon=True).start()
            time.sleep(0.5)

    def _enable(self, node: Node) -> str:
        problem = self._check(node)
        with self._changed:
            node.usable = not problem
            self._changed.notify_all()
        return problem

    def _enable_late(self, node: Node) -> None:
        problem = self._enable(node)
        if problem and not node.gone:
            self._note(f"{problem} It will not be used.")


class ClusterPool:
    """Runs each job on a Dask worker, sending its inputs there and fetching its files."""

    def __init__(
        self, address: str, parts: list[Component[Any]], registry: Registry, note: Callable[[str], None]
    ) -> None:
        """Connect, and make sure that every worker would run these parts just as this machine does."""
        self._note = note
        self._dependencies = environment.Dependencies.of(parts, registry)
        self._versions = self._dependencies.versions(registry)
        self._needs_gpus = any(part.declaration.gpus for part in parts)
        self._run_info = remote.RunInfo(uuid.uuid4().hex, pack_helpers(part.code for part in parts))
        self._names: dict[tuple[Path, float | None], str] = {}
        self._listeners: dict[str, Listener] = {}
        self._client = _connect(address)
        self._nodes = NodeTracker(self._client.nthreads, self._check, note)
        try:
            self._client.subscribe_topic(remote.PROGRESS_TOPIC, lambda event: self._progressed(*event[1]))
            self._nodes.open()
        except BaseException:
            self.close()
            raise

    def slots(self) -> int:
        """Count the workers' threads. It is at least one, so that a job is there to wait for a replacement."""
        return max(sum(node.threads for node in self._nodes.usable()), 1)

    def run(self, job: Job, listener: Listener) -> Report:
        """Run a job. Only trouble with the worker or the network earns another attempt, not its own failure."""
        names = {role: self._name(entry.folder, job.expires) for role, entry in job.inputs.items()}
        sizes = {names[role]: entry.size for role, entry in job.inputs.items()}
        for _ in range(_ATTEMPTS):
            with self._nodes.reserve(job.resources, sizes) as node:
                try:
                    return self._run_on(node, job, names, listener)
                except Exception as error:
                    self._nodes.require_cluster()
                    trouble = f"Trouble with the worker {node.address}. {describe(error)}"
                    self._note(trouble)
        return Report("failed", error=f"Gave up after {_ATTEMPTS} attempts. {trouble}")

    def close(self) -> None:
        self._nodes.close()
        with suppress(Exception):  # A worker that misses this notices for itself.
            self._client.run(
                remote.end_session, self._run_info.id, on_error="ignore", callback_timeout=_CONNECT_SECONDS
            )
        self._client.close()

    def _run_on(self, node: Node, job: Job, names: dict[str, str], listener: Listener) -> Report:
        self._upload(node, {names[role]: entry.folder for role, entry in job.inputs.items()}, job.expires)
        request_id = uuid.uuid4().hex
        self._listeners[request_id] = listener
        try:
            result: remote.JobResult = self._call(node, "run_job", request_id, job, names)
        finally:
            del self._listeners[request_id]
        job.log.write_text(result.log, encoding="utf-8")
        if result.entry:
            self._download(node, result, job.folder)
        return result.report

    def _upload(self, node: Node, folders: dict[str, Path], expires: float | None) -> None:
        """Send the entries that the worker lacks, once however many jobs want them."""
        with node.uploading:
            for name in self._call(node, "missing", list(folders)):
                request_id = uuid.uuid4().hex
                for number in range(remote.count_chunks(folders[name])):
                    self._call(node, "receive", request_id, remote.pack(folders[name], number))
                if self._call(node, "keep", request_id, expires) != name:
                    raise OSError("An input changed on its way to the worker.")
            node.holds.update(folders)

    def _download(self, node: Node, result: remote.JobResult, folder: Path) -> None:
        shutil.rmtree(folder)  # An earlier attempt may have left part of its files.
        folder.mkdir()
        for number in range(result.chunks):
            remote.unpack(folder, self._call(node, "send", result.entry, number))
        node.holds.add(result.entry)

    def _call(self, node: Node, method: str, *arguments: object) -> Any:
        """Call a method of the worker's `Session`. Dask would wait for ever for a worker that has gone."""
        task = partial(remote.handle, self._run_info, methodcaller(method, *arguments))
        future = self._client.submit(task, key=f"benchbox-{method}-{uuid.uuid4().hex}", workers=[node.address])
        try:
            while not node.gone:
                with suppress(TimeoutError):
                    future.exception(timeout=0.5)
                if future.done():
                    return future.result(timeout=600)
            raise ConnectionError("It has left the cluster.")
        finally:
            future.release()

    def _check(self, node: Node) -> str:
        """Count the worker's GPUs if any part declares some, and say why it must not be used, if it must not."""
        call = pickle.dumps((environment.find_versions, {"dependencies": self._dependencies}))
        job = Job("find versions", call, inputs={}, folder=Path(), limits=Limits())
        try:
            node.gpus = self._call(node, "count_gpus") if self._needs_gpus else 0
            report = self._call(node, "run_job", uuid.uuid4().hex, job, {}).report
        except Exception as error:
            report = Report("failed", error=describe(error))
        if report.status != "ok":
            return f"The worker {node.address} cannot run Benchbox. {report.error}"
        found = environment.differences(self._versions, report.facts["versions"])
        return found and f"The worker {node.address} differs from this machine: {found}."

    def _name(self, folder: Path, expires: float | None) -> str:
        if (folder, expires) not in self._names:
            self._names[folder, expires] = remote.content_key(folder, expires)
        return self._names[folder, expires]

    def _progressed(self, request_id: str, message: str, done: float | None) -> None:
        if listener := self._listeners.get(request_id):
            listener(message, done)


def _connect(address: str) -> Any:
    try:
        distributed.comm.get_address_host(address)  # A client with a malformed address is slow and loud to close.
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BenchboxError(
            f"No Dask scheduler answers at {address}. Check the address, or start one with `dask scheduler`. "
            + describe(error)
        ) from error
