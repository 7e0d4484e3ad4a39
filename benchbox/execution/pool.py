"""Workers on this machine, with no more running at once than its memory holds."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from benchbox.execution.job import Job, Report
from benchbox.execution.machine import memory_budget, usable_cores
from benchbox.execution.worker import Worker
from benchbox.listeners import Listener

_BARE_WORKER = 150 << 20


class LocalPool:
    def __init__(self, jobs: int | None = None, budget: int | None = None, path: Sequence[str] = ()) -> None:
        self._jobs, self._budget = jobs or usable_cores(), budget or memory_budget()
        self._path = path or sys.path
        self._idle: list[Worker] = []
        self._busy: dict[Worker, int] = {}  # Oldest first, each with the memory that it is expected to need.
        self._peaks: dict[str, int] = {}
        self._changed = threading.Condition()
        self._closed = False

    def slots(self) -> int:
        return self._jobs

    def run(self, job: Job, listener: Listener) -> Report:
        if not job.limits.memory:
            job = replace(job, limits=replace(job.limits, memory=self._budget))
        need = max(self._peaks.get(job.label, 0), _BARE_WORKER + 2 * sum(entry.size for entry in job.inputs.values()))
        again = False
        while True:
            with self._worker(job, need, new=again) as worker:
                report = worker.run(job, listener, lambda: self._must_yield(worker))
            if report:
                self._peaks[job.label] = report.facts.get("peak_mb", 0) << 20
                return report
            need, again = 2 * max(need, worker.memory), True

    @contextmanager
    def _worker(self, job: Job, need: int, new: bool) -> Iterator[Worker]:
        with self._changed:
            self._changed.wait_for(lambda: not self._busy or self._claimed() + need <= self._budget)
            if self._closed:
                raise InterruptedError
            worker = self._take(job, new)
            self._busy[worker] = need
            while self._idle and self._claimed() + sum(each.memory for each in self._idle) > self._budget:
                self._idle.pop().close()
        try:
            yield worker
        finally:
            with self._changed:
                del self._busy[worker]
                if worker.reusable and not self._closed:
                    self._idle.append(worker)
                else:
                    worker.close()
                self._changed.notify_all()

    def _take(self, job: Job, new: bool) -> Worker:
        """A worker may have died while it was idle, which is not the next job's fault."""
        if self._idle:
            self._idle.sort(key=lambda worker: worker.suits(job))
            worker = self._idle.pop()
            if worker.alive and worker.suits(job) and not new:
                return worker
            worker.close()
        return Worker(self._path)

    def _claimed(self) -> int:
        return sum(max(need, worker.memory) for worker, need in self._busy.items())

    def _must_yield(self, worker: Worker) -> bool:
        """When the estimates were too low, the youngest job gives way and waits for room."""
        with self._changed:
            crowded = len(self._busy) > 1 and sum(each.memory for each in self._busy) > self._budget
            return crowded and worker is next(reversed(self._busy))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()
            self._changed.wait_for(lambda: not self._busy, timeout=10)
