"""The stages that drive a model, through its task."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchbox import tasks
from benchbox.errors import PluginError
from benchbox.plugins.provenance import pack_helpers
from benchbox.plugins.selectors import write_value
from benchbox.precomputed import timed
from benchbox.recipe import Recipe
from benchbox.stages.featurising import checked
from benchbox.stages.seeding import uses_seed
from benchbox.stages.sharing import providing
from benchbox.stages.stage import Entry, Facts, keep_fitted, save
from benchbox.stages.table import Table
from benchbox.stages.trial import Result, Trial


def fit(folder: Path, recipe: Recipe, fold: str, seed: int, **entries: Entry) -> Facts:
    """Fit and score. Times count the featuriser too, so that models which tokenise for themselves compare fairly."""
    from benchbox.plugins.module_state import with_changes

    trial = _trial(recipe, fold, seed, **entries)
    with providing(entries["texts"], {name: entry for name, entry in entries.items() if name.startswith("shard")}):
        model = recipe.model.build(seed)
        result = tasks.named(recipe.model.declaration.task).evaluate(model, trial)
    size = keep_fitted(folder, "model", model)
    if helpers := pack_helpers(part.code for part in recipe.parts()):
        (folder / "helpers.zip").write_bytes(helpers)
    if changes := with_changes(None):
        save(folder, "module-changes", changes)
    save(folder, "import-path", sys.path)  # A later export must find the modules that the pickles name.
    result.columns["fit_s"] += trial.features.facts["fit_s"]
    if "predict_s" in result.columns:
        result.columns["predict_s"] += trial.features.facts["transform_s"]
    result.columns |= {"featurise_s": trial.features.facts["fit_s"], "model_bytes": size, "chosen": _chosen(model)}
    result.columns = _measures(model) | result.columns
    result.details["history"] = {name: list(map(float, values)) for name, values in _history(model).items()}
    seeded_features = uses_seed(recipe.preprocessor) or trial.features.facts["uses_seed"]
    result.details["uses_seed"] = seeded_features or uses_seed(recipe.model, model)
    return _store(folder, result)


def retest(folder: Path, recipe: Recipe, fold: str, seed: int, fitted: Entry, **entries: Entry) -> Facts:
    """Score a classifier that is already fitted, on rows that neither it nor its featuriser has seen."""
    from benchbox.tasks import classify

    trial = _trial(recipe, fold, seed, **entries)
    model, transformer, texts = fitted.load("model"), trial.transformer, trial.texts.strings(rows=trial.fold.scored)
    features, transform_s = timed(transformer.transform, texts)
    result = classify.predict(model, recipe.adapt(checked(recipe.featuriser, features, len(texts))), trial)
    result.columns = fitted.facts["columns"] | result.columns | {"predict_s": transform_s + result.columns["predict_s"]}
    result.details = fitted.facts["details"] | result.details
    return _store(folder, result)


def measure_latency(folder: Path, recipe: Recipe, fold: str, seed: int, fitted: Entry, **entries: Entry) -> Facts:
    from benchbox.tasks import recommend

    return _store(folder, recommend.measure_latency(fitted.load("model"), _trial(recipe, fold, seed, **entries)))


def _trial(recipe: Recipe, fold: str, seed: int, **entries: Entry) -> Trial:
    table, texts = Table(entries["table"]), Table(entries["texts"])
    return Trial(recipe, seed, table, texts, entries["split"].load(fold), entries["features"])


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
