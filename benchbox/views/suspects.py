"""Finds the rows of a dataset that are likeliest to be mislabelled."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchbox._utils import progress
from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import counted
from benchbox.data.table import UNLABELLED, Table
from benchbox.engine.data_stages import EVERYTHING
from benchbox.engine.executor import Observer, executing
from benchbox.pipeline.evaluator import Result, SupervisedEvaluator
from benchbox.pipeline.metrics import CLASS_SCORES
from benchbox.pipeline.operating import Decider
from benchbox.registry.discovery import Registry
from benchbox.study.datasets import settle
from benchbox.study.out_of_fold import out_of_fold
from benchbox.study.plan import make_plan
from benchbox.study.request import Request
from benchbox.study.single import dataset_selector

_MOST_NAMED = 10


def suspects(
    dataset: Any,
    top: int = 100,
    task: str | None = None,
    featuriser: str | None = None,
    model: str | None = None,
    plugins: Iterable[str | Path] = (),
    observer: Observer | None = None,
) -> dict[str, list[Any]]:
    """Give the columns of `benchbox data suspects`, for a selector, a path or a DataFrame.

    Each row is judged by a model that saw neither it nor its copies: by default the task's first pipeline.
    """
    observer, registry = observer or Observer(), Registry.discover(plugins)
    request = Request(
        datasets=[dataset_selector(dataset, registry)],
        featurisers=[featuriser] if featuriser else [],
        models=[model] if model else [],
        task=task,
    )
    with progress.listening(observer.downloading):
        plans = make_plan(request, registry, observer.note, download=True)
    with executing(observer=observer) as executor:
        plans, datasets = settle(plans, executor)
        cell = plans[0].cells[0]
        evaluator, data = cell.evaluation.evaluator, datasets.data(cell)
        table = Table(executor.entry(data.table))
        if not isinstance(evaluator, SupervisedEvaluator) or not (decider := evaluator.decider()):
            raise BenchboxError(f"Suspects are found among classes, and the task {cell.evaluation.task.name} has none.")
        if cell.recipe.mismatch:
            raise BenchboxError(cell.recipe.mismatch)
        if cell.recipe.is_remote:
            raise BenchboxError(
                f"Suspects need a model that learns here, and {cell.recipe.model.name} calls a service."
            )
        unseen = out_of_fold(data, cell.recipe, cell.evaluation, EVERYTHING, cell.seed, executor)
        if CLASS_SCORES not in unseen.arrays:
            raise BenchboxError(f"Suspects need class scores, and {cell.recipe.model.name} gives none. Name another.")
        doubted = most_doubted(decider, calibrated(decider, unseen))
        judged, found = len(unseen.arrays["rows"]), len(doubted.arrays["rows"])
        observer.note(f"{cell.recipe} prefers another label for {found:,} of {judged:,} rows.")
        _note_unjudged(evaluator, unseen, table, observer)
        return _columns(evaluator, doubted.subset(np.arange(min(top, found))), table)


def _note_unjudged(evaluator: SupervisedEvaluator, unseen: Result, table: Table, observer: Observer) -> None:
    """Name the rows that every fold had to train on. A label that was mistyped once is among them."""
    target = evaluator.target(table.labelling)
    rows = np.setdiff1d(np.flatnonzero(target.strata != UNLABELLED), unseen.arrays["rows"])
    if len(rows):
        shown = rows[:_MOST_NAMED]
        labels = evaluator.spell(target.encoded[shown], target.details)
        named = (f"row {number} ({label!r})" for number, label in zip(table.row_numbers[shown], labels, strict=True))
        observer.note(
            f"{counted(len(rows), 'row')} could not be judged, for lack of other texts with the same label: "
            f"{', '.join(named)}{' and more' * (len(rows) > len(shown))}. Look for a mistyped label there."
        )


def calibrated(decider: Decider, unseen: Result) -> Result:
    """Turn the scores into probabilities. That also undoes a model's leaning towards small classes."""
    probabilities = decider.probabilities(unseen, decider.fit_calibration(unseen))
    details = unseen.details | {"score_kind": "probability"}
    return replace(unseen, details=details, arrays=unseen.arrays | {CLASS_SCORES: probabilities})


def most_doubted(decider: Decider, unseen: Result) -> Result:
    """Keep the rows whose label is not the likeliest, the most doubted first. `predicted` is the suggestion."""
    suggested, doubt = decider.second_opinion(unseen)
    differs = (suggested != unseen.arrays["true"]).reshape(len(doubt), -1).any(axis=1)
    order = np.argsort(-doubt, kind="stable")
    return replace(unseen, arrays=unseen.arrays | {"predicted": suggested}).subset(order[differs[order]])


def _columns(evaluator: SupervisedEvaluator, doubted: Result, table: Table) -> dict[str, list[Any]]:
    rows = doubted.arrays["rows"]
    sources = table.sources(rows)
    return {
        "row": table.row_numbers[rows].tolist(),
        **({} if sources is None else {"source": sources}),
        "text": table.arrow["text"].take(rows).to_pylist(),
        "label": list(evaluator.spell(doubted.arrays["true"], doubted.details)),
        "suggested": list(evaluator.spell(doubted.arrays["predicted"], doubted.details)),
    }
