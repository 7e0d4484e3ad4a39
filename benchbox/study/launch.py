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
from benchbox.registry.discovery import Registry
from benchbox.results.folder import ResultsFolder
from benchbox.results.unfinished import Attempt
from benchbox.study.datasets import settle
from benchbox.study.plan import StudyPlan, make_plan
from benchbox.study.request import Request
from benchbox.study.runner import Finished, Runner, WriteReport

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
    folder = ResultsFolder(settings.out, observer.note)
    folder.check_own_files()
    for problem in registry.problems:
        observer.note(problem)
    with progress.listening(observer.downloading):
        plans = make_plan(request, registry, observer.note, download=True)
    studies = [plan.study.name for plan in plans]
    folder.prepare(studies)
    attempt.announce(studies)
    flagged = bool(request.datasets or request.seeds or request.metric)
    with ExitStack() as stack:
        executor = stack.enter_context(executing(settings.jobs, limits, settings.fresh, observer=observer))
        try:
            plans, datasets = settle(plans, executor)
            if settings.scheduler:
                cluster = _connect(settings.scheduler, plans, registry, observer)
                executor.cluster = stack.enter_context(closing(cluster))
            finished = Runner(registry, executor, datasets, folder, write_report, flagged).run(plans)
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            raise BenchboxError(
                f"Cannot write to {folder.path} or the cache: {error.strerror}. "
                "Finished cells are kept: make room, and run the same command again."
            ) from error
    attempt.finish(studies, folder.studies())
    return finished


def preview(request: Request, registry: Registry, observer: Observer) -> list[StudyPlan]:
    """Give the plan that a run would follow, as far as the data at hand shows it. Nothing is downloaded or fitted."""
    plans = make_plan(request, registry, observer.note, download=False)
    with executing(observer=observer) as executor:
        return settle(plans, executor, only_at_hand=True)[0]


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
