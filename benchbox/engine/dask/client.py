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
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.registry.fingerprints import pack_helpers

FIRST_WAIT = 5
REPLACEMENT_WAIT = 60
_ATTEMPTS = 3
_CONNECT_SECONDS = 5


@dataclass(eq=False)
class Node:
    """One Dask worker."""

    address: str
    threads: int
    usable: bool = False
    gone: bool = False
    busy: int = 0
    holds: set[str] = field(default_factory=set)
    shipping: threading.Lock = field(default_factory=threading.Lock)


class Roster:
    def __init__(
        self, census: Callable[[], dict[str, int]], objection: Callable[[Node], str], note: Callable[[str], None]
    ) -> None:
        """`census` gives each worker's threads, and `objection` says why one must not be used, if it must not."""
        self._census, self._objection, self._note = census, objection, note
        self._nodes: dict[str, Node] = {}
        self._changed = threading.Condition()
        self._ended = ""

    def open(self) -> None:
        """Check the workers that are there now, and go on to check each that joins."""
        deadline = time.monotonic() + FIRST_WAIT
        while not (nodes := self._refresh()) and time.monotonic() < deadline:
            time.sleep(0.2)
        if not nodes:
            raise BenchboxError(self._ended or "The cluster has no workers. Start some with `dask worker ADDRESS`.")
        threading.Thread(target=self._watch, daemon=True).start()
        checks = ThreadPoolExecutor(32)
        objections = checks.map(self._admit, nodes)
        checks.shutdown(wait=False)
        if found := list(filter(None, objections)):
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
    def seat(self, sizes: dict[str, int]) -> Iterator[Node]:
        """A free thread on the worker that already holds most of these entries."""
        with self._changed:
            node = max(self._with_room(), key=lambda node: sum(sizes[name] for name in sizes if name in node.holds))
            node.busy += 1
        try:
            yield node
        finally:
            with self._changed:
                node.busy -= 1
                self._changed.notify_all()

    def _with_room(self) -> list[Node]:
        while not (free := [node for node in self.usable() if node.busy < node.threads]):
            self._require_open()
            if self.usable():
                self._changed.wait()
            elif not self._changed.wait_for(lambda: self._ended or self.usable(), REPLACEMENT_WAIT):
                self.close(f"The cluster has had no usable worker for {REPLACEMENT_WAIT} s.")
        return free

    def confirm(self) -> None:
        """Raise if the whole cluster has gone, which is no one job's failure."""
        self._present()
        self._require_open()

    def _require_open(self) -> None:
        if self._ended:
            raise BenchboxError(f"{self._ended} Finished cells are kept: run the same command again.")

    def _present(self) -> dict[str, int]:
        try:
            return self._census()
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
                threading.Thread(target=self._admit_late, args=(node,), daemon=True).start()
            time.sleep(0.5)

    def _admit(self, node: Node) -> str:
        objection = self._objection(node)
        with self._changed:
            node.usable = not objection
            self._changed.notify_all()
        return objection

    def _admit_late(self, node: Node) -> None:
        if (objection := self._admit(node)) and not node.gone:
            self._note(f"{objection} It will not be used.")


class ClusterPool:
    def __init__(
        self, address: str, parts: list[Component[Any]], registry: Registry, note: Callable[[str], None]
    ) -> None:
        """Connect, and make sure that every worker would run these parts just as this machine does."""
        self._note, self._survey = note, environment.Survey.of(parts, registry)
        self._answers = self._survey.answers(registry)
        self._visitor = remote.Visitor(uuid.uuid4().hex, pack_helpers(part.code for part in parts))
        self._names: dict[tuple[Path, float | None], str] = {}
        self._listeners: dict[str, Listener] = {}
        self._client = _connect(address)
        self._roster = Roster(self._client.nthreads, self._objection, note)
        try:
            self._client.subscribe_topic(remote.PROGRESS_TOPIC, lambda event: self._progressed(*event[1]))
            self._roster.open()
        except BaseException:
            self.close()
            raise

    def slots(self) -> int:
        """At least one, so that a job is there to wait for a replacement when every worker has gone."""
        return max(sum(node.threads for node in self._roster.usable()), 1)

    def run(self, job: Job, listener: Listener) -> Report:
        """A job's own failure is a report. Only trouble with the worker or the network earns another attempt."""
        names = {role: self._name(entry.folder, job.expires) for role, entry in job.inputs.items()}
        for _ in range(_ATTEMPTS):
            with self._roster.seat({names[role]: entry.size for role, entry in job.inputs.items()}) as node:
                try:
                    return self._run_on(node, job, names, listener)
                except Exception as error:
                    self._roster.confirm()
                    self._note(trouble := f"Trouble with the worker {node.address}. {describe(error)}")
        return Report("failed", error=f"Gave up after {_ATTEMPTS} attempts. {trouble}")

    def close(self) -> None:
        self._roster.close()
        with suppress(Exception):  # A worker that misses this notices for itself.
            self._client.run(remote.leave, self._visitor.id, on_error="ignore", callback_timeout=_CONNECT_SECONDS)
        self._client.close()

    def _run_on(self, node: Node, job: Job, names: dict[str, str], listener: Listener) -> Report:
        self._supply(node, {names[role]: entry.folder for role, entry in job.inputs.items()}, job.expires)
        self._listeners[ticket := uuid.uuid4().hex] = listener
        try:
            receipt: remote.Receipt = self._ask(node, "work", ticket, job, names)
        finally:
            del self._listeners[ticket]
        job.log.write_text(receipt.log, encoding="utf-8")
        if receipt.entry:
            self._collect(node, receipt, job.folder)
        return receipt.report

    def _supply(self, node: Node, folders: dict[str, Path], expires: float | None) -> None:
        """Send the entries that the worker lacks, once however many jobs want them."""
        with node.shipping:
            for name in self._ask(node, "lacks", list(folders)):
                ticket = uuid.uuid4().hex
                for number in range(remote.count(folders[name])):
                    self._ask(node, "receive", ticket, remote.pack(folders[name], number))
                if self._ask(node, "keep", ticket, expires) != name:
                    raise OSError("An input changed on its way to the worker.")
            node.holds.update(folders)

    def _collect(self, node: Node, receipt: remote.Receipt, folder: Path) -> None:
        shutil.rmtree(folder)  # An earlier attempt may have left part of its files.
        folder.mkdir()
        for number in range(receipt.parcels):
            remote.unpack(folder, self._ask(node, "send", receipt.entry, number))
        node.holds.add(receipt.entry)

    def _ask(self, node: Node, method: str, *arguments: object) -> Any:
        """Call a method of the worker's `Station`. Dask would wait for ever for a worker that has gone."""
        task = partial(remote.attend, self._visitor, methodcaller(method, *arguments))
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

    def _objection(self, node: Node) -> str:
        job = Job("survey", pickle.dumps((environment.answer, {"survey": self._survey})), {}, Path(), Limits())
        try:
            report = self._ask(node, "work", uuid.uuid4().hex, job, {}).report
        except Exception as error:
            report = Report("failed", error=describe(error))
        if report.status != "ok":
            return f"The worker {node.address} cannot run Benchbox. {report.error}"
        found = environment.differences(self._answers, report.facts["answers"])
        return found and f"The worker {node.address} differs from this machine: {found}."

    def _name(self, folder: Path, expires: float | None) -> str:
        if (folder, expires) not in self._names:
            self._names[folder, expires] = remote.content_key(folder, expires)
        return self._names[folder, expires]

    def _progressed(self, ticket: str, message: str, done: float | None) -> None:
        if listener := self._listeners.get(ticket):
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
