"""Live progress: bars on a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchbox.cli.console import err
from benchbox.engine.executor import Observer
from benchbox.engine.stage import Stage

_LOG_EVERY = 10


@dataclass
class _Running:
    stage: Stage
    started: float = field(default_factory=time.monotonic)
    message: str = ""
    done: float = 0


class Display(Observer):
    """Follows the stages of a run, and shows how far it has come."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.RLock()
        self._running: dict[str, _Running] = {}
        self._download = ""
        self._stages = self._stages_done = 0
        self._cost = self._cost_done = 0.0
        self._began = self._logged = time.monotonic()

    def say(self, message: str) -> None:
        err.print(message, style="yellow")

    def downloading(self, message: str, done: float | None) -> None:
        self._download = message if done is None else f"{message} {done:.0%}"
        self._log(self._download)

    def planned(self, stages: list[Stage]) -> None:
        self._download = ""
        self._stages += len(stages)
        self._cost += sum(stage.cost for stage in stages)

    def started(self, stage: Stage) -> None:
        with self._lock:
            self._running[stage.key] = _Running(stage)

    def progressed(self, stage: Stage, message: str, done: float | None) -> None:
        with self._lock:
            if running := self._running.get(stage.key):  # News from a cluster can arrive after the end.
                running.message, running.done = message, min(done or running.done, 1)
        self._log(f"{stage.label}: {message}")

    def finished(self, stage: Stage, error: str) -> None:
        super().finished(stage, error)
        with self._lock:
            self._running.pop(stage.key, None)
            self._stages_done += 1
            self._cost_done += stage.cost
        self._log(f"{stage.label}: ended")

    def status(self) -> str:
        with self._lock:
            now = time.monotonic()
            lines = [
                f"  {each.stage.label}  {_clock(now - each.started)}  {each.message}" for each in self._running.values()
            ]
            return "\n".join([self._download or self._overall(), *lines[:12]])

    def _overall(self) -> str:
        with self._lock:
            done = self._cost_done + sum(each.done * each.stage.cost for each in self._running.values())
        elapsed, share = time.monotonic() - self._began, done / max(self._cost, 1)
        left = f", about {_clock(elapsed * (1 - share) / share)} left" if 0.02 < share < 1 and elapsed > 5 else ""
        return f"[{self._stages_done}/{self._stages} stages, {_clock(elapsed)}{left}]"

    def _log(self, line: str) -> None:
        if not err.is_terminal and time.monotonic() - self._logged > _LOG_EVERY:
            self._logged = time.monotonic()
            err.print(f"{self._overall()} {line}")


@contextmanager
def watching() -> Iterator[Observer]:
    """Show progress on standard error until the block ends."""
    display = Display()
    if not err.is_terminal:
        yield display
        return
    from rich.live import Live
    from rich.text import Text

    with Live(console=err, transient=True, redirect_stdout=False, get_renderable=lambda: Text(display.status())):
        yield display


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes}:{seconds:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
