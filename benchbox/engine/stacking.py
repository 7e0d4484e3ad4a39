"""The stage that blends pipelines from their cached fits and answers, without training or running any of them."""

import pickle
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchbox._utils import folds
from benchbox._utils.errors import BenchboxError
from benchbox._utils.folds import Rows
from benchbox.data.table import Table
from benchbox.engine.data_stages import Fold, load_fold
from benchbox.engine.model_stages import ResultFacts, fold_without_refit, keep_for_export, store, with_fold
from benchbox.engine.stage import Entry, keep_fitted, save
from benchbox.pipeline import side_features
from benchbox.pipeline.context import Context
from benchbox.pipeline.evaluator import Result, SupervisedEvaluator, Target, build_evaluator
from benchbox.pipeline.pipeline import Recipe
from benchbox.pipeline.side_features import SideFeatures
from benchbox.pipeline.stacking import Stack
from benchbox.registry.component import Component
from benchbox.spec.declarations import Metric, Task
from benchbox.spec.selectors import write_value

WEIGHING_FOLD = "validation"
_PARTS = 5
_MOST_NUMBERS = 3_000_000
"""Of each member's answers, which is ample for a few weights."""
_ADDED_UP = ("fit_s", "featurise_s", "predict_s", "latency_median_ms", "model_bytes")


def stack(
    folder: Path,
    task: Component[Task],
    recipe: Recipe,
    fold: str,
    seed: int,
    metric: str | Metric,
    **entries: Entry,
) -> ResultFacts:
    """Weigh the members on validation rows, and blend their answers for the fold's scored rows.

    Each member has four entries: its `weighed` answers, its fitted `features` and `model`, and its `scored` answers.
    """
    started = time.perf_counter()
    numbers = range(len(recipe.members))
    table = Table(entries["table"])
    is_refitted = any(entries[f"model_{number}"].name != entries[f"weighed_{number}"].name for number in numbers)
    rows = load_fold(entries["split"], fold if is_refitted else fold_without_refit(entries["split"], fold))
    evaluator: SupervisedEvaluator = build_evaluator(task)
    target = evaluator.target(table.labelling)
    weighed = [_answers(entries[f"weighed_{number}"]) for number in numbers]
    validation = load_fold(entries["split"], WEIGHING_FOLD)
    context = Context(evaluator, target.subset(validation.scored), validation.units, seed=seed, metric=metric)
    weights = _weights(weighed, np.arange(len(validation.scored)), context)

    if fold == WEIGHING_FOLD:
        result = _cross_fitted(weighed, context)
    elif len(rows.scored):
        result = _blended(weights, [_answers(entries[f"scored_{number}"]) for number in numbers], context)
    else:
        result = Result()

    # A member without weight would only make the blend larger and slower.
    used = np.flatnonzero(weights["members"]).tolist() or [0]
    members = [_member(recipe.members[at], entries[f"features_{at}"], entries[f"model_{at}"]) for at in used]
    fitted = Stack(task.name, target.details, members, weights | {"members": weights["members"][used]})
    keep_fitted(folder, "model", fitted, lambda _: None)
    keep_for_export(folder, task, recipe, table, replace(rows, train=np.union1d(rows.train, validation.scored)))
    if any(member["side"] for member in members):
        _keep_side_columns(folder, table, rows, result)
    _describe(result, rows, target, [entries[f"scored_{at}"] for at in used])
    result.columns["fit_s"] += time.perf_counter() - started
    result.columns["chosen"] = f"weights={write_value(tuple(round(float(each), 2) for each in weights['members']))}"
    return store(folder, with_fold(result, rows))


def _answers(entry: Entry) -> Result:
    return Result(details=entry.facts["details"], arrays=entry.load("arrays"))


def _weights(answers: list[Result], rows: Rows, context: Context) -> dict[str, Any]:
    """Fit the task's blender on these rows, or on a sample if their answers are very many."""
    per_row = max(array[:1].size for array in answers[0].arrays.values())
    if len(rows) * per_row > _MOST_NUMBERS:
        rows = np.sort(np.random.default_rng(context.seed).choice(rows, max(_MOST_NUMBERS // per_row, 1), False))
    return context.evaluator.blender().fit([each.subset(rows) for each in answers], context.subset(rows))


def _blended(weights: dict[str, Any], answers: list[Result], context: Context) -> Result:
    prediction = context.evaluator.blender().apply(weights, answers)
    return context.evaluator.answers("stack", prediction, len(answers[0].arrays["predicted"]), context.target.details)


def _cross_fitted(answers: list[Result], context: Context) -> Result:
    """Blend each part of the rows with weights from the other parts, so that no row's label helps to predict it."""
    numbers = folds.fold_numbers(context.units, None, _PARTS, context.seed)
    parts = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
    if len(parts) < 2:
        raise BenchboxError("A stacked blend needs at least two validation rows that are not copies of each other.")
    results = []
    for part in parts:
        weights = _weights(answers, np.setdiff1d(np.arange(len(numbers)), part), context)
        results.append(_blended(weights, [each.subset(part) for each in answers], context))
    order = np.argsort(np.concatenate(parts))
    arrays = {name: np.concatenate([each.arrays[name] for each in results])[order] for name in results[0].arrays}
    return replace(results[0], arrays=arrays)


@dataclass(frozen=True)
class _Unopened:
    """Is pickled as the object in a pickle file. Opening that here would import its libraries, for nothing."""

    file: Path

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self.file.read_bytes(),)


def _member(recipe: Recipe, features: Entry, model: Entry) -> dict[str, Any]:
    has_side = model.pickled("columns").exists()
    return {
        "featuriser": _Unopened(features.pickled("transformer")),
        "model": _Unopened(model.pickled("model")),
        "averages": recipe.averages,
        "side": side_features.state_of(model.load("columns")) if has_side else None,
    }


def _keep_side_columns(folder: Path, table: Table, rows: Fold, result: Result) -> None:
    """Have an export pass the side columns along with the texts. Each member reads them in its own way."""
    side = SideFeatures()
    side.fit_joined([""] * len(rows.train), table.cells(rows.train))
    save(folder, "columns", side)
    result.columns["side_columns"] = ", ".join(side.columns)


def _describe(result: Result, rows: Fold, target: Target, members: Sequence[Entry]) -> None:
    """Add the columns of any fitted row. The blend costs what its members cost together."""
    own: list[Mapping[str, Any]] = [member.facts["columns"] for member in members]
    for name in _ADDED_UP:
        if all(columns.get(name) is not None for columns in own):
            result.columns[name] = sum(columns[name] for columns in own)
    if all(columns.get("texts_per_s") for columns in own):
        result.columns["texts_per_s"] = 1 / sum(1 / columns["texts_per_s"] for columns in own)
    result.columns["n_train"] = max(columns["n_train"] for columns in own)
    result.details |= {"history": {}, "uses_seed": any(member.facts["details"]["uses_seed"] for member in members)}
    if len(rows.scored):
        result.columns["n_eval"] = len(rows.scored)
        result.arrays |= {"rows": rows.scored.astype(np.int32), "true": target.encoded[rows.scored]}
