"""The five checks, on one subject."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import cloudpickle
import numpy as np

from benchbox.authoring import specimens
from benchbox.authoring.probes import ANY_SCRIPT, EMPTY_TEXT, EXPORT, REPEATABILITY, SHAPE, Answer, Probe
from benchbox.authoring.subjects import Subject
from benchbox.errors import PluginError, Unavailable, describe

_DIFFERENCES = {
    REPEATABILITY: "Built again with the same seed, it gives other output. Use `seed`, and avoid `hash` and set order.",
    EXPORT: "Saved and loaded in a new process, it gives other output. Keep all that it learns on the object.",
}


@dataclass(frozen=True)
class Finding:
    """How one check of one plugin ended."""

    subject: str
    check: str
    status: Literal["ok", "failed", "skipped"]
    detail: str = ""


@dataclass
class Examination:
    subject: Subject
    errands: dict[str, bytes] = field(default_factory=dict)
    """By check, the pickled calls that a new process must make before `conclude`."""
    _troubles: dict[str, BaseException] = field(default_factory=dict)
    _expected: Answer = field(default_factory=list)

    def begin(self) -> None:
        """Do all that can be done in this process."""
        probe = self.subject.probe
        with self._checking(SHAPE):
            fitted, extra = self._fit()
            self._expected = probe.answer(fitted, specimens.ORDINARY)
        if SHAPE in self._troubles:
            return
        steps: dict[str, Callable[[], None]] = {
            EXPORT: lambda: self._send(EXPORT, partial(probe.answer, fitted, specimens.ORDINARY)),
            EMPTY_TEXT: lambda: self._ask(fitted, extra, specimens.EMPTY, specimens.UNSEEN),
            ANY_SCRIPT: lambda: self._ask(fitted, extra, specimens.SCRIPTS, []),
            REPEATABILITY: lambda: self._repeat(extra),
        }
        for check in (check for check in steps if check in probe.checks):
            with self._checking(check):
                steps[check]()

    def conclude(self, answers: dict[str, Answer | PluginError]) -> list[Finding]:
        for check, answer in answers.items():
            with self._checking(check):
                if isinstance(answer, PluginError):
                    raise PluginError(f"In a new process: {answer}")
                self._compare(check, answer)
        return [self._finding(check) for check in self.subject.probe.checks]

    def _fit(self) -> tuple[Any, list[str]]:
        """One fit serves every check, unless the awkward texts break it: then `_ask` finds out which."""
        awkward = specimens.EMPTY + specimens.SCRIPTS
        with contextlib.suppress(Exception):
            return self.subject.probe.fitted(*specimens.training(awkward)), awkward
        return self.subject.probe.fitted(*specimens.training([])), []

    def _ask(self, fitted: Any, fitted_on: list[str], awkward: list[str], unseen: list[str]) -> None:
        if not fitted_on:
            fitted = self.subject.probe.fitted(*specimens.training(awkward))
        for texts in awkward + unseen, awkward[:1]:
            self.subject.probe.answer(fitted, texts)

    def _repeat(self, extra: list[str]) -> None:
        again = partial(_start_afresh, self.subject.probe, extra, Path.cwd())
        self._compare(REPEATABILITY, again())
        self._send(REPEATABILITY, again)

    def _send(self, check: str, call: Callable[[], Answer]) -> None:
        self.errands[check] = cloudpickle.dumps(call)

    def _compare(self, check: str, answer: Answer) -> None:
        if len(answer) != len(self._expected) or not all(map(_same, answer, self._expected)):
            raise PluginError(_DIFFERENCES[check])

    @contextlib.contextmanager
    def _checking(self, check: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self._troubles[check] = error

    def _finding(self, check: str) -> Finding:
        if trouble := self._troubles.get(check):
            absent = isinstance(trouble, Unavailable)
            return Finding(self.subject.title, check, "skipped" if absent else "failed", describe(trouble))
        return Finding(self.subject.title, check, "skipped" if SHAPE in self._troubles else "ok")


def _start_afresh(probe: Probe, extra: list[str], folder: Path) -> Answer:
    with contextlib.chdir(folder):
        return probe.answer(probe.fitted(*specimens.training(extra)), specimens.ORDINARY)


def _same(one: Any, other: Any) -> bool:
    if one.shape != other.shape or one.dtype.kind != "f":
        return np.array_equal(one, other)
    return np.allclose(one, other, rtol=1e-5, atol=1e-6)
