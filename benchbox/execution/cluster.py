"""Workers on a Dask cluster. The client still schedules, and every entry passes through it: no disk is shared."""

import pickle
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

import distributed

from benchbox.errors import BenchboxError, describe
from benchbox.execution import parcels, station, survey
from benchbox.execution.job import Job, Limits, Report
from benchbox.execution.roster import Node, Roster
from benchbox.listeners import Listener
from benchbox.plugins.component import Component
from benchbox.plugins.provenance import pack_helpers
from benchbox.plugins.registry import Registry

_ATTEMPTS = 3
_CONNECT_SECONDS = 5


class ClusterPool:
    def __init__(
        self, address: str, parts: list[Component[Any]], registry: Registry, note: Callable[[str], None]
    ) -> None:
        """Connect, and make sure that every worker would run these parts just as this machine does."""
        self._note, self._survey = note, survey.Survey.of(parts, registry)
        self._answers = self._survey.answers(registry)
        self._visitor = station.Visitor(uuid.uuid4().hex, pack_helpers(part.code for part in parts))
        self._names: dict[tuple[Path, float | None], str] = {}
        self._listeners: dict[str, Listener] = {}
        self._client = _connect(address)
        self._roster = Roster(self._client.nthreads, self._objection, note)
        try:
            self._client.subscribe_topic(station.PROGRESS_TOPIC, lambda event: self._progressed(*event[1]))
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
            self._client.run(station.leave, self._visitor.id, on_error="ignore", callback_timeout=_CONNECT_SECONDS)
        self._client.close()

    def _run_on(self, node: Node, job: Job, names: dict[str, str], listener: Listener) -> Report:
        self._supply(node, {names[role]: entry.folder for role, entry in job.inputs.items()}, job.expires)
        self._listeners[ticket := uuid.uuid4().hex] = listener
        try:
            receipt: station.Receipt = self._ask(node, "work", ticket, job, names)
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
                for number in range(parcels.count(folders[name])):
                    self._ask(node, "receive", ticket, parcels.pack(folders[name], number))
                if self._ask(node, "keep", ticket, expires) != name:
                    raise OSError("An input changed on its way to the worker.")
            node.holds.update(folders)

    def _collect(self, node: Node, receipt: station.Receipt, folder: Path) -> None:
        shutil.rmtree(folder)  # An earlier attempt may have left part of its files.
        folder.mkdir()
        for number in range(receipt.parcels):
            parcels.unpack(folder, self._ask(node, "send", receipt.entry, number))
        node.holds.add(receipt.entry)

    def _ask(self, node: Node, method: str, *arguments: object) -> Any:
        """Call a method of the worker's `Station`. Dask would wait for ever for a worker that has gone."""
        task = partial(station.attend, self._visitor, methodcaller(method, *arguments))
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
        job = Job("survey", pickle.dumps((survey.answer, {"survey": self._survey})), {}, Path(), Limits())
        try:
            report = self._ask(node, "work", uuid.uuid4().hex, job, {}).report
        except Exception as error:
            report = Report("failed", error=describe(error))
        if report.status != "ok":
            return f"The worker {node.address} cannot run Benchbox. {report.error}"
        found = survey.differences(self._answers, report.facts["answers"])
        return found and f"The worker {node.address} differs from this machine: {found}."

    def _name(self, folder: Path, expires: float | None) -> str:
        if (folder, expires) not in self._names:
            self._names[folder, expires] = station.content_key(folder, expires)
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
