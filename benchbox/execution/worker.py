"""A worker process, seen from outside: started afresh, given jobs, and held to their limits."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from multiprocessing.connection import Pipe

from benchbox.execution.job import Job, Report
from benchbox.execution.process import GuardedProcess
from benchbox.listeners import Listener
from benchbox.plugins.inputs import state_of
from benchbox.privacy import private_environment
from benchbox.sizes import show_size

# One thread each: the cores go to stages side by side, and no result depends on how many there are.
_THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR", "RAYON")
_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in _THREADS} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONUNBUFFERED": "1",
}
_POLL_SECONDS = 0.1
_LEAK_ALLOWED = 150 << 20
_BYTES_PER_MODULE = 200 << 10


class Worker:
    def __init__(self, path: Sequence[str]) -> None:
        self.memory = 0
        self.reusable = True
        self._used = False
        self._remembering: frozenset[str] = frozenset()
        self._explained_memory = 0
        self._connection, far_end = Pipe()
        with far_end:
            command = [sys.executable, "-P", "-m", "benchbox.execution.worker_main", str(far_end.fileno())]
            environment = _ENVIRONMENT | private_environment()
            environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, path))
            self._process = GuardedProcess(command, environment, far_end.fileno())

    @property
    def alive(self) -> bool:
        return self._process.alive

    def suits(self, job: Job) -> bool:
        """What plugins have read here counts for every later job with plugins, so other plugins get another worker."""
        return not job.scope or self._remembering <= job.scope.plugins

    def run(self, job: Job, listener: Listener, must_yield: Callable[[], bool]) -> Report | None:
        """The job's report, or None if it should start again in a new worker."""
        self.reusable = False
        try:
            if not self._used:
                self._connection.recv()  # Starting up is not the job's time.
                self.memory = self._explained_memory = self._process.memory()
            self._connection.send(job)
            return self._watch(job, listener, must_yield)
        except (EOFError, OSError):
            return Report("failed", error=self._process.cause_of_death())

    def _watch(self, job: Job, listener: Listener, must_yield: Callable[[], bool]) -> Report | None:
        started = checked = time.monotonic()
        peak, timeout, memory = 0, job.limits.timeout, job.limits.memory
        while True:
            report = self._listen(listener)
            if time.monotonic() - checked >= _POLL_SECONDS:
                self._process.find_descendants()
                checked = time.monotonic()
            elif not report:
                continue
            self.memory = self._process.memory()
            peak = max(peak, self.memory, report.facts.pop("peak") if report else 0)
            if memory and peak > memory:
                error = f"Out of memory: it reached {show_size(peak)}, over the limit of {show_size(memory)}."
                return None if self._used else Report("failed", error=error)  # Earlier jobs may be to blame.
            if report:
                return self._finish(job, report, peak)
            if timeout and time.monotonic() - started > timeout:
                return Report("timeout", error=f"Timed out after {timeout:g} s.")
            if must_yield():
                return None

    def _listen(self, listener: Listener) -> Report | None:
        """Wait a moment for the report, passing on any progress."""
        if not self._connection.poll(_POLL_SECONDS):
            if not self.alive and not self._connection.poll():  # A child of its own may hold the connection open.
                raise EOFError
        elif isinstance(message := self._connection.recv(), Report):
            return message
        else:
            listener(*message)
        return None

    def _finish(self, job: Job, report: Report, peak: int) -> Report:
        """A worker is not used again if it failed, left a process running, or grew more than its imports explain."""
        growth = max(self.memory - self._explained_memory, 0)
        self._explained_memory += min(growth, report.facts.pop("imported") * _BYTES_PER_MODULE)
        leaked = self.memory - self._explained_memory > _LEAK_ALLOWED
        self._used, self.reusable = True, report.status == "ok" and not leaked and not self._process.descendants
        if report.facts.pop("remembers") and job.scope:
            self._remembering = job.scope.plugins
        # A variable counts as the worker inherited it, whatever Benchbox or a library then set there.
        variables = {name: state_of(name) for name in report.observed if name.startswith("variable")}
        facts = report.facts | {"peak_mb": round(peak / 2**20)}
        return replace(report, facts=facts, observed=report.observed | variables)

    def kill(self) -> None:
        """Safe from any thread."""
        self._process.kill()

    def close(self) -> None:
        self._process.close()
        self._connection.close()
