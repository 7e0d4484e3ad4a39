"""The one way in, for the command line and for Python."""

import errno
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from benchbox._utils import progress
from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import parse_size
from benchbox.engine.executor import Observer, executing
from benchbox.engine.job import Limits, Pool
from benchbox.engine.timing import Clock
from benchbox.registry.discovery import Registry
from benchbox.results.folder import ResultsFolder
from benchbox.results.unfinished import Attempt
from benchbox.study.datasets import settle
from benchbox.study.plan import StudyPlan, make_plan, required_libraries
from benchbox.study.request import Request
from benchbox.study.runner import Finished, Runner, WriteReport
from benchbox.study.spending import forecast

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@dataclass(frozen=True)
class Settings:
    """How to run. None of this changes a result."""

    out: str | Path = "results"
    jobs: int | None = None
    timeout: float | None = None
    memory: str | int | None = None
    fresh: bool = False
    scheduler: str | None = None

    def limits(self) -> Limits:
        memory = None if self.memory is None else parse_size(self.memory)
        for name, value in ("jobs", self.jobs), ("timeout", self.timeout), ("memory", memory):
            if value is not None and not value > 0:
                raise BenchboxError(f"--{name} must be more than zero.")
        return Limits(self.timeout, memory)


def launch(
    request: Request,
    settings: Settings,
    registry: Registry,
    observer: Observer,
    attempt: Attempt,
    write_report: WriteReport,
) -> Finished:
    """Plan and run what was asked for, and write its results."""
    limits = settings.limits()
    clock = _start_clock(request, settings, observer)
    folder = ResultsFolder(settings.out, observer.note)
    folder.check_own_files()
    for problem in registry.problems:
        observer.note(problem)

    def hear(message: str, done: float | None) -> None:
        observer.downloading(message, done)
        if clock:
            clock.hear(None, message)

    with progress.listening(hear):
        plans = make_plan(request, registry, observer.note, download=True)
    studies = [plan.study.name for plan in plans]
    folder.prepare(studies)
    attempt.announce(studies)
    flagged = bool(request.datasets or request.seeds or request.metric)
    with ExitStack() as stack:
        if clock:
            clock.hear(None)
            stack.enter_context(progress.listening(hear))  # Naming an encoder may fetch its description.
        executor = stack.enter_context(
            executing(settings.jobs, limits, settings.fresh, observer, required_libraries(plans))
        )
        try:
            plans, datasets = settle(plans, executor)
            if clock:
                _check_protocols(plans)
            if settings.scheduler:
                cluster = _connect(settings.scheduler, plans, registry, observer)
                executor.cluster = stack.enter_context(closing(cluster))
            finished = Runner(registry, executor, datasets, folder, write_report, flagged, clock).run(plans)
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            raise BenchboxError(
                f"Cannot write to {folder.path} or the cache: {error.strerror}. "
                "Finished cells are kept: make room, and run the same command again."
            ) from error
    attempt.finish(studies, folder.studies())
    return finished


def _start_clock(request: Request, settings: Settings, observer: Observer) -> Clock | None:
    if request.budget is None:
        return None
    if settings.scheduler:
        raise BenchboxError("--budget measures and spends this machine's time, so it cannot go with --scheduler.")
    if request.quick:
        raise BenchboxError("--budget downloads encoders, and --quick uses no network. Leave out one of them.")
    clock = Clock(request.budget)
    observer.budgeted(clock)
    return clock


def _check_protocols(plans: list[StudyPlan]) -> None:
    """Refuse a budget where nothing can be chosen on validation rows."""
    for evaluation in (cell.evaluation for plan in plans for cell in plan.cells):
        if evaluation.task.declaration.protocol and not evaluation.procedure.takes_budget:
            raise BenchboxError(f"--budget is for tasks that learn from labels, and {evaluation.task.name} does not.")
        if not evaluation.procedure.takes_budget:
            raise BenchboxError(
                f"--budget chooses on validation rows, which the protocol {evaluation.protocol.name} does not have. "
                "Use --protocol select."
            )


@dataclass(frozen=True)
class Preview:
    """What `--dry-run` shows."""

    plans: list[StudyPlan]
    spending: list[str]
    """Sentences on the requests that would go to services."""


def preview(request: Request, registry: Registry, observer: Observer, fresh: bool) -> Preview:
    """Give the plan that a run would follow, as far as the data at hand shows it. Nothing is downloaded or sent."""
    plans = make_plan(request, registry, observer.note, download=False)
    with executing(fresh=fresh, observer=observer) as executor:
        plans, datasets = settle(plans, executor, only_at_hand=True)
        return Preview(plans, forecast(plans, datasets))


def _connect(address: str, plans: list[StudyPlan], registry: Registry, observer: Observer) -> Pool:
    if not find_spec("distributed"):
        raise BenchboxError(
            "--scheduler needs Dask. Install Benchbox with its `cluster` extra: benchbox-text[cluster]."
        )
    from benchbox.engine.dask.client import ClusterPool

    parts = {
        (part.declaration.kind, part.name): part
        for plan in plans
        for cell in plan.cells
        for part in (cell.evaluation.task, cell.evaluation.protocol, *cell.recipe.parts())
    }
    return ClusterPool(address, list(parts.values()), registry, observer.note)
