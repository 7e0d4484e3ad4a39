"""The mistakes that a declaration can hold, named as early as they can be seen."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from benchbox.errors import PluginError
from benchbox.plugins.declarations import (
    Buildable,
    Command,
    Declaration,
    FeatureKind,
    Featuriser,
    Metric,
    Model,
    Preprocessor,
    Saving,
    Task,
)

_FEATURES = get_args(FeatureKind)


def flaw_in(declaration: Declaration) -> str | None:
    """What is wrong with it, as the end of a sentence."""
    name, requires = declaration.name, declaration.requires
    if not isinstance(name, str) or not re.fullmatch(r"[^\s\[\]]([^\[\]]*[^\s\[\]])?", name):
        return "needs a name without square brackets or surrounding spaces"
    if not isinstance(requires, tuple | list | None) or not all(isinstance(each, str) for each in requires or ()):
        return f"has requires={requires!r}, which should be a tuple of names, such as ('numpy',)"
    if isinstance(declaration.files, str | Path):
        return f"has files={str(declaration.files)!r}, which should be a list of paths"
    match declaration:
        case Buildable(factory=given) | Command(factory=given) | Metric(function=given) if not callable(given):
            return f"needs a function, not a {type(given).__name__}"
        case Buildable(saving=saving) if saving is not None and not _names_classes(saving):
            return f"has saving={saving!r}, which should be like benchbox.Saving('my_module:MyClass')"
        case Buildable(threads=threads, gpus=gpus) if not (_is_at_least(1, threads) and _is_at_least(0, gpus)):
            return f"has threads={threads!r} and gpus={gpus!r}, which should be whole numbers from 1 and from 0"
        case Metric(needs=needs) if needs not in ("labels", "scores"):
            return f"has needs={needs!r}, which should be 'labels' or 'scores'"
        case Task(metrics=metrics) if not (isinstance(metrics, Mapping) and metrics):
            return "needs `metrics`: a dict from the name of each score to its description"
        case Featuriser(produces=kind) if kind not in (*_FEATURES, "matrix"):
            return f"has produces={kind!r}, which should be one of {_FEATURES}"
        case Model(accepts=kinds) if not kinds or not set(kinds) <= set(_FEATURES):
            return f"has accepts={kinds!r}, which should be a tuple of some of {_FEATURES}"
    return None


def _names_classes(saving: object) -> bool:
    names = [saving.built, saving.stand_in or saving.built] if isinstance(saving, Saving) else [None]
    return all(isinstance(name, str) and re.fullmatch(r"[\w.]+:\w+", name) for name in names)


def _is_at_least(least: int, number: object) -> bool:
    return isinstance(number, int) and number >= least


def flaw_among(declaration: Declaration, tasks: Sequence[Task]) -> str | None:
    """What is wrong with it, given all the tasks that there are."""
    names = tuple(task.name for task in tasks)
    if isinstance(declaration, Model | Metric) and declaration.task not in names:
        return f"has task={declaration.task!r}, which should be one of {names}"
    if isinstance(declaration, Metric) and any(declaration.name in task.metrics for task in tasks):
        return "has the name of a built-in metric"
    return None


def check_built(declaration: Buildable, built: object, methods: Mapping[str, str]) -> None:
    """Check what a factory returned. `methods` has the method that each task's models need."""
    title = f"The factory of the {declaration.kind} {declaration.name}"
    if built is None or (isinstance(built, type) and not isinstance(declaration, Preprocessor)):
        raise PluginError(f"{title} returned {'None' if built is None else 'a class, not an instance of it'}.")
    tasks = [task for task, method in methods.items() if hasattr(type(built), method) or hasattr(built, method)]
    if isinstance(declaration, Model) and tasks and declaration.task not in tasks:
        needed = methods[declaration.task]
        raise PluginError(f"{title} returned something without `{needed}`. Should it declare task={tasks[0]!r}?")
