"""The stages that drive a model, through its task."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from benchbox.errors import PluginError
from benchbox.features import asks_for_context
from benchbox.pipeline.context import Context
from benchbox.pipeline.evaluator import Result, SupervisedEvaluator, Trial
from benchbox.pipeline.pipeline import Transformer, adapted
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Metric, Task
from benchbox.plugins.provenance import pack_helpers
from benchbox.plugins.selectors import write_value
from benchbox.precomputed import timed
from benchbox.recipe import Recipe
from benchbox.stages.seeding import uses_seed
from benchbox.stages.sharing import providing
from benchbox.stages.split import Fold
from benchbox.stages.stage import Entry, Facts, keep_fitted, save
from benchbox.stages.table import Table


def fit(
    folder: Path, task: Component[Task], recipe: Recipe, fold: str, seed: int, metric: Any, **entries: Entry
) -> Facts:
    """Fit and score. Times count the featuriser too, so that models which tokenise for themselves compare fairly."""
    from benchbox.plugins.module_state import with_changes

    work, featurised = _Work(task, recipe, fold, seed, metric, entries), entries["features"].facts
    with providing(entries["texts"], {name: entry for name, entry in entries.items() if name.startswith("shard")}):
        model = recipe.model.build(seed)
        result = work.evaluator.evaluate(model, work.trial)
    size = keep_fitted(folder, "model", model)
    if helpers := pack_helpers(part.code for part in (task, *recipe.parts())):
        (folder / "helpers.zip").write_bytes(helpers)
    if changes := with_changes(None):
        save(folder, "module-changes", changes)
    save(folder, "import-path", sys.path)  # A later export must find the modules that the pickles name.
    result.columns["fit_s"] += featurised["fit_s"]
    if "predict_s" in result.columns:
        result.columns["predict_s"] += featurised["transform_s"]
    result.columns |= {"featurise_s": featurised["fit_s"], "model_bytes": size, "chosen": _chosen(model)}
    result.columns = _measures(model) | result.columns
    result.details["history"] = {name: list(map(float, values)) for name, values in _history(model).items()}
    seeded_features = uses_seed(recipe.preprocessor) or featurised["uses_seed"]
    draws_folds = asks_for_context(model) and not any(recipe.model.nested())  # A wrapper may only pass it on.
    result.details["uses_seed"] = seeded_features or draws_folds or uses_seed(recipe.model, model)
    return _store(folder, work.with_fold(result))


def retest(
    folder: Path, task: Component[Task], recipe: Recipe, fold: str, seed: int, metric: Any, **entries: Entry
) -> Facts:
    """Score a model that is already fitted, on rows that neither it nor its featuriser has seen."""
    work, fitted = _Work(task, recipe, fold, seed, metric, entries), entries["fitted"]
    transformer = Transformer.of(recipe.featuriser, work.trial.featuriser())
    features, transform_s = timed(transformer.transform, work.trial.texts.strings(rows=work.fold.scored))
    result = work.with_fold(work.evaluator.test(fitted.load("model"), adapted(features, recipe.averages), work.trial))
    result.columns = fitted.facts["columns"] | result.columns | {"predict_s": transform_s + result.columns["predict_s"]}
    result.details = fitted.facts["details"] | result.details
    return _store(folder, result)


def measure_latency(
    folder: Path, task: Component[Task], recipe: Recipe, fold: str, seed: int, metric: Any, **entries: Entry
) -> Facts:
    work = _Work(task, recipe, fold, seed, metric, entries)
    return _store(folder, work.evaluator.measure_latency(entries["fitted"].load("model"), work.trial))


@dataclass(frozen=True)
class _Work:
    """A stage's arguments, as a task takes them."""

    task: Component[Task]
    recipe: Recipe
    fold_name: str
    seed: int
    metric: str | Metric | None
    entries: Mapping[str, Entry]

    @cached_property
    def evaluator(self) -> Any:
        return self.task.build()

    @cached_property
    def fold(self) -> Fold:
        fold: Fold = self.entries["split"].load(self.fold_name)
        return fold

    @cached_property
    def trial(self) -> Trial:
        table, features = Table(self.entries["table"]), self.entries["features"]
        return Trial(
            self.recipe,
            self.seed,
            table,
            texts=Table(self.entries["texts"]),
            train=self.fold.train,
            scored=self.fold.scored,
            train_features=lambda: adapted(features.load("train"), self.recipe.averages),
            scored_features=lambda: adapted(features.load("scored"), self.recipe.averages),
            featuriser=cache(lambda: features.load("transformer")),
            context=self._context(table) if isinstance(self.evaluator, SupervisedEvaluator) else None,
        )

    def _context(self, table: Table) -> Context:
        declarations = [part.declaration for part in self.recipe.model.family()]
        has_gpu = any(each.gpus for each in declarations) and os.environ.get("CUDA_VISIBLE_DEVICES")
        return Context(
            self.evaluator,
            self.evaluator.target(table.labelling).subset(self.fold.train),
            units=self.fold.train_units,
            dates=self.fold.train_dates,
            by_group=self.fold.by_group,
            seed=self.seed,
            threads=max(each.threads for each in declarations),
            device="cuda" if has_gpu else "cpu",
            metric=self.metric,
        )

    def with_fold(self, result: Result) -> Result:
        """Add what is known about the scored rows, if any were set aside."""
        if len(self.fold.scored):
            result.columns |= self.fold.columns
            result.arrays |= {"overlap": self.fold.overlap, "copies": self.fold.copies, "units": self.fold.units}
        return result


def _store(folder: Path, result: Result) -> Facts:
    save(folder, "arrays", result.arrays)
    return {"columns": result.columns, "details": result.details}


def _chosen(model: Any) -> str | None:
    chosen = getattr(model, "chosen_", None) or getattr(model, "best_params_", {})
    plain = {name: value.item() if hasattr(value, "item") else value for name, value in chosen.items()}
    return ",".join(f"{name}={write_value(value)}" for name, value in plain.items()) or None


def _history(model: Any) -> Mapping[str, Any]:
    history = getattr(model, "history_", None)
    return history if isinstance(history, Mapping) else {}


def _measures(model: Any) -> Facts:
    try:
        return {str(name): float(value) for name, value in getattr(model, "measures_", {}).items()}
    except (TypeError, ValueError) as error:
        raise PluginError(f"A model's `measures_` must all be numbers: {error}.") from error
