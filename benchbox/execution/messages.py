"""A stage's error and warnings, as a worker reports them: without users' texts, which stay in the log."""

import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import CodeType
from typing import Any

from benchbox.errors import BenchboxError, Unavailable, describe
from benchbox.execution.job import Job, Report, Status
from benchbox.plugins.component import Component
from benchbox.recipe import Recipe
from benchbox.redacting import Redactor
from benchbox.stages.stage import Entry, Facts
from benchbox.stages.table import Table, chunks

Warned = dict[str, list[CodeType]]
"""The first line of each warning, with the code that was running."""
_MOST_WARNINGS = 3
_BEFORE_ANY_ROW = ("load", "split")


@contextmanager
def catching_warnings() -> Iterator[Warned]:
    """Collect the first few warnings that are meant for users."""
    warned: Warned = {}

    def keep(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if issubclass(category, UserWarning) and len(warned) < _MOST_WARNINGS:
            first_line = str(message).strip().partition("\n")[0]
            warned[first_line] = [frame.f_code for frame, _ in traceback.walk_stack(None)]

    with warnings.catch_warnings():
        warnings.showwarning = keep
        yield warned


def warning_facts(warned: Warned, job: Job, arguments: Mapping[str, Any]) -> Facts:
    redactor = _redactor(job, arguments)
    redacted = (redactor.message(message, stack) for message, stack in warned.items())
    return {"warnings": list(dict.fromkeys(redacted)), "whole_warnings": list(warned)}


def failure_report(error: BaseException, job: Job, arguments: Mapping[str, Any]) -> Report:
    """Bad input that stops the run is told in full: it leaves no log and no row, and must name the user's columns."""
    status: Status = "skipped" if isinstance(error, Unavailable) else "failed"
    bad_input = isinstance(error, BenchboxError)
    stops_the_run = bad_input and job.label.split()[0] in _BEFORE_ANY_ROW
    message = describe(error) if stops_the_run else _redactor(job, arguments).error(error)
    return Report(status, error=message, bad_input=bad_input)


def _redactor(job: Job, arguments: Mapping[str, Any]) -> Redactor:
    parts = [part for value in arguments.values() if isinstance(value, Recipe) for part in value.parts()]
    parts += [part for value in arguments.values() if isinstance(value, Component) for part in value.family()]
    tables = [job.inputs[name] for name in ("table", "texts") if name in job.inputs]
    return Redactor([part.selector for part in parts], texts=partial(texts_in, tables))


def texts_in(tables: list[Entry]) -> Iterator[str]:
    return (text for entry in tables for chunk in chunks(Table(entry).arrow["text"]) for text in chunk)
