"""A cell on its way to becoming one row."""

from dataclasses import dataclass, field, replace

from benchbox.execution.executor import Outcome
from benchbox.results.records import Identity, Record
from benchbox.running.joining import joined
from benchbox.stages.graph import Data, names_of_parts
from benchbox.stages.stage import Entry, Stage
from benchbox.studies.plan import Cell


@dataclass(frozen=True)
class Entrant:
    cell: Cell
    data: Data
    split: str
    fits: list[Stage] = field(default_factory=list)
    """One for each fold."""
    follow_up: Stage | None = None
    """A later test or timing of the fitted model."""

    @classmethod
    def enter(cls, cell: Cell, data: Data, split: str | None = None, refit: bool = True) -> "Entrant":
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
        return None if self.split == first_split else first_split

    @property
    def stages(self) -> list[Stage]:
        """Those whose outcomes make the row. If the data did not load, that is all there is to say."""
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
        record = Record(self.identity, run, self.cell.evaluation.protocol.selector, self.cell.metric)
        record.result.columns["picked_on"] = self.picked_on
        record.result.columns["data_fingerprint"] = self.data.facts.get("fingerprint")
        if self.cell.recipe.mismatch:
            return replace(record, status="skipped", error=self.cell.recipe.mismatch)
        if failure := next((outcome for outcome in outcomes if not outcome.entry), None):
            return replace(record, status=failure.status, error=failure.error)
        entries = [outcome.entry for outcome in outcomes if outcome.entry]
        result = joined(entries, self.follow_up is not None)
        result.columns |= record.result.columns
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
            "base": str(self.cell.base),
        }
