"""`benchbox.run`: the command line's `run`, for Python."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchbox._utils.errors import BenchboxError
from benchbox.engine.executor import Observer
from benchbox.pipeline.metrics import declared_name
from benchbox.registry import objects
from benchbox.registry.discovery import Registry
from benchbox.results.unfinished import Attempt, study_names
from benchbox.spec.declarations import Dataset, Declaration, Featuriser, Metric, Model, Preprocessor, Study, Task
from benchbox.spec.selectors import name_of
from benchbox.study.launch import Settings, launch
from benchbox.study.request import Request, read_budget
from benchbox.views.report import write_report

if TYPE_CHECKING:
    import pandas as pd


def run(
    studies: Any = (),
    *,
    all: bool = False,
    datasets: Any = (),
    preprocessors: Any = (),
    featurisers: Any = (),
    models: Any = (),
    metrics: Any = (),
    metric: Any = None,
    task: str | None = None,
    protocol: str | None = None,
    seed: int | Iterable[int] | None = None,
    budget: str | float | timedelta | None = None,
    name: str | None = None,
    quick: bool = False,
    strict: bool = False,
    fresh: bool = False,
    out: str | Path = "results",
    jobs: int | None = None,
    timeout: float | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    plugins: str | Path | Iterable[str | Path] = (),
) -> "pd.DataFrame":
    """Run studies or a grid, write the results to `out`, and return this run's leaderboard.

    Each kind of plugin takes one item, a list, or a dict from names to items. An item is a selector, a declaration,
    or a plain object: a DataFrame, a function or an estimator. `metrics` adds columns, and `metric` ranks the rows.
    Without `task`, the labels and the models decide it.
    A `budget`, such as "15m" or a number of seconds, is spent on finding the best pipeline.
    A cell that fails is a row that says so; bad input raises `BenchboxError`. The verdicts are in `attrs["claims"]`.
    """
    attempt = Attempt(out, study_names(_typed_names(studies), all, name))
    from benchbox.views import examples, frames

    registry = Registry.discover([plugins] if isinstance(plugins, str | Path) else plugins)
    names = _selectors(registry, Metric, metrics, task)
    plugin_metrics = (each for each in names if declared_name(each) not in registry.task_metrics)
    further_metrics = [registry.find(Metric, each) for each in plugin_metrics]
    request = Request(
        studies=_selectors(registry, Study, studies),
        all=all,
        datasets=_selectors(registry, Dataset, datasets),
        preprocessors=_selectors(registry, Preprocessor, preprocessors),
        featurisers=_selectors(registry, Featuriser, featurisers),
        models=_selectors(registry, Model, models, task),
        task=task,
        protocol=protocol,
        metric=None if metric is None else _selectors(registry, Metric, metric, task)[0],
        seeds=[int(each) for each in (seed if isinstance(seed, Iterable) else [seed]) if each is not None],
        name=name,
        quick=quick,
        strict=strict,
        budget=read_budget(budget),
    )
    settings = Settings(out=out, jobs=jobs, timeout=timeout, memory=memory, fresh=fresh, scheduler=scheduler)
    finished = launch(request, settings, registry, Observer(), attempt, write_report)
    for each in further_metrics:
        if not any(each.is_for(row["task"]) for row in finished.rows):
            warnings.warn(f"The metric {each.name} scored no row: it is for the task {each.task}.", stacklevel=2)
    for selector, (_, given) in zip(request.datasets, _items(datasets), strict=True):
        if hasattr(given, "iloc"):
            examples.FRAMES_IN_USE[Path(out).expanduser().resolve(), selector] = given
    board = frames.board(finished.rows)
    board.attrs["claims"] = finished.claims
    return board


def _items(given: Any) -> list[tuple[str | None, Any]]:
    """List each item, with its name if a dict gave it one."""
    several = given if isinstance(given, list | tuple) else [given]
    return list(given.items()) if isinstance(given, Mapping) else [(None, item) for item in several]


def _typed_names(studies: Any) -> list[str]:
    """Name the studies as the caller did, before anything has checked that they are studies."""
    return [
        str(item if isinstance(item, str | Path) else name or getattr(item, "name", ""))
        for name, item in _items(studies)
    ]


def _selectors(registry: Registry, kind: type[Declaration], given: Any, task: str | None = None) -> list[str]:
    """Return a selector for each item. An object is first registered under a name, and for `task` unless it tells."""
    items = _items(given)
    taken = {name_of(item) for _, item in items if isinstance(item, str)}
    first = registry.find(Task, task or registry.defaults.task)
    taken |= set(first.metrics if kind is Metric else ()) - set(first.replaceable)
    tasks = sorted(registry.declarations(Task), key=lambda each: each is not first)
    selectors: list[str] = []
    for name, item in items:
        if isinstance(item, str | Path):
            selectors.append(str(item))
            continue
        declaration = objects.declare(kind, item, name, tasks)
        if declaration.name in taken.union(selectors):
            if name:
                raise BenchboxError(f"The name {name!r} already means another {kind.kind} here. Choose another key.")
            declaration = replace(declaration, name=f"{declaration.name}-{len(selectors) + 1}")
        registry.add(declaration)
        selectors.append(declaration.name)
    return selectors
