"""Finds a row's fitted pipeline: kept with the results, in the cache, or else by fitting it again."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.errors import BenchboxError
from benchbox._utils.statistics import SIGNIFICANCE
from benchbox.engine.cache import entry_name
from benchbox.engine.data_stages import EVERYTHING
from benchbox.engine.executor import Executor, Observer, executing
from benchbox.engine.graph import Data, Evaluation, load_stage
from benchbox.engine.stage import Entry
from benchbox.pipeline.pipeline import Recipe
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from benchbox.results.folder import ResultsFolder
from benchbox.results.records import Record
from benchbox.spec.declarations import Dataset, Featuriser, Metric, Model, Preprocessor, Protocol, Task
from benchbox.spec.redaction import without_secrets
from benchbox.spec.selectors import name_of
from benchbox.study import winners
from benchbox.study.winners import Fitted


def best_record(folder: ResultsFolder, dataset: str | None) -> Record:
    """Find the tested winner, or else the top row. Of several seeds it takes the first, not the luckiest."""
    latest = {each.id for each in folder.latest_records()}
    records = [each for each in folder.records() if _can_be_exported(each) and each.score]
    records = [each for each in records if _is_of(each, dataset) and not each.identity.shots]
    records = [each for each in records if each.identity.dataset == dataset] or records
    records.sort(key=lambda each: (each.id not in latest, each.identity.split == "validation", each.identity.seed))
    tested = {each.id for each in records if each.picked_on} & latest
    records.sort(key=lambda each: (each.id not in tested, each.id in tested and each.identity.split != "test"))
    bests: dict[tuple[str, str], Record] = {}
    names: dict[tuple[str, str], str] = {}
    for record in records:
        of = record.identity
        name = names.setdefault((of.study, record.result.columns["data_fingerprint"]), of.dataset)  # By any path.
        bests.setdefault((of.study, name), record)
    if not bests:
        for_dataset = f" for {without_secrets(dataset)}" if dataset else ""
        raise BenchboxError(f"{folder.path} has no finished model that predicts{for_dataset}.")
    if len(bests) > 1:
        listed = (
            without_secrets(f"--row {best.id}  {name} in {study}: {best.identity.pipeline}")
            for (study, name), best in bests.items()
        )
        raise BenchboxError("\n  ".join(["There are several datasets. Say which, with --dataset or:", *listed]))
    return next(iter(bests.values()))


def _can_be_exported(record: Record) -> bool:
    """Whether it is a finished row of a supervised task."""
    return record.status == "ok" and "predicted" in record.result.arrays


def _is_of(record: Record, dataset: str | None) -> bool:
    spellings = record.identity.dataset, name_of(record.identity.dataset)
    return dataset is None or Path(dataset) in map(Path, spellings)


def export(destination: Path, folder: ResultsFolder, record: Record, refit: bool, observer: Observer) -> None:
    """Save a row's pipeline to a folder. With `refit`, it is first fitted on all the labelled rows."""
    if not _can_be_exported(record):
        raise BenchboxError(f"Only a finished model that predicts can be exported, and row {record.id} is not one.")
    if "fold" in record.result.arrays and not refit:
        observer.note("A cross-validated row has a model for each fold, so one is fitted on all the rows.")
        refit = True
    winners.check_destination(destination)
    row = next((row for row in folder.stored_rows() if row["id"] == record.id), {})
    if row.get("best_id") and float(row["p_vs_best"]) < SIGNIFICANCE:
        observer.note(f"Row {row['best_id']} is significantly better on the same rows. --row exports it instead.")
    fitted = None if refit else winners.kept(record, folder)
    with contextlib.ExitStack() as stack:
        if not fitted:
            executor = stack.enter_context(executing(observer=observer))
            fitted = None if refit else _cached(record, executor)
        if not fitted:
            record, fitted = _fit_again(record, folder, executor, refit)
        winners.check_destination(destination)  # Fitting may have taken long.
        winners.save(destination, record, fitted, refit)
    _note_limits(fitted, observer)


def _note_limits(fitted: Fitted, observer: Observer) -> None:
    if fitted.form["format"] == 1:
        observer.note(
            "An earlier Benchbox kept this winner, so the export is pickled. Run it again to save it as data."
        )
    elif fitted.form["pickled"]:
        files = ", ".join(fitted.form["pickled"])
        observer.note(f"A plugin cannot save itself as data, so it is pickled, in {files}. Loading a pickle runs code.")
    if unprobed := [step["folder"] for step in fitted.form.get("steps", ()) if not step["probed"]]:
        observer.note(f"Loading will not notice a change in the {' or '.join(unprobed)}, which could not be probed.")


