"""The one way in, for the command line and for Python."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchbox import reporting
from benchbox.errors import BenchboxError
from benchbox.execution.executor import executing
from benchbox.execution.job import Limits, Pool
from benchbox.execution.observer import Observer
from benchbox.plugins.registry import Registry
from benchbox.results.folder import ResultsFolder
from benchbox.running.runner import Finished, Runner
from benchbox.sizes import parse_size
from benchbox.studies.plan import StudyPlan, make_plan
from benchbox.studies.request import Request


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


def launch(request: Request, settings: Settings, registry: Registry, observer: Observer) -> Finished:
    limits = settings.limits()
    for problem in registry.problems:
        observer.note(problem)
    with reporting.listening(observer.downloading):
        plans = make_plan(request, registry, observer.note, download=True)
    folder = ResultsFolder(settings.out, observer.note)
    folder.prepare()
    with ExitStack() as stack:
        cluster = _connect(settings.scheduler, plans, registry, stack.callback) if settings.scheduler else None
        executor = stack.enter_context(executing(settings.jobs, limits, settings.fresh, cluster, observer))
        return Runner(registry, executor, folder).run(plans)


def _connect(address: str, plans: list[StudyPlan], registry: Registry, at_exit: Callable[..., object]) -> Pool:
    from benchbox.execution.cluster import ClusterPool

    parts = {
        part.name + part.declaration.kind: part for plan in plans for cell in plan.cells for part in cell.recipe.parts()
    }
    pool = ClusterPool(address, list(parts.values()), registry)
    at_exit(pool.close)
    return pool
