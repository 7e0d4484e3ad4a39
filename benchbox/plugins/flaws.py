"""The mistakes that a declaration can hold, named as early as they can be seen."""

import re
from pathlib import Path
from typing import get_args

from benchbox.errors import PluginError
from benchbox.own_metrics import METRICS
from benchbox.plugins.declarations import (
    Buildable,
    Declaration,
    FeatureKind,
    Featuriser,
    Metric,
    Model,
    Preprocessor,
    Saving,
    TaskName,
)

_FEATURES, _TASKS = get_args(FeatureKind), get_args(TaskName)
_METHODS = {"classify": "predict", "recommend": "kneighbors", "cluster": "fit_predict"}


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
        case Buildable(factory=given) | Metric(function=given) if not callable(given):
            return f"needs a function, not a {type(given).__name__}"
        case Buildable(saving=saving) if saving is not None and not _names_classes(saving):
            return f"has saving={saving!r}, which should be like benchbox.Saving('my_module:MyClass')"
        case Metric() if name in METRICS:
            return "has the name of a built-in metric"
        case Featuriser(produces=kind) if kind not in (*_FEATURES, "matrix"):
            return f"has produces={kind!r}, which should be one of {_FEATURES}"
        case Model(accepts=kinds) if not kinds or not set(kinds) <= set(_FEATURES):
            return f"has accepts={kinds!r}, which should be a tuple of some of {_FEATURES}"
        case Model(task=task) if task not in _TASKS:
            return f"has task={task!r}, which should be one of {_TASKS}"
    return None


def _names_classes(saving: object) -> bool:
    names = [saving.built, saving.stand_in or saving.built] if isinstance(saving, Saving) else [None]
    return all(isinstance(name, str) and re.fullmatch(r"[\w.]+:\w+", name) for name in names)


def check_built(declaration: Buildable, built: object) -> None:
    """What a factory returns can be checked only once it has been called."""
    title = f"The factory of the {declaration.kind} {declaration.name}"
    if built is None or (isinstance(built, type) and not isinstance(declaration, Preprocessor)):
        raise PluginError(f"{title} returned {'None' if built is None else 'a class, not an instance of it'}.")
    tasks = [task for task, method in _METHODS.items() if hasattr(type(built), method) or hasattr(built, method)]
    if isinstance(declaration, Model) and tasks and declaration.task not in tasks:
        needed = _METHODS[declaration.task]
        raise PluginError(f"{title} returned something without `{needed}`. Should it declare task={tasks[0]!r}?")
