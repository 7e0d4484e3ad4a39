"""A worker process, seen from outside: started afresh, watched, and killed along with all that it started."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Pipe

import psutil

from benchbox.execution.job import Job, Report
from benchbox.reporting import Listener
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


class Worker:
    def __init__(self) -> None:
        self.memory = 0
        self.jobs_done = 0
        self.reusable = True
        self._settled_memory = 0
        self._connection, far_end = Pipe()
        # The guard leads the worker's process group and kills it when its input closes, as it does however this
        # process dies. Being a process of its own, it acts even while native code has the worker stuck.
        self._guard = subprocess.Popen(["sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0)
        with far_end:
            self._process = psutil.Popen(
                [sys.executable, "-P", "-m", "benchbox.execution.worker_main", str(far_end.fileno())],
                env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                process_group=self._guard.pid,
            )

    def run(self, job: Job, listener: Listener, must_yield: Callable[[], bool] = lambda: False) -> Report | None:
        """The job's report, or None if it should start again in a new worker."""
        self.reusable = False
        try:
            if not self.jobs_done:
                self._connection.recv()  # Starting up is not the job's time.
            self._connection.send(job)
            return self._watch(job, listener, must_yield)
        except (EOFError, OSError):
            return self._death()

    def _watch(self, job: Job, listener: Listener, must_yield: Callable[[], bool]) -> Report | None:
        started = checked = time.monotonic()
        peak, timeout, memory = 0, job.limits.timeout, job.limits.memory
        while True:
            message = self._connection.recv() if self._connection.poll(_POLL_SECONDS) else None
            if isinstance(message, tuple):
                listener(*message)
            elif message:
                self.memory = self._measure(children=False)
                peak = max(peak, self.memory, message.facts.pop("peak"))
            elif self._process.poll() is not None:  # A child of the worker may be holding the connection open.
                return self._death()
            if time.monotonic() - checked >= _POLL_SECONDS:
                checked, self.memory = time.monotonic(), self._measure(children=True)
                peak = max(peak, self.memory)
            if memory and peak > memory:
                # What earlier jobs left behind is not this job's fault.
                error = f"Out of memory: it reached {show_size(peak)}, over the limit of {show_size(memory)}."
                return None if self.jobs_done else Report("failed", error=error)
            if isinstance(message, Report):
                return self._finish(message, peak)
            if timeout and time.monotonic() - started > timeout:
                return Report("timeout", error=f"Timed out after {timeout:g} s.")
            if must_yield():
                return None

    def _finish(self, report: Report, peak: int) -> Report:
        """A worker that has grown, other than by importing a library, is not used again."""
        if report.facts.pop("imported") > 50 or not self.jobs_done:
            self._settled_memory = self.memory
        self.jobs_done += 1
        self.reusable = report.status == "ok" and self.memory - self._settled_memory < _LEAK_ALLOWED
        return replace(report, facts=report.facts | {"peak_mb": round(peak / 2**20)})

    def _measure(self, children: bool) -> int:
        total = 0
        for process in [self._process, *(self._children() if children else ())]:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def _children(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return self._process.children(recursive=True)
        return []

    def _death(self) -> Report:
        with suppress(psutil.TimeoutExpired):
            self._process.wait(2)
        self.kill()
        code = int(self._process.wait() or 0)
        if code >= 0:
            return Report("failed", error=f"The process exited with status {code}.")
        hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        return Report(
            "failed", error=f"The process died of {signal.Signals(-code).name}: {signal.strsignal(-code)}{hint}."
        )

    def kill(self) -> None:
        """Safe from any thread. Children that left the process group are found through their parent."""
        for process in [*self._children(), self._process]:
            with suppress(psutil.Error):
                process.kill()

    def close(self) -> None:
        self.kill()
        self._guard.communicate()
        self._process.wait()
        self._connection.close()
