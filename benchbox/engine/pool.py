"""Runs jobs in worker processes on this machine, within its cores and memory."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Pipe

import proclimits
import psutil

from benchbox._utils.environment import private_environment
from benchbox._utils.progress import Listener
from benchbox._utils.wording import parse_size, show_size
from benchbox.engine.job import Job, Report
from benchbox.registry.inputs import state_of

# The guard leads the process group, and is told of descendants in case they leave it. It kills them all when its input
# closes, as it does however this process dies. Being a process of its own, it acts even if the child is stuck.
_GUARD = "while read line; do descendants=$line; done; kill -9 $descendants 0"
_SIGNAL_NAMES = {each.value: each.name for each in signal.Signals}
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
_BARE_WORKER = 150 << 20


def usable_cores() -> int:
    """The cores that this process may run on, within any container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = proclimits.get_cpu_limit() or cores
    return min(cores, max(round(quota), 1))


def memory_budget() -> int:
    """`BENCHBOX_MEMORY`, or nine tenths of what is free now, within any container's limit."""
    if stated := os.environ.get("BENCHBOX_MEMORY"):
        return parse_size(stated)
    free = psutil.virtual_memory().available
    if container := proclimits.get_memory_budget():
        free = min(free, container.available)
    return int(0.9 * free)


class GuardedProcess:
    def __init__(self, command: list[str], environment: dict[str, str], descriptor: int) -> None:
        self.descendants: set[psutil.Process] = set()
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0
        )
        self._process = psutil.Popen(
            command,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[descriptor],
            process_group=self._guard.pid,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def find_descendants(self) -> None:
        """This reads the whole process table, so it is not done for every measurement."""
        found = {process for process in self.descendants if process.is_running()}
        with suppress(psutil.Error):
            found.update(self._process.children(recursive=True))
        if found != self.descendants and self._guard.stdin:
            with suppress(OSError, ValueError):
                os.write(self._guard.stdin.fileno(), " ".join([*(str(each.pid) for each in found), "\n"]).encode())
        self.descendants = found

    def memory(self) -> int:
        total = 0
        for process in [self._process, *self.descendants]:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def cause_of_death(self) -> str:
        with suppress(psutil.TimeoutExpired):
            self._process.wait(5)
        self.kill()
        code = int(self._process.wait() or 0)
        if code >= 0:
            return f"The process exited with status {code}."
        hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        return f"The process died of {_SIGNAL_NAMES.get(-code, 'a signal')}: {signal.strsignal(-code)}{hint}."

    def kill(self) -> None:
        """Safe from any thread."""
        self.find_descendants()
        for process in [self._process, *self.descendants]:
            with suppress(psutil.Error):
                process.kill()

    def close(self) -> None:
        self.kill()
        self._guard.communicate()
        self._process.wait()


class Worker:
    def __init__(self, path: Sequence[str]) -> None:
        self.memory = 0
        self.reusable = True
        self._used = False
        self._remembering: frozenset[str] = frozenset()
        self._explained_memory = 0
        self._connection, far_end = Pipe()
        with far_end:
            command = [sys.executable, "-P", "-m", "benchbox.engine.worker", str(far_end.fileno())]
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
