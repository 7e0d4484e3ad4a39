"""Plans the stages behind each row, once its data is loaded and split, and makes its record from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from statistics import fmean

import numpy as np

from benchbox._utils.errors import PluginError
from benchbox.data.proposals import Proposal, ScoredPipeline
from benchbox.engine.executor import Outcome
from benchbox.engine.graph import Data, names_of_parts
from benchbox.engine.stage import Entry, Stage
from benchbox.pipeline.evaluator import Result
from benchbox.pipeline.pipeline import Recipe
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from benchbox.results.records import Identity, Record
from benchbox.spec.declarations import Featuriser, Model, Preprocessor
from benchbox.spec.selectors import name_of
from benchbox.study.datasets import Datasets, require
from benchbox.study.plan import Cell


@dataclass(frozen=True)
class PlannedRow:
    """A row of the leaderboard that is yet to be made: its cell, its data and the stages that make it."""

    cell: Cell
    data: Data
    split: str
    fits: list[Stage] = field(default_factory=list)
    """One for each fold."""
    follow_up: Stage | None = None
    """A later test or timing of the fitted model."""
    has_rivals: bool = False
    """Its protocol proposed other pipelines for the same split, so it is no lone winner."""

    @classmethod
    def of(cls, cell: Cell, data: Data, split: str | None = None, refit: bool = True) -> "PlannedRow":
        """Plan a cell's stages, on the protocol's first split unless another is named."""
        evaluation, first_split = cell.evaluation, cell.evaluation.procedure.first_split
        split = split or first_split
        if not data.facts or cell.recipe.mismatch:
            return cls(cell, data, split)
        folds = evaluation.procedure.fold_names(split if refit else first_split)
        fits = [data.fit(cell.recipe, evaluation, fold, cell.seed) for fold in folds]
        if not refit:
            return cls(cell, data, split, fits[:1], data.retest(fits[0], split))
        return cls(cell, data, split, fits, data.latency(fits[0]) if evaluation.evaluator.measures_latency else None)

    @property
    def picked_on(self) -> str | None:
        """The split that chose its pipeline, if this row tests that choice on other rows."""
        first_split = self.cell.evaluation.procedure.first_split
        return None if self.split == first_split or self.has_rivals else first_split

    @property
    def stages(self) -> list[Stage]:
        """The stages whose outcomes make the row. If the data did not load, that is the only one."""
        return [*self.fits, *filter(None, [self.follow_up])] if self.data.facts else [self.data.table]

    @property
    def identity(self) -> Identity:
        cell = self.cell
        return Identity(
            cell.study.name,
            cell.evaluation.task.name,
            **cell.selectors,
            seed=cell.seed,
            split=self.split,
            shots=cell.evaluation.procedure.shots,
        )

    def record(self, run: str, outcomes: list[Outcome]) -> Record:
        """Make the row's record from the outcomes of its stages. It has no scores yet."""
        record = Record(self.identity, run, self.cell.evaluation.protocol.selector, self.cell.metric)
        record.result.columns["picked_on"] = self.picked_on
        record.result.columns["data_fingerprint"] = self.data.facts.get("fingerprint")
        if self.cell.recipe.mismatch:
            return replace(record, status="skipped", error=self.cell.recipe.mismatch)
        if failure := next((outcome for outcome in outcomes if not outcome.entry), None):
            return replace(record, status=failure.status, error=failure.error)
        entries = [outcome.entry for outcome in outcomes if outcome.entry]
        result = joined(entries, has_follow_up=self.follow_up is not None)
        result.columns |= record.result.columns
        result.columns.setdefault("scored_unit", self.cell.evaluation.procedure.scored_unit)
        origin = self._origin(entries[0])
        return replace(record, result=result, fresh=all(outcome.fresh for outcome in outcomes), origin=origin)

    def _origin(self, fitted: Entry) -> dict[str, object]:
        fit, recipe = self.fits[0], self.cell.recipe
        return {
            "versions": recipe.versions(),
            "keys": names_of_parts(fitted),
            "split": {"seed": self.cell.evaluation.procedure.seed, "fold": fit.arguments["fold"]},
            "averages": recipe.averages,
            "text_columns": self.data.facts["text_columns"],
            "examples": self.data.facts["examples"],
            "base": str(self.cell.base),
        }


