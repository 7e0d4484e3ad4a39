"""Checks that plugins keep the contract."""

from __future__ import annotations

import contextlib
import sys
import tempfile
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
from benchbox.authoring.drivers import ANY_SCRIPT, EMPTY_TEXT, EXPORT, REPEATABILITY, SHAPE, Answer, Driver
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
_DRIVERS: dict[str, Any] = {
    Dataset.kind: drivers.DatasetDriver,
    Preprocessor.kind: drivers.PreprocessorDriver,
    Featuriser.kind: drivers.FeaturiserDriver,
    Task.kind: lambda task: drivers.BuildDriver(task.build, Evaluator),
    Protocol.kind: lambda protocol: drivers.BuildDriver(protocol.build, Procedure),
}
_DIFFERENCES = {
    REPEATABILITY: "Built again with the same seed, it gives other output. Use `seed`, and avoid `hash` and set order.",
    EXPORT: (
        "Saved and loaded in a new process, it gives other output. "
        "Keep all that it learns on the object, and in `get_state` if it has one."
    ),
}


@dataclass(frozen=True)
class Finding:
    """How one check of one plugin ended."""

    subject: str
    check: str
    status: Literal["ok", "failed", "skipped"]
    detail: str = ""


@dataclass(frozen=True)
class Subject:
    """A plugin to check, with what drives it and the code that a new process needs."""

    title: str
    driver: drivers.Driver
    code: list[Code] = field(default_factory=list)


def check(names: Sequence[str], files: Sequence[str | Path] = ()) -> list[Finding]:
    """Check each selector, or all that a distribution or a plugin file offers. With no name, all that `files` offer."""
    names = names or [str(file) for file in files]
    if not names:
        raise BenchboxError("Say what to check: a plugin, a distribution or a plugin file.")
    registry = Registry.discover([*files, *filter(_is_file, names)])
    found = [each for name in dict.fromkeys(names) for each in _named(registry, name)]
    early = [each for each in found if isinstance(each, Finding)]
    with contextlib.redirect_stdout(sys.stderr), tempfile.TemporaryDirectory() as scratch:
        findings = early + _run_checks([each for each in found if isinstance(each, Subject)], registry, Path(scratch))
    if all(finding.status == "skipped" for finding in findings):
        raise BenchboxError(" ".join(["Nothing could be checked.", *filter(None, (each.detail for each in findings))]))
    return findings


def _is_file(name: str) -> bool:
    return name.endswith(".py")


def _named(registry: Registry, name: str) -> Iterator[Subject | Finding]:
    """Find the subjects that a name stands for, or the findings that say why they did not load."""
    source = Path(name).name if _is_file(name) else name
    offered = [each.declaration for each in registry.offers.values() if libraries.same(each.source, source)]
    faults = [fault for owner, each in registry.faults.items() if libraries.same(owner, source) for fault in each]
    yield from (Finding(source, LOADING, "failed", fault) for fault in faults)
    for declaration in offered:
        yield from _by_default(registry, declaration)
    if not offered and not faults:
        for offer in registry.named(name_of(name)):
            yield from _subjects(registry, _kind_of(offer.declaration), name)


def _by_default(registry: Registry, declaration: Declaration) -> Iterator[Subject | Finding]:
    """Find a plugin's subjects with its default parameters. If one has no default, it is skipped."""
    try:
        yield from _subjects(registry, _kind_of(declaration), declaration.name)
    except BenchboxError as error:
        broken = libraries.lack(declaration) and not declaration.extra
        yield Finding(f"{declaration.kind} {declaration.name}", LOADING, "failed" if broken else "skipped", str(error))


def _run_checks(chosen: list[Subject], registry: Registry, scratch: Path) -> list[Finding]:
    """Run the subjects' checks. One new process serves them all, since it is slow to start."""
    checkers = [_Checker(subject, scratch / str(number)) for number, subject in enumerate(chosen)]
    for number, checker in enumerate(checkers):
        progress.progress(checker.subject.title, number / len(chosen))
        checker.begin()
    progress.progress("in a new process")
    helpers = pack_helpers(code for subject in chosen for code in subject.code)
    calls = [call for checker in checkers for call in checker.pending_calls.values()]
    answers = iter(new_process.call_all(calls, helpers, hidden={file.parent for file in registry.files}))
    findings = []
    for checker in checkers:
        findings += checker.conclude({check: next(answers) for check in checker.pending_calls})
    return findings


def _kind_of(declaration: Declaration) -> type[Declaration]:
    return next(kind for kind in KINDS.values() if isinstance(declaration, kind))


def _subjects(registry: Registry, kind: type[Declaration], selector: str) -> Iterator[Subject]:
    """Yield a subject for each point of a sweep, and for each kind of features that a model accepts."""
    if kind is Metric:
        metric = registry.find(Metric, selector)
        task = resolve_one(registry, Task, metric.task)
        yield Subject(f"metric {selector}", drivers.MetricDriver(metric, task), [task.code, registry.code_of(metric)])
    elif kind is Command:
        yield Subject(f"command {selector}", drivers.BuildDriver(registry.find(Command, selector).factory, Callable))
    elif not issubclass(kind, Buildable):
        yield Subject(f"study {selector}", drivers.StudyDriver(selector, registry))
    elif kind is Model:
        if registry.find(Model, name_of(selector)).trained_elsewhere:
            raise BenchboxError(f"{name_of(selector)} is never fitted, so there is nothing to try on invented texts.")
        for model in resolve(registry, Model, selector):
            yield from _pairings(registry, model)
    else:
        for each in resolve(registry, kind, selector):
            yield Subject(f"{kind.kind} {each.selector}", _DRIVERS[kind.kind](each), _code(each))


