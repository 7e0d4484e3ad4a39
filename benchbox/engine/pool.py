"""Runs jobs in worker processes on this machine, within its cores, GPUs and memory."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from multiprocessing.connection import Pipe

import psutil

from benchbox._utils.environment import private_environment
from benchbox._utils.progress import Listener
from benchbox._utils.wording import show_size
from benchbox.engine.job import Job, Report
from benchbox.engine.resources import Resources, memory_budget, usable_cores, usable_gpus
from benchbox.engine.warming import warming_steps
from benchbox.registry.inputs import state_of

# The guard leads the process group, and is told of descendants in case they leave it. It kills them all when its input
# closes, as it does however this process dies. Being a process of its own, it acts even if the child is stuck.
_GUARD = "while read line; do descendants=$line; done; kill -9 $descendants 0"
_SIGNAL_NAMES = {each.value: each.name for each in signal.Signals}
_PYTHON_VARIABLES = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"}
_POLL_SECONDS = 0.1
_LEAK_ALLOWED = 150 << 20
_BYTES_PER_MODULE = 200 << 10
_BARE_WORKER = 150 << 20


class GuardedProcess:
    """A child process that dies with this one, and takes its descendants with it."""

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
        """Update `descendants`. This reads the whole process table, so it is not done for every measurement."""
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
        """Kill it and its descendants, from any thread."""
        self.find_descendants()
        for process in [self._process, *self.descendants]:
            with suppress(psutil.Error):
                process.kill()

    def close(self) -> None:
        self.kill()
        self._guard.communicate()
        self._process.wait()


class Worker:
    """Sends jobs to one worker process, and holds each to its limits."""

    def __init__(self, path: Sequence[str], variables: dict[str, str], libraries: Sequence[str] = ()) -> None:
        self.memory = 0
        self.is_spare = False
        """It was started with no job, so it has had time to load the libraries."""
        self.reusable = True
        self._variables = variables
        self._used = False
        self._remembering: frozenset[str] = frozenset()
        self._explained_memory = 0
        self._connection, far_end = Pipe()
        with far_end:
            command = [sys.executable, "-P", "-m", "benchbox.engine.worker", str(far_end.fileno()), *libraries]
            environment = variables | _PYTHON_VARIABLES | private_environment()
            environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, path))
            self._process = GuardedProcess(command, environment, far_end.fileno())

    @property
    def alive(self) -> bool:
        return self._process.alive

    def suits(self, job: Job, variables: dict[str, str]) -> bool:
        """Tell whether the job may run here.

        Libraries read the variables only once. And what plugins have read here counts for every later job with
        plugins, so other plugins get another worker.
        """
        return variables == self._variables and (not job.scope or self._remembering <= job.scope.plugins)

    def run(self, job: Job, listener: Listener, must_yield: Callable[[], bool]) -> Report | None:
        """Run the job. Return its report, or None if it should start again in a new worker."""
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
        timeout, memory = job.limits.timeout, job.limits.memory
        peak = 0
        while True:
            report = self._listen(listener)
            if time.monotonic() - checked >= _POLL_SECONDS:
                self._process.find_descendants()
                checked = time.monotonic()
            elif not report:
                continue
            self.memory = self._process.memory()
            peak = max(peak, self.memory, report.peak_bytes if report else 0)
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
        """Complete the report, and retire the worker if it failed, left a process running, or leaked memory."""
        growth = max(self.memory - self._explained_memory, 0)
        self._explained_memory += min(growth, report.modules_imported * _BYTES_PER_MODULE)
        leaked = self.memory - self._explained_memory > _LEAK_ALLOWED
        self._used = True
        self.reusable = report.status == "ok" and not leaked and not self._process.descendants
        if report.remembers_reads and job.scope:
            self._remembering = job.scope.plugins
        # A variable counts as the worker inherited it, whatever Benchbox or a library then set there.
        variables = {name: state_of(name) for name in report.observed if name.startswith("variable")}
        facts = report.facts | {"peak_mb": round(peak / 2**20)}
        return replace(report, facts=facts, observed=report.observed | variables)

    def kill(self) -> None:
        """Kill the process, from any thread."""
        self._process.kill()

    def close(self) -> None:
        self._process.close()
        self._connection.close()


@dataclass(eq=False)
class _Claim:
    """What a job holds of the machine, or is waiting for."""

    threads: int
    gpus: int
    memory: int
    """An estimate."""
    devices: Sequence[str] = ()
    """The GPUs that it was given."""


class LocalPool:
    """Starts each job when the machine has room for it, in an idle worker or a new one."""

    def __init__(
        self,
        jobs: int | None = None,
        budget: int | None = None,
        path: Sequence[str] = (),
        libraries: Collection[str] = (),
    ) -> None:
        """`libraries` are the distributions that later jobs will need, which idle workers load ahead."""
        self._libraries = sorted(library for library in libraries if warming_steps([library]))
        self._wants_spare = bool(self._libraries) and (jobs or usable_cores()) > 1
        self._jobs = jobs or usable_cores()
        self._cores = min(self._jobs, usable_cores())
        self._budget = budget or memory_budget()
        self._path = path or sys.path
        self._idle: list[Worker] = []
        self._waiting: list[_Claim] = []  # Oldest first.
        self._busy: dict[Worker, _Claim] = {}  # Oldest first.
        self._peaks: dict[str, int] = {}
        self._changed = threading.Condition()
        self._closed = False

    @cached_property
    def gpus(self) -> list[str]:
        """The machine's GPUs, which are looked for only when a job declares some."""
        return usable_gpus()

    def slots(self) -> int:
        return self._jobs

    def run(self, job: Job, listener: Listener) -> Report:
        if not job.limits.memory:
            job = replace(job, limits=replace(job.limits, memory=self._budget))
        gpus = min(job.resources.gpus, len(self.gpus)) if job.resources.gpus else 0
        memory = max(self._peaks.get(job.label, 0), _BARE_WORKER + 2 * sum(entry.size for entry in job.inputs.values()))
        is_retry = False
        while True:
            with self._worker(job, _Claim(job.resources.threads, gpus, memory), new=is_retry) as worker:
                report = worker.run(job, listener, lambda: self._must_yield(worker))
            if report:
                self._peaks[job.label] = report.facts.get("peak_mb", 0) << 20
                return report
            memory = 2 * max(memory, worker.memory)
            is_retry = True

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()
            self._changed.wait_for(lambda: not self._busy, timeout=10)

    @contextmanager
    def _worker(self, job: Job, claim: _Claim, new: bool) -> Iterator[Worker]:
        """Wait for room, and hold a worker and the claim until the block ends."""
        with self._changed:
            self._wait_for_room(claim)
            if claim.gpus:
                claim.devices = self._free_gpus()[: claim.gpus]
            worker = self._take(job, job.resources.environment(claim.devices), new)
            self._busy[worker] = claim
            self._start_spare()
            while self._idle and self._claimed_memory() + sum(each.memory for each in self._idle) > self._budget:
                self._idle.pop().close()
        try:
            yield worker
        finally:
            with self._changed:
                del self._busy[worker]
                # Libraries keep a GPU's memory until their process ends.
                if worker.reusable and not claim.devices and not self._closed:
                    self._idle.append(worker)
                else:
                    worker.close()
                self._changed.notify_all()

    def _wait_for_room(self, claim: _Claim) -> None:
        self._waiting.append(claim)
        try:
            self._changed.wait_for(lambda: self._closed or (self._is_turn_of(claim) and self._fits(claim)))
        finally:
            self._waiting.remove(claim)
            self._changed.notify_all()
        if self._closed:
            raise InterruptedError

    def _is_turn_of(self, claim: _Claim) -> bool:
        """Tell whether it may go before the older claims. None may take what one of those is gathering."""
        for older in self._waiting[: self._waiting.index(claim)]:
            if older.gpus and claim.gpus:
                return False
            if older.threads > 1 and self._has_gpus_for(older):
                return False
        return True

    def _fits(self, claim: _Claim) -> bool:
        """Tell whether it can start now. A job too large for the machine runs alone."""
        if not self._busy:
            return True
        threads = [each.threads for each in (claim, *self._busy.values())]
        most_threads = self._cores if max(threads) > 1 else self._jobs  # Only one-thread jobs may share cores.
        has_memory = self._claimed_memory() + claim.memory <= self._budget
        return sum(threads) <= most_threads and has_memory and self._has_gpus_for(claim)

    def _has_gpus_for(self, claim: _Claim) -> bool:
        return not claim.gpus or claim.gpus <= len(self._free_gpus())

    def _free_gpus(self) -> list[str]:
        taken = {device for claim in self._busy.values() for device in claim.devices}
        return [device for device in self.gpus if device not in taken]

    def _claimed_memory(self) -> int:
        return sum(max(claim.memory, worker.memory) for worker, claim in self._busy.items())

    def _take(self, job: Job, variables: dict[str, str], new: bool) -> Worker:
        """Reuse an idle worker, or replace one. It may have died while idle, which is not the next job's fault."""
        if self._idle:
            self._idle.sort(key=lambda worker: (worker.suits(job, variables), worker.is_spare))
            worker = self._idle.pop()
            if worker.alive and worker.suits(job, variables) and not new:
                return worker
            worker.close()
        return Worker(self._path, variables, self._libraries)

    def _start_spare(self) -> None:
        """Beside the first worker, which reads the data, start one that gets ready to fit."""
        if self._wants_spare:
            self._wants_spare = False
            self._idle.append(Worker(self._path, Resources().environment(()), self._libraries))
            self._idle[-1].is_spare = True

    def _must_yield(self, worker: Worker) -> bool:
        """Tell whether it must stop and wait for room, as the youngest job does when the estimates were too low."""
        with self._changed:
            crowded = len(self._busy) > 1 and sum(each.memory for each in self._busy) > self._budget
            return crowded and worker is next(reversed(self._busy))