def proposed_row(group: list[PlannedRow], proposal: Proposal, registry: Registry) -> PlannedRow:
    """Plan a row that a protocol has proposed, for the dataset and seed of a group of rows."""
    if not isinstance(proposal, Proposal) or isinstance(proposal.pipeline, str):
        raise PluginError("It should give a list of Proposal, each with a tuple of three selectors and a split.")
    cell = next((each.cell for each in group if each.identity.selectors == tuple(proposal.pipeline)), None)
    if cell is None:
        preprocessor, featuriser, model = proposal.pipeline
        recipe = Recipe(
            resolve_one(registry, Preprocessor, preprocessor),
            resolve_one(registry, Featuriser, featuriser),
            resolve_one(registry, Model, model),
        )
        task = group[0].cell.evaluation.task.declaration
        if not recipe.model.is_for(task):
            raise PluginError(f"The task is {task.name}, but {recipe.model.name} is for {recipe.model.task}.")
        cell = replace(group[0].cell, recipe=recipe)
    return PlannedRow.of(cell, group[0].data, proposal.split, proposal.refit)


def scored_pipeline(record: Record) -> ScoredPipeline:
    """Describe a row to a protocol."""
    of, columns = record.identity, record.result.columns
    return ScoredPipeline(of.selectors, of.split, record.score, columns.get("fit_s", 0), columns.get("predict_s", 0))


def joined(entries: list[Entry], has_follow_up: bool) -> Result:
    """Join into one result a fit and its later test or timing, or else one fit for each fold."""
    results = [_result(entry) for entry in entries]
    if has_follow_up:
        return _overlaid(*results)
    return _pooled(results) if len(results) > 1 else results[0]


def _result(entry: Entry) -> Result:
    facts = entry.facts
    measured = {"peak_mb": facts["peak_mb"], "warning": " ".join(facts["warnings"]) or None}
    return Result(facts["columns"] | measured, dict(facts["details"]), entry.load("arrays"))


def _overlaid(fitted: Result, later: Result) -> Result:
    kept = {"peak_mb": fitted.columns["peak_mb"], "warning": fitted.columns["warning"] or later.columns["warning"]}
    return Result(fitted.columns | later.columns | kept, fitted.details | later.details, fitted.arrays | later.arrays)


def _pooled(folds: list[Result]) -> Result:
    """Join the folds' results, in which every row was scored once. Sizes and times are means over folds."""
    arrays = {name: np.concatenate([fold.arrays[name] for fold in folds]) for name in folds[0].arrays}
    arrays["fold"] = np.repeat(np.arange(len(folds), dtype=np.int16), [len(fold.arrays["rows"]) for fold in folds])
    order = np.argsort(arrays["rows"])
    columns = {name: _combined([fold.columns.get(name) for fold in folds]) for name in folds[0].columns}
    columns |= {"n_eval": len(order), "peak_mb": max(fold.columns["peak_mb"] for fold in folds)}
    return Result(columns, folds[0].details, {name: array[order] for name, array in arrays.items()})


def _combined(values: list[object]) -> object:
    numbers = [value for value in values if isinstance(value, int | float)]
    if not numbers:
        return "; ".join(dict.fromkeys(str(value) for value in values if value)) or None
    return round(fmean(numbers)) if isinstance(numbers[0], int) else fmean(numbers)


def plan_rows(cells: list[Cell], datasets: Datasets) -> list[PlannedRow]:
    """Split the cells' datasets, and plan a row for each cell. Bad input stops the run here."""
    planned_rows = [PlannedRow.of(cell, datasets.data(cell)) for cell in cells]
    splits = {each.fits[0].inputs["split"]: each.cell.dataset.selector for each in planned_rows if each.fits}
    require(splits, datasets.executor)
    checks = {fit: each.cell.dataset.selector for each in planned_rows for fit in each.fits if fit.stops_run}
    require(checks, datasets.executor)
    for name in dict.fromkeys(splits.values()):
        for note in chain(*side_column_remarks(name, planned_rows, datasets.executor.outcomes)):
            datasets.executor.observer.note(f"{name_of(name)}: {note}")
    return planned_rows


def side_column_remarks(
    dataset: str, planned_rows: list[PlannedRow], outcomes: Mapping[str, Outcome]
) -> tuple[list[str], list[str]]:
    """Give the notes on a dataset's side columns, which name the pipelines that get none, and the warnings."""
    own = [each for each in planned_rows if each.cell.dataset.selector == dataset and each.fits]
    if not own or not own[0].data.facts["side_columns"]:
        return [], []
    supervised = [each for each in own if each.cell.evaluation.labelling_task]
    split = outcomes[(supervised or own)[0].fits[0].inputs["split"].key].entry
    notes, cautions = (list(split.facts["notes"]), split.facts["cautions"]) if split else ([], [])
    fitted_here = (each.cell.recipe for each in supervised if not each.cell.recipe.model.declaration.trained_elsewhere)
    if without := {str(recipe) for recipe in fitted_here if not recipe.takes_side_columns}:
        notes.append(f"A model that reads text or sequences gets no side columns: {'; '.join(sorted(without))}.")
    if len(supervised) < len(own):
        notes.append("A task that learns from no labels gets no side columns.")
    return notes, cautions
