"""The inside of a worker process: it runs jobs, and reports errors and warnings without users' texts."""

import faulthandler
import gc
import os
import pickle
import random
import resource
import sys
import threading
import traceback
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from types import CodeType
from typing import Any

import numpy as np

from benchbox._utils import progress
from benchbox._utils.errors import BenchboxError, Unavailable, describe
from benchbox.data.table import texts_in
from benchbox.engine.job import Job, Report, Status
from benchbox.engine.stage import Facts
from benchbox.engine.warming import warming_steps
from benchbox.pipeline.pipeline import Recipe
from benchbox.registry import pickling
from benchbox.registry.component import Component
from benchbox.registry.inputs import observing, read_earlier
from benchbox.spec.redaction import Redactor

Warned = dict[str, list[CodeType]]
"""The first line of each warning, with the code that was running."""
_MOST_WARNINGS = 3
_IDLE_SECONDS = 0.02


def serve(connection: Connection, libraries: Collection[str]) -> None:
    """Run the jobs that arrive, and send back their progress and reports. Between jobs, load the libraries."""
    faulthandler.enable()
    steps = warming_steps(libraries)
    sending = threading.Lock()  # A plugin may report from several threads.

    def send(message: object) -> None:
        with sending:
            connection.send(message)

    send(None)
    with progress.listening(lambda message, done: send((str(message), None if done is None else float(done)))):
        while True:
            modules_before = len(sys.modules)
            while steps and not connection.poll(_IDLE_SECONDS):
                with suppress(Exception):  # The stage that needs the library will meet the same error, and report it.
                    steps.pop(0)()
            job = connection.recv()
            peak_before = _peak_bytes()
            report = replace(
                _run(job),
                peak_bytes=_peak_bytes() if _peak_bytes() > peak_before else 0,
                modules_imported=len(sys.modules) - modules_before,
                remembers_reads=bool(read_earlier),
            )
            send(report)


def _run(job: Job) -> Report:
    arguments: dict[str, Any] = {}
    try:
        with job.log.open("wb") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        # `chdir` undoes a plugin's own, which would move the next one's folder.
        with _catching_warnings() as warned, chdir("."), observing(job.scope) as observation:
            pickling.restore(job.module_state)
            function, arguments = pickle.loads(job.call)
            # For plugins that draw from the global generators, whatever ran here before them.
            random.seed(arguments.get("seed", 0))
            np.random.seed(arguments.get("seed", 0))
            facts = function(job.folder, **job.inputs, **arguments)
        observed = observation.finish()
        return Report("ok", {**facts, **_warning_facts(warned, job, arguments)}, observed=observed)
    except BaseException as error:
        with suppress(OSError, ValueError):  # The disk may be full, or the stream closed.
            traceback.print_exc()
        return _failure_report(error, job, arguments)


@contextmanager
def _catching_warnings() -> Iterator[Warned]:
    """Collect the first few warnings that are meant for users."""
    warned: Warned = {}

    def keep(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if issubclass(category, UserWarning) and len(warned) < _MOST_WARNINGS:
            first_line = str(message).strip().partition("\n")[0]
            warned[first_line] = [frame.f_code for frame, _ in traceback.walk_stack(None)]

    with warnings.catch_warnings():
        warnings.showwarning = keep
        yield warned


def _warning_facts(warned: Warned, job: Job, arguments: Mapping[str, Any]) -> Facts:
    redactor = _redactor(job, arguments)
    redacted = (redactor.message(message, stack) for message, stack in warned.items())
    return {"warnings": list(dict.fromkeys(redacted)), "whole_warnings": list(warned)}


def _failure_report(error: BaseException, job: Job, arguments: Mapping[str, Any]) -> Report:
    """Report an error without users' texts.

    Bad input that stops the run is told in full: it leaves no log and no row, and must name the user's columns.
    """
    status: Status = "skipped" if isinstance(error, Unavailable) else "failed"
    bad_input = isinstance(error, BenchboxError)
    message = describe(error) if bad_input and job.stops_run else _redactor(job, arguments).error(error)
    return Report(status, error=message, bad_input=bad_input)


def _redactor(job: Job, arguments: Mapping[str, Any]) -> Redactor:
    parts = [part for value in arguments.values() if isinstance(value, Recipe) for part in value.parts()]
    parts += [part for value in arguments.values() if isinstance(value, Component) for part in value.family()]
    tables = [job.inputs[name] for name in ("table", "texts") if name in job.inputs]
    names = [name for part in parts for name in (part.selector, *part.task_methods)]
    return Redactor(names, texts=partial(texts_in, tables))


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    serve(Connection(int(sys.argv[1])), libraries=sys.argv[2:])
