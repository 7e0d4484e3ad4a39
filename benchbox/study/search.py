"""Lets a protocol spend a time budget on one dataset and seed, round by round, and stops rows that overrun."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from benchbox._utils.errors import BenchboxError
from benchbox.data.proposals import Proposal, Round, ScoredPipeline
from benchbox.data.table import Table
from benchbox.engine.data_stages import load_fold
from benchbox.engine.executor import Executor
from benchbox.engine.timing import Clock, TimeLimit
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import files_of
from benchbox.results.leaderboard import rank_order
from benchbox.results.records import Identity, Record
from benchbox.spec.selectors import name_of
from benchbox.study.rows import PlannedRow, proposed_row, scored_pipeline

_SAMPLED_TEXTS = 1000


@dataclass
class TimedSearch:
    """The `Search` that a protocol is given."""

    planned: list[PlannedRow]
    """The first round."""
    registry: Registry
    executor: Executor
    clock: Clock
    kept_back: float
    """The seconds that belong to later datasets and seeds."""
    record: Callable[[list[PlannedRow], TimeLimit], list[Record]]
    """Runs some rows within a limit, and writes them to the results."""
    _rows: dict[Proposal, PlannedRow] = field(default_factory=dict)
    _results: dict[Identity, tuple[Record, ScoredPipeline]] = field(default_factory=dict)

    @property
    def task(self) -> str:
        return self.planned[0].cell.evaluation.task.name

    @property
    def pipelines(self) -> list[tuple[str, str, str]]:
        return [each.identity.selectors for each in self.planned]

    @property
    def preprocessor(self) -> str:
        return self.registry.defaults.preprocessor

    @cached_property
    def texts(self) -> list[str]:
        table = Table(self.executor.entry(self.planned[0].data.table))
        return table.strings(rows=np.arange(0, len(table), 1 + len(table) // _SAMPLED_TEXTS))

    def seconds_left(self) -> float:
        return self.clock.left() - self.kept_back

    def sizes(self, fold: str) -> tuple[int, int]:
        cell, data = self.planned[0].cell, self.planned[0].data
        rows = load_fold(self.executor.entry(data.split(cell.evaluation, cell.seed)), fold)
        return len(rows.train), len(rows.scored)

    def note(self, message: str) -> None:
        self.executor.observer.note(f"{name_of(self.planned[0].cell.dataset.selector)}: {message}")

    def obstacle(self, proposal: Proposal) -> str | None:
        try:
            recipe = self._row(proposal).cell.recipe
            for part in recipe.parts():
                part.check_installed()
                files_of(part, Path.cwd())  # It raises `Unavailable` for a model that cannot be downloaded.
        except BenchboxError as error:
            return str(error)
        return recipe.mismatch

    def is_cached(self, proposal: Proposal) -> bool:
        return self.executor.is_done(self._row(proposal).stages)

    def run(self, proposals: Sequence[Proposal], seconds: float, expected_within: float | None = None) -> Round:
        rows = [self._row(each) for each in proposals]
        limit = TimeLimit(self.clock, seconds, expected_within)
        records = self.record(rows, limit)
        for row, record in zip(rows, records, strict=True):
            self._results[row.identity] = record, self._scored(row, record)
        results = [self._results[row.identity][1] for row in rows]
        return Round(results, stopped=bool(limit.reason), needed_seconds=limit.needed)

    def so_far(self) -> list[ScoredPipeline]:
        return [scored for _, scored in sorted(self._results.values(), key=lambda result: rank_order(result[0]))]

    def _row(self, proposal: Proposal) -> PlannedRow:
        if proposal not in self._rows:
            self._rows[proposal] = proposed_row(self.planned, proposal, self.registry)
        return self._rows[proposal]

    def _scored(self, row: PlannedRow, record: Record) -> ScoredPipeline:
        if record.status != "ok":
            return scored_pipeline(record)
        waited = self.executor.entry(row.fits[0]).facts["waited_s"]
        model = row.cell.recipe.model.declaration
        is_remote = any(getattr(part.declaration, "remote", False) for part in row.cell.recipe.parts())
        is_apart = is_remote or model.baseline or model.stacks or model.trained_elsewhere
        return replace(
            scored_pipeline(record),
            seconds=waited["own"] + waited.get("features", 0),
            shared_seconds=sum(seconds for role, seconds in waited.items() if role.startswith("shard")),
            can_be_stacked=bool(model.saving) and not is_apart,
        )
