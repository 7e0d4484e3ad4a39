"""A task says how a model is driven and scored. Each is a module with the names in `Task`."""

from importlib import import_module
from typing import Any, Protocol, cast

from benchbox.stages.trial import Result, Trial
from benchbox.statistics import Score


class Task(Protocol):
    METRICS: tuple[str, ...]
    """Its quality scores. The first ranks rows by default."""

    def evaluate(self, model: Any, trial: Trial) -> Result:
        """In a worker: fit the model and run it. The columns include `n_train`, `n_eval` and `fit_s`.

        The array `rows` says which rows were scored: only results with the same ones are compared.
        """

    def scores(self, result: Result) -> dict[str, Score]:
        """From a record, with NumPy alone: those of `METRICS` that the data allows."""


def named(name: str) -> Task:
    return cast(Task, import_module(f"benchbox.tasks.{name}"))