def _pairings(registry: Registry, model: Component[Model]) -> Iterator[Subject]:
    defaults, task = registry.defaults, resolve_one(registry, Task, model.task)
    raw = resolve_one(registry, Preprocessor, defaults.preprocessor)
    for selector in dict.fromkeys(defaults.conformance_featurisers[kind] for kind in accepts(model)):
        recipe = Recipe(raw, resolve_one(registry, Featuriser, selector), model)
        features = "dense" if recipe.averages else recipe.featuriser.declaration.produces
        yield Subject(
            f"model {model.selector} on {features}", drivers.ModelDriver(recipe, task), [task.code, *_code(model)]
        )


def _code(component: Component[Any]) -> list[Code]:
    return [part.code for part in component.family()]


@dataclass
class _Checker:
    """Runs one subject's checks, and keeps their errors."""

    subject: Subject
    export_folder: Path
    pending_calls: dict[str, bytes] = field(default_factory=dict)
    """By check, the pickled calls that a new process must make before `conclude`."""
    _errors: dict[str, BaseException] = field(default_factory=dict)
    _expected: Answer = field(default_factory=list)

    def begin(self) -> None:
        """Do all that can be done in this process."""
        driver = self.subject.driver
        with self._checking(SHAPE):
            fitted, extra = self._fit()
            self._expected = driver.answer(fitted, drivers.ORDINARY)
        if SHAPE in self._errors:
            return
        steps: dict[str, Callable[[], None]] = {
            EXPORT: lambda: self._export(fitted),
            EMPTY_TEXT: lambda: self._ask(fitted, extra, drivers.EMPTY, drivers.UNSEEN),
            ANY_SCRIPT: lambda: self._ask(fitted, extra, drivers.SCRIPTS, []),
            REPEATABILITY: lambda: self._repeat(extra),
        }
        for check in (check for check in steps if check in driver.checks):
            with self._checking(check):
                steps[check]()

    def conclude(self, answers: dict[str, Answer | PluginError]) -> list[Finding]:
        """Compare the new process's answers with this one's, and return a finding for each check."""
        for check, answer in answers.items():
            with self._checking(check):
                if isinstance(answer, PluginError):
                    raise PluginError(f"In a new process: {answer}")
                self._compare(check, answer)
        return [self._finding(check) for check in self.subject.driver.checks]

    def _fit(self) -> tuple[Any, list[str]]:
        """Fit once for every check, unless the awkward texts break the fit: then `_ask` finds out which."""
        awkward = drivers.EMPTY + drivers.SCRIPTS
        with contextlib.suppress(Exception):
            return self.subject.driver.fitted(*drivers.training(awkward)), awkward
        return self.subject.driver.fitted(*drivers.training([])), []

    def _ask(self, fitted: Any, fitted_on: list[str], awkward: list[str], unseen: list[str]) -> None:
        if not fitted_on:
            fitted = self.subject.driver.fitted(*drivers.training(awkward))
        for texts in awkward + unseen, awkward[:1]:
            self.subject.driver.answer(fitted, texts)

    def _repeat(self, extra: list[str]) -> None:
        again = partial(_start_afresh, self.subject.driver, extra, Path.cwd())
        self._compare(REPEATABILITY, again())
        self.pending_calls[REPEATABILITY] = cloudpickle.dumps(again)

    def _export(self, fitted: Any) -> None:
        driver = self.subject.driver
        answer = partial(driver.answer, fitted, drivers.ORDINARY)
        self.export_folder.mkdir()
        self.pending_calls[EXPORT] = new_process.pickled_through_export(
            answer, driver.exported_steps(fitted), self.export_folder
        )

    def _compare(self, check: str, answer: Answer) -> None:
        if len(answer) != len(self._expected) or not all(map(_same, answer, self._expected)):
            raise PluginError(_DIFFERENCES[check])

    @contextlib.contextmanager
    def _checking(self, check: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self._errors[check] = error

    def _finding(self, check: str) -> Finding:
        if error := self._errors.get(check):
            absent = isinstance(error, Unavailable)
            return Finding(self.subject.title, check, "skipped" if absent else "failed", describe(error))
        return Finding(self.subject.title, check, "skipped" if SHAPE in self._errors else "ok")


def _start_afresh(driver: Driver, extra: list[str], folder: Path) -> Answer:
    with contextlib.chdir(folder):
        return driver.answer(driver.fitted(*drivers.training(extra)), drivers.ORDINARY)


def _same(one: Any, other: Any) -> bool:
    if one.shape != other.shape or one.dtype.kind != "f":
        return np.array_equal(one, other)
    return np.allclose(one, other, rtol=1e-5, atol=1e-6)
