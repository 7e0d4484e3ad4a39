"""Benchmark text pipelines, with numbers you can trust."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from benchbox._utils.compiling import compiled
from benchbox._utils.environment import cache_folder, data_folder, offline, private_environment
from benchbox._utils.errors import BenchboxError, Unavailable
from benchbox._utils.progress import progress
from benchbox.registry.component import Component
from benchbox.spec.declarations import (
    Command,
    Dataset,
    Defaults,
    Featuriser,
    Metric,
    Model,
    Preprocessor,
    Protocol,
    Saving,
    Study,
    Task,
)
from benchbox.spec.estimator import Estimator, Saveable, SavedFolder
from benchbox.spec.hooks import hookimpl

if TYPE_CHECKING:
    from benchbox.analysis import Results
    from benchbox.api import run
    from benchbox.data.readers import read_dataset
    from benchbox.pipeline.context import Context
    from benchbox.pipeline.loading import load
    from benchbox.recommending import recommender
    from benchbox.spec.features import Prediction, Sequences

__all__ = [
    "BenchboxError",
    "Command",
    "Component",
    "Context",
    "Dataset",
    "Defaults",
    "Estimator",
    "Featuriser",
    "Metric",
    "Model",
    "Prediction",
    "Preprocessor",
    "Protocol",
    "Results",
    "Saveable",
    "SavedFolder",
    "Saving",
    "Sequences",
    "Study",
    "Task",
    "Unavailable",
    "cache_folder",
    "compiled",
    "data_folder",
    "hookimpl",
    "load",
    "offline",
    "progress",
    "read_dataset",
    "recommender",
    "run",
]

# Every command, worker and export imports this module before any plugin or its libraries.
os.environ.update(private_environment())

# Imported on first use, so that listing plugins needs no NumPy.
_HOMES = {
    "Context": "pipeline.context",
    "Prediction": "spec.features",
    "Results": "analysis",
    "Sequences": "spec.features",
    "load": "pipeline.loading",
    "read_dataset": "data.readers",
    "recommender": "recommending",
    "run": "api",
}
_PUBLIC_MODULES = ("commands", "features", "protocols", "recommending", "tasks", "testing")


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("benchbox-text")
    if name in _PUBLIC_MODULES:
        return import_module(f"benchbox.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'benchbox' has no attribute {name!r}")
    return getattr(import_module(f"benchbox.{_HOMES[name]}"), name)
