"""Hears what a run is doing."""

import logging

from benchbox.shareable import without_secrets
from benchbox.stages.stage import Stage
from benchbox.terminal import without_escapes


class Observer:
    """Logs each note and failure once, and ignores the rest. Its methods may be called from any thread."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def note(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(without_escapes(without_secrets(message)))

    def say(self, message: str) -> None:
        logging.getLogger("benchbox").warning(message)

    def downloading(self, message: str, done: float | None) -> None:
        """A corpus is on its way."""

    def planned(self, stages: list[Stage]) -> None:
        """More stages are about to run."""

    def started(self, stage: Stage) -> None:
        """A stage has gone to a worker."""

    def progressed(self, stage: Stage, message: str, done: float | None) -> None:
        """Its plugin has called `benchbox.progress`."""

    def finished(self, stage: Stage, error: str) -> None:
        if error:
            self.note(f"{stage.label}: {error}")
