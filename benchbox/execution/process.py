"""A child process that cannot outlive this one, and nor can what it starts."""

import os
import signal
import subprocess
from contextlib import suppress

import psutil

# The guard leads the process group, and is told of descendants in case they leave it. It kills them all when its input
# closes, as it does however this process dies. Being a process of its own, it acts even if the child is stuck.
_GUARD = "while read line; do descendants=$line; done; kill -9 $descendants 0"
_SIGNAL_NAMES = {each.value: each.name for each in signal.Signals}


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
