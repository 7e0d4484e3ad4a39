"""Checks that plugins keep the contract."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import cloudpickle
import numpy as np

from benchbox._utils import progress
from benchbox._utils.errors import BenchboxError, PluginError, Unavailable, describe
from benchbox.authoring import drivers, new_process
from benchbox.authoring.drivers import ANY_SCRIPT, EMPTY_TEXT, EXPORT, REPEATABILITY, SHAPE, Answer, Probe
from benchbox.data.splitting import Procedure
from benchbox.pipeline.evaluator import Evaluator
from benchbox.pipeline.pipeline import Recipe, accepts
from benchbox.registry import libraries
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.registry.fingerprints import Code, pack_helpers
from benchbox.registry.resolving import resolve, resolve_one
from benchbox.spec.declarations import (
    Buildable,
    Command,
    Dataset,
    Declaration,
    Featuriser,
    Metric,
    Model,
    Preprocessor,
    Protocol,
    Task,
)
from benchbox.spec.hooks import KINDS
from benchbox.spec.selectors import name_of

LOADING = "loading"
_PROBES: dict[str, Any] = {
    Dataset.kind: drivers.DatasetProbe,
    Preprocessor.kind: drivers.PreprocessorProbe,
    Featuriser.kind: drivers.FeaturiserProbe,
    Task.kind: lambda task: drivers.BuildProbe(task.build, Evaluator),
    Protocol.kind: lambda protocol: drivers.BuildProbe(protocol.build, Procedure),
}
_DIFFERENCES = {
    REPEATABILITY: "Built again with the same seed, it gives other output. Use `seed`, and avoid `hash` and set order.",
    EXPORT: "Saved and loaded in a new process, it gives other output. Keep all that it learns on the object.",
}


def check(names: Sequence[str], files: Sequence[str | Path] = ()) -> list[Finding]:
    """Check each selector, or all that a distribution or a plugin file offers. With no name, all that `files` offer."""
    names = names or [str(file) for file in files]
    if not names:
        raise BenchboxError("Say what to check: a plugin, a distribution or a plugin file.")
    registry = Registry.discover([*files, *filter(_is_file, names)])
    found = [each for name in dict.fromkeys(names) for each in _named(registry, name)]
    early = [each for each in found if isinstance(each, Finding)]
    with contextlib.redirect_stdout(sys.stderr):
        findings = early + _examine([each for each in found if isinstance(each, Subject)], registry)
    if all(finding.status == "skipped" for finding in findings):
        raise BenchboxError(" ".join(["Nothing could be checked.", *filter(None, (each.detail for each in findings))]))
    return findings


def _is_file(name: str) -> bool:
    return name.endswith(".py")


def _named(registry: Registry, name: str) -> Iterator[Subject | Finding]:
    source = Path(name).name if _is_file(name) else name
    offered = [each.declaration for each in registry.offers.values() if libraries.same(each.source, source)]
    faults = [fault for owner, each in registry.faults.items() if libraries.same(owner, source) for fault in each]
    yield from (Finding(source, LOADING, "failed", fault) for fault in faults)
    for declaration in offered:
        yield from _by_default(registry, declaration)
    if not offered and not faults:
        for offer in registry.named(name_of(name)):
            yield from subjects(registry, _kind_of(offer.declaration), name)


def _by_default(registry: Registry, declaration: Declaration) -> Iterator[Subject | Finding]:
    """One that has no default for a parameter can only be checked by its selector."""
    try:
        yield from subjects(registry, _kind_of(declaration), declaration.name)
    except BenchboxError as error:
        broken = libraries.missing(declaration.requires or ())
        yield Finding(f"{declaration.kind} {declaration.name}", LOADING, "failed" if broken else "skipped", str(error))


def _examine(chosen: list[Subject], registry: Registry) -> list[Finding]:
    """One new process serves them all, since starting it can take longer than the checks."""
    examinations = [Examination(subject) for subject in chosen]
    for number, examination in enumerate(examinations):
        progress.progress(examination.subject.title, number / len(chosen))
        examination.begin()
    progress.progress("in a new process")
    helpers = pack_helpers(code for subject in chosen for code in subject.code)
    calls = [call for examination in examinations for call in examination.errands.values()]
    answers = iter(new_process.call_all(calls, helpers, hidden={file.parent for file in registry.files}))
    return [finding for each in examinations for finding in each.conclude({key: next(answers) for key in each.errands})]


def _kind_of(declaration: Declaration) -> type[Declaration]:
    return next(kind for kind in KINDS.values() if isinstance(declaration, kind))


@dataclass(frozen=True)
class Subject:
    title: str
    probe: drivers.Probe
    code: list[Code] = field(default_factory=list)


def subjects(registry: Registry, kind: type[Declaration], selector: str) -> Iterator[Subject]:
    """One for each point of a sweep, and for each kind of features that a model accepts."""
    if kind is Metric:
        metric = registry.find(Metric, selector)
        yield Subject(f"metric {selector}", drivers.MetricProbe(metric), [registry.code_of(metric)])
    elif kind is Command:
        yield Subject(f"command {selector}", drivers.BuildProbe(registry.find(Command, selector).factory, Callable))
    elif not issubclass(kind, Buildable):
        yield Subject(f"study {selector}", drivers.StudyProbe(selector, registry))
    elif kind is Model:
        for model in resolve(registry, Model, selector):
            yield from _pairings(registry, model)
    else:
        for each in resolve(registry, kind, selector):
            yield Subject(f"{kind.kind} {each.selector}", _PROBES[kind.kind](each), _code(each))


def _pairings(registry: Registry, model: Component[Model]) -> Iterator[Subject]:
    defaults, task = registry.defaults, resolve_one(registry, Task, model.declaration.task)
    raw = resolve_one(registry, Preprocessor, defaults.preprocessor)
    for selector in dict.fromkeys(defaults.conformance_featurisers[kind] for kind in accepts(model)):
        recipe = Recipe(raw, resolve_one(registry, Featuriser, selector), model)
        features = "dense" if recipe.averages else recipe.featuriser.declaration.produces
        yield Subject(
            f"model {model.selector} on {features}", drivers.ModelProbe(recipe, task), [task.code, *_code(model)]
        )


def _code(component: Component[Any]) -> list[Code]:
    return [part.code for part in component.family()]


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
            self._expected = probe.answer(fitted, drivers.ORDINARY)
        if SHAPE in self._troubles:
            return
        steps: dict[str, Callable[[], None]] = {
            EXPORT: lambda: self._send(EXPORT, partial(probe.answer, fitted, drivers.ORDINARY)),
            EMPTY_TEXT: lambda: self._ask(fitted, extra, drivers.EMPTY, drivers.UNSEEN),
            ANY_SCRIPT: lambda: self._ask(fitted, extra, drivers.SCRIPTS, []),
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
        awkward = drivers.EMPTY + drivers.SCRIPTS
        with contextlib.suppress(Exception):
            return self.subject.probe.fitted(*drivers.training(awkward)), awkward
        return self.subject.probe.fitted(*drivers.training([])), []

    def _ask(self, fitted: Any, fitted_on: list[str], awkward: list[str], unseen: list[str]) -> None:
        if not fitted_on:
            fitted = self.subject.probe.fitted(*drivers.training(awkward))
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
        return probe.answer(probe.fitted(*drivers.training(extra)), drivers.ORDINARY)


def _same(one: Any, other: Any) -> bool:
    if one.shape != other.shape or one.dtype.kind != "f":
        return np.array_equal(one, other)
    return np.allclose(one, other, rtol=1e-5, atol=1e-6)
