"""A cell on its way to becoming one row."""

from dataclasses import dataclass, field, replace

from benchbox.execution.executor import Outcome
from benchbox.protocols import Protocol
from benchbox.results.records import Identity, Record
from benchbox.running.joining import joined
from benchbox.stages.graph import Data, names_of_parts
from benchbox.stages.stage import Entry, Stage
from benchbox.studies.plan import Cell


@dataclass(frozen=True)
class Entrant:
    cell: Cell
    data: Data
    protocol: Protocol
    protocol_selector: str
    split: str
    fits: list[Stage] = field(default_factory=list)
    """One for each fold."""
    follow_up: Stage | None = None
    """A later test or timing of the fitted model."""

    @classmethod
    def enter(cls, cell: Cell, data: Data) -> "Entrant":
        """A study's split is its own. Without one, each seed draws another."""
        seed = cell.seed if cell.study.ad_hoc else 0
        usual = Protocol("select", seed=seed)
        protocol: Protocol = cell.protocol.build(seed) if cell.protocol else usual
        entrant = cls(
            cell, data, protocol, cell.protocol.selector if cell.protocol else usual.name, protocol.first_split
        )
        if not data.facts or cell.recipe.mismatch:
            return entrant
        fits = [data.fit(cell.recipe, protocol, fold, cell.seed) for fold in protocol.fold_names(entrant.split)]
        return replace(entrant, fits=fits, follow_up=data.latency(fits[0]) if cell.task == "recommend" else None)

    def on_test(self) -> "Entrant":
        """The winner's one test."""
        if not self.protocol.refit:
            return replace(self, split="test", follow_up=self.data.retest(self.fits[0]))
        return replace(
            self, split="test", fits=[self.data.fit(self.cell.recipe, self.protocol, "test", self.cell.seed)]
        )

    @property
    def stages(self) -> list[Stage]:
        """Those whose outcomes make the row. If the data did not load, that is all there is to say."""
        return [*self.fits, *filter(None, [self.follow_up])] if self.data.facts else [self.data.table]

    @property
    def identity(self) -> Identity:
        cell = self.cell
        return Identity(
            cell.study.name, cell.task, **cell.selectors, seed=cell.seed, split=self.split, shots=self.protocol.shots
        )

    def record(self, run: str, outcomes: list[Outcome]) -> Record:
        record = Record(self.identity, run, self.protocol_selector, self.cell.metric)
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
            "split": {"seed": self.protocol.seed, "fold": fit.arguments["fold"]},
            "averages": recipe.averages,
            "text_columns": self.data.facts["text_columns"],
            "base": str(self.cell.base),
        }
