"""Finds a row's fitted pipeline: kept with the results, in the cache, or else by fitting it again."""

import contextlib
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchbox.errors import BenchboxError
from benchbox.execution.executor import Executor, executing
from benchbox.execution.observer import Observer
from benchbox.exporting import saving
from benchbox.plugins.declarations import Dataset, Featuriser, Model, Preprocessor
from benchbox.plugins.registry import Registry
from benchbox.plugins.resolving import resolve_one
from benchbox.protocols import ProtocolDeclaration
from benchbox.recipe import Recipe
from benchbox.results.folder import ResultsFolder
from benchbox.results.records import Record
from benchbox.stages.graph import Data, load_stage
from benchbox.stages.stage import Entry


def best_record(folder: ResultsFolder, dataset: str | None) -> Record:
    """The tested winner where there is one, else the top row. Of several seeds the first, not the luckiest."""
    records = [each for each in folder.latest_records() if each.identity.task == "classify" and each.score]
    records = [each for each in records if dataset in (None, each.identity.dataset) and not each.identity.shots]
    bests: dict[tuple[str, str], Record] = {}
    for record in sorted(records, key=lambda each: (each.identity.split == "validation", each.identity.seed)):
        bests.setdefault((record.identity.study, record.identity.dataset), record)
    if not bests:
        raise BenchboxError(f"{folder.path} has no finished classifier{f' for {dataset}' if dataset else ''}.")
    if len(bests) > 1:
        listed = (
            f"--row {best.id}  {name} in {study}: {best.identity.pipeline}" for (study, name), best in bests.items()
        )
        raise BenchboxError("\n  ".join(["There are several datasets. Say which, with --dataset or:", *listed]))
    return next(iter(bests.values()))


def export(destination: Path, folder: ResultsFolder, record: Record, refit: bool, observer: Observer) -> None:
    if record.status != "ok" or record.identity.task != "classify":
        raise BenchboxError(f"Only a finished classifier can be exported, and row {record.id} is not one.")
    if record.identity.split == "cv" and not refit:
        observer.note("A cross-validated row has a model for each fold, so one is fitted on all the rows.")
        refit = True
    saving.check_destination(destination)
    if not refit and saving.is_kept(record, folder):
        with saving.replacing_pipeline(destination) as draft:
            shutil.copytree(folder.model_path(record.id), draft, dirs_exist_ok=True)
        return
    with executing(observer=observer) as executor:
        cached = {part: entry for part, key in record.origin["keys"].items() if (entry := executor.cache.get(key))}
        if refit or len(cached) < len(record.origin["keys"]):
            record, cached = _fit_again(record, folder, executor, refit)
        saving.save(destination, record, cached, refit)


def _fit_again(
    record: Record, folder: ResultsFolder, executor: Executor, refit: bool
) -> tuple[Record, dict[str, Entry]]:
    of, study = record.identity, folder.studies().get(record.identity.study)
    registry = Registry.discover(study.plugins if study else ())
    recipe = Recipe(
        resolve_one(registry, Preprocessor, of.preprocessor),
        resolve_one(registry, Featuriser, of.featuriser),
        resolve_one(registry, Model, of.model),
    )
    data = _reload(record, Path(record.origin["base"]), registry, executor)
    protocol = resolve_one(registry, ProtocolDeclaration, record.protocol).build(record.origin["split"]["seed"])
    fit = data.fit(recipe, protocol, "everything" if refit else record.origin["split"]["fold"], of.seed)
    entries = saving.fitted_parts(fit, executor)
    if not refit:
        again = executor.finish(fit if fit.arguments["fold"] == of.split else data.retest(fit)).entry
        if not again or not np.array_equal(again.load("arrays")["predicted"], record.result.arrays["predicted"]):
            raise BenchboxError(
                f"Fitted again, row {record.id} no longer gives its recorded predictions. Rerun it first."
            )
    return replace(record, origin=record.origin | {"versions": recipe.versions()}), entries


def _reload(record: Record, base: Path, registry: Registry, executor: Executor) -> Data:
    base = base if base.is_dir() else Path.cwd()
    with contextlib.chdir(base):
        dataset = resolve_one(registry, Dataset, record.identity.dataset)
    stage = load_stage(dataset, record.identity.seed, base)
    outcome = executor.finish(stage)
    if not outcome.entry:
        raise BenchboxError(outcome.error)
    if outcome.entry.facts["fingerprint"] != record.result.columns["data_fingerprint"]:
        raise BenchboxError(f"{dataset.selector} has changed since row {record.id} was scored. Rerun it first.")
    return Data(stage, outcome.entry.facts)