def _cached(record: Record, executor: Executor) -> Fitted | None:
    names = record.origin["keys"]
    entries = {part: entry for part, name in names.items() if (entry := executor.cache.get(name))}
    if len(entries) < len(names):
        return None
    with contextlib.suppress(winners.UnreadableCache):  # Another version of a plugin may have written them.
        return Fitted.in_cache(entries, record, executor)
    return None


def _fit_again(record: Record, folder: ResultsFolder, executor: Executor, refit: bool) -> tuple[Record, Fitted]:
    base = Path(record.origin["base"])
    if not base.is_dir():
        base = Path.cwd()
    registry, dataset, recipe = _resolved(record, folder, base)
    data = _reload(record, dataset, base, executor)
    evaluation = _evaluation(record, registry)
    seed = record.identity.seed
    fold = record.origin["split"]["fold"]
    fit = data.fit(recipe, evaluation, fold, seed)
    same_code = entry_name(fit.key, observed={}) == record.origin["keys"]["model"]
    if not (refit and same_code):
        tested_later = fold not in evaluation.procedure.fold_names(record.identity.split)
        scoring = data.retest(fit, record.identity.split) if tested_later else fit
        _verify(record, evaluation.evaluator, executor.entry(scoring))
    fitted = Fitted.by(data.fit(recipe, evaluation, EVERYTHING, seed) if refit else fit, record, executor)
    return replace(record, origin=record.origin | {"versions": recipe.versions()}), fitted


def _resolved(record: Record, folder: ResultsFolder, base: Path) -> tuple[Registry, Component[Dataset], Recipe]:
    of, study = record.identity, folder.studies().get(record.identity.study)
    try:
        registry = Registry.discover(file for file in (study.plugins if study else ()) if Path(file).exists())
        recipe = Recipe(
            resolve_one(registry, Preprocessor, of.preprocessor),
            resolve_one(registry, Featuriser, of.featuriser),
            resolve_one(registry, Model, of.model),
        )
        return registry, resolve_one(registry, Dataset, of.dataset, base), recipe
    except BenchboxError as error:
        raise BenchboxError(
            f"Row {record.id} must be fitted again, which needs its data and plugins where they were. {error}\n"
            "If it used objects passed to benchbox.run, run it again and export it without --refit."
        ) from error


def _evaluation(record: Record, registry: Registry) -> Evaluation:
    task, protocol = resolve_one(registry, Task, record.identity.task), resolve_one(registry, Protocol, record.protocol)
    plugin = next(
        (each for each in registry.usable(Metric) if (each.name, each.task) == (record.metric, task.name)), None
    )
    code = registry.code_of(plugin) if plugin else None
    return Evaluation(task, protocol, record.origin["split"]["seed"], plugin or record.metric, code)


def _verify(record: Record, evaluator: Any, again: Entry) -> None:
    """Refuse a new fit whose predictions are not the recorded ones.

    The scores in an export must be those of the code in it. One fold stands for a cross-validated row.
    """
    recorded, arrays = record.result.arrays, again.load("arrays")
    positions = {row: at for at, row in enumerate(recorded["rows"].tolist())}
    places = [positions.get(row, -1) for row in arrays["rows"].tolist()]
    then = evaluator.decode(recorded["predicted"][places], record.result.details)
    now = evaluator.decode(arrays["predicted"], again.facts["details"])
    if -1 in places or not _are_alike(then, now):
        raise BenchboxError(f"Fitted again, row {record.id} no longer gives its recorded predictions. Rerun it first.")


def _are_alike(then: NDArray[Any], now: NDArray[Any]) -> bool:
    if then.dtype.kind == "f" and then.shape == now.shape:  # Another processor rounds differently.
        return bool(np.allclose(then, now, rtol=1e-9, atol=1e-4 * then.std()))
    return bool(np.array_equal(then, now))


def _reload(record: Record, dataset: Component[Dataset], base: Path, executor: Executor) -> Data:
    stage = load_stage(dataset, record.identity.seed, base)
    facts = executor.entry(stage).facts
    if facts["fingerprint"] != record.result.columns["data_fingerprint"]:
        raise BenchboxError(
            f"{without_secrets(dataset.selector)} has changed since row {record.id} was scored. Rerun it first."
        )
    return Data(stage, facts)
