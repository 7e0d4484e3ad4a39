"""Finds a row's fitted pipeline: kept with the results, in the cache, or else by fitting it again."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.errors import BenchboxError
from benchbox.data.table import Table
from benchbox.engine.cache import entry_name
from benchbox.engine.data_stages import EVERYTHING
from benchbox.engine.executor import Executor, Observer, executing
from benchbox.engine.graph import Data, Evaluation, load_stage
from benchbox.engine.stage import Entry
from benchbox.pipeline.evaluator import Result
from benchbox.pipeline.loading import load
from benchbox.pipeline.metrics import KEPT_CLASSES
from benchbox.pipeline.pipeline import Recipe
from benchbox.registry.resolving import resolve_one
from benchbox.results.records import Record
from benchbox.spec.declarations import Dataset, Featuriser, Metric, Model, Preprocessor, Protocol, Task
from benchbox.spec.redaction import without_secrets
from benchbox.study import winners
from benchbox.study.out_of_fold import out_of_fold
from benchbox.study.single import dataset_selector
from benchbox.study.winners import Fitted
from benchbox.views.examples import OpenRow

_ABOUT_THE_ROWS = ("rows", "true", "units", "copies")


@dataclass(frozen=True)
class FittedRows:
    """The models and scores of one pipeline's rows, from one run. Workers start only if something must be run."""

    first: OpenRow
    """Any of the rows. It names the data, the plugins and the protocol."""
    observer: Observer
    stack: ExitStack
    _found: dict[tuple[str, bool], tuple[Record, Fitted]] = field(default_factory=dict)

    def fitted(self, record: Record, refit: bool = False) -> tuple[Record, Fitted]:
        """Give a row's pipeline, with the record that describes it. With `refit`, it is fitted on all the rows."""
        if (record.id, refit) not in self._found:
            fitted = None if refit else winners.kept(record, self.first.folder) or self._cached(record)
            self._found[record.id, refit] = (record, fitted) if fitted else self._fit_again(record, refit)
        return self._found[record.id, refit]

    def recorded(self, record: Record) -> Result | None:
        """Read a row's result with its class scores, unless its record keeps only some."""
        result = Record.read(self.first.folder.record_path(record.id), whole=True).result
        return None if KEPT_CLASSES in result.arrays else result

    def scores(self, model: Record, on: Record) -> Result:
        """Give what one row's model says about the rows that another scored."""
        if is_same_model(model, on) and (result := self.recorded(on)):
            return result
        table, rows = Table(self._executor.entry(self._data.table)), on.result.arrays["rows"]
        with TemporaryDirectory() as scratch:
            winners.save(Path(scratch, "model"), *self.fitted(model), refit=False)
            answers = load(Path(scratch, "model"), check=False).answers(table.strings(rows=rows), table.cells(rows))
        return replace(answers, arrays=answers.arrays | {name: on.result.arrays[name] for name in _ABOUT_THE_ROWS})

    def out_of_fold(self, record: Record) -> Result:
        """Score the rows that a row's model was trained on, by cross-validation."""
        fold, seed = record.origin["split"]["fold"], record.identity.seed
        return out_of_fold(self._data, self._recipe, self._evaluation, fold, seed, self._executor)

    @cached_property
    def _executor(self) -> Executor:
        return self.stack.enter_context(executing(observer=self.observer))

    @cached_property
    def _recipe(self) -> Recipe:
        of = self.first.record.identity
        return Recipe(
            self._resolved(Preprocessor, of.preprocessor),
            self._resolved(Featuriser, of.featuriser),
            self._resolved(Model, of.model),
        )

    @cached_property
    def _data(self) -> Data:
        record = self.first.record
        with self.first.at_its_data() as source:
            base = Path.cwd()
        dataset = self._resolved(Dataset, dataset_selector(source, self.first.registry), base)
        stage = load_stage(dataset, record.identity.seed, base)
        facts = self._executor.entry(stage).facts
        if facts["fingerprint"] != record.result.columns["data_fingerprint"]:
            raise BenchboxError(
                f"{without_secrets(record.identity.dataset)} has changed since row {record.id} was scored. "
                "Rerun it first."
            )
        return Data(stage, facts)

    @cached_property
    def _evaluation(self) -> Evaluation:
        record, registry = self.first.record, self.first.registry
        task = resolve_one(registry, Task, record.identity.task)
        protocol = resolve_one(registry, Protocol, record.protocol)
        plugins = (each for each in registry.usable(Metric) if (each.name, each.task) == (record.metric, task.name))
        plugin = next(plugins, None)
        code = registry.code_of(plugin) if plugin else None
        return Evaluation(task, protocol, record.origin["split"]["seed"], plugin or record.metric, code)

    def _resolved(self, kind: Any, selector: str, base: Path = Path()) -> Any:
        try:
            return resolve_one(self.first.registry, kind, selector, base)
        except BenchboxError as error:
            raise BenchboxError(
                f"Row {self.first.record.id} must be run again, which needs its data and plugins where they were. "
                f"{error}\nIf it used objects passed to benchbox.run, run it again and export it without --refit."
            ) from error

    def _cached(self, record: Record) -> Fitted | None:
        names = record.origin["keys"]
        entries = {part: entry for part, name in names.items() if (entry := self._executor.cache.get(name))}
        if len(entries) < len(names):
            return None
        with suppress(winners.UnreadableCache):  # Another version of a plugin may have written them.
            return Fitted.in_cache(entries, record, self._executor)
        return None

    def _fit_again(self, record: Record, refit: bool) -> tuple[Record, Fitted]:
        recipe, data, evaluation, executor = self._recipe, self._data, self._evaluation, self._executor
        seed, fold = record.identity.seed, record.origin["split"]["fold"]
        fit = data.fit(recipe, evaluation, fold, seed)
        same_code = entry_name(fit.key, observed={}) == record.origin["keys"]["model"]
        if not (refit and same_code):
            tested_later = fold not in evaluation.procedure.fold_names(record.identity.split)
            scoring = data.retest(fit, record.identity.split) if tested_later else fit
            _verify(record, evaluation.evaluator, executor.entry(scoring))
        fitted = Fitted.by(data.fit(recipe, evaluation, EVERYTHING, seed) if refit else fit, record, executor)
        return replace(record, origin=record.origin | {"versions": recipe.versions()}), fitted


def is_same_model(first: Record, second: Record) -> bool:
    return bool(first.origin["keys"]["model"] == second.origin["keys"]["model"])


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
