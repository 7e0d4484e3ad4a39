"""Live progress: bars on a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchbox.cli.console import err
from benchbox.engine.executor import Observer
from benchbox.engine.stage import Stage
from benchbox.engine.timing import Clock, Pace

_LOG_EVERY = 10


@dataclass
class _Running:
    stage: Stage
    started: float = field(default_factory=time.monotonic)
    message: str = ""
    pace: Pace = field(default_factory=Pace)

    @property
    def time_left(self) -> str:
        """The end of its line, which is empty until its pace is steady."""
        left = self.pace.seconds_left()
        return "" if left is None else f", about {_clock(left)} left"


class Display(Observer):
    """Follows the stages of a run, and shows how far it has come."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.RLock()
        self._running: dict[str, _Running] = {}
        self._download = ""
        self._stages = self._stages_done = 0
        self._budget: Clock | None = None
        self._began = self._logged = time.monotonic()

    def say(self, message: str) -> None:
        err.print(message, style="yellow")

    def downloading(self, message: str, done: float | None) -> None:
        self._download = message if done is None else f"{message} {done:.0%}"
        self._log(self._download)

    def budgeted(self, clock: Clock) -> None:
        self._budget = clock

    def planned(self, stages: list[Stage]) -> None:
        self._download = ""
        self._stages += len(stages)

    def started(self, stage: Stage) -> None:
        with self._lock:
            self._running[stage.key] = _Running(stage)

    def progressed(self, stage: Stage, message: str, done: float | None) -> None:
        with self._lock:
            if running := self._running.get(stage.key):  # News from a cluster can arrive after the end.
                running.message = message
                running.pace.hear(message, done, time.monotonic())
                self._log(f"{stage.label}: {message}", running)

    def finished(self, stage: Stage, error: str) -> None:
        super().finished(stage, error)
        with self._lock:
            self._running.pop(stage.key, None)
            self._stages_done += 1
        self._log(f"{stage.label}: ended")

    def status(self) -> str:
        with self._lock:
            now = time.monotonic()
            lines = [
                f"  {each.stage.label}  {_clock(now - each.started)}  {each.message}{each.time_left}"
                for each in self._running.values()
            ]
            return "\n".join([self._download or self._overall(), *lines[:12]])

    def _overall(self) -> str:
        """Give no time left for the whole run: the stages to come have only rough costs, and some are not planned."""
        stages = f"{self._stages_done}/{self._stages} stages"
        if self._budget:
            return f"[{stages}, {_clock(self._budget.used())} of {_clock(self._budget.budget)}]"
        return f"[{stages}, {_clock(time.monotonic() - self._began)}]"

    def _log(self, line: str, running: _Running | None = None) -> None:
        if not err.is_terminal and time.monotonic() - self._logged > _LOG_EVERY:
            self._logged = time.monotonic()
            err.print(f"{self._overall()} {line}{running.time_left if running else ''}")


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
