"""What the report says, arranged for reading: a section for each dataset of each study."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from benchbox._utils import wording
from benchbox._utils.errors import noting
from benchbox.pipeline.evaluator import Evaluator, RowChart, evaluator_of
from benchbox.pipeline.metrics import declared_name
from benchbox.pipeline.pipeline import AXES
from benchbox.registry.discovery import Registry
from benchbox.results.comparisons import Comparison, comparisons
from benchbox.results.folder import Published, ResultsFolder
from benchbox.results.leaderboard import Row
from benchbox.results.names import Names, distinct
from benchbox.results.rankings import Line, Ranking, rankings
from benchbox.results.records import Record
from benchbox.results.standings import Standings, standings
from benchbox.results.study_runs import DatasetInfo, StudyRun
from benchbox.spec.declarations import Metric, Task
from benchbox.spec.redaction import shareable_message, without_long_quotations
from benchbox.spec.selectors import name_of

MOST_LINES = 24
"""How many pipelines a chart or a summary names."""


@dataclass(frozen=True)
class DatasetSection:
    """The part of the report about one dataset of one study."""

    study: str
    dataset: str
    info: DatasetInfo
    rows: list[Row]
    """Those of the study's latest run."""
    all_comparisons: list[Comparison]

    @cached_property
    def few_shot(self) -> list[Comparison]:
        """The few-shot comparisons, fewest examples first."""
        return sorted(filter(_shots, self.all_comparisons), key=_shots)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Those to show. Of few-shot runs only the largest: the learning curve shows the others."""
        return [each for each in self.all_comparisons if not _shots(each)] + self.few_shot[-1:]

    @cached_property
    def rankings(self) -> list[Ranking]:
        return rankings(self.rows)


@dataclass(frozen=True)
class Contents:
    """All that one report says."""

    folder: ResultsFolder
    published: Published
    registry: Registry
    with_text: bool = False
    most_rows: float = math.inf
    """Beyond this, the page keeps only the newest runs' best rows, and their leading rivals from other runs."""

    @cached_property
    def studies(self) -> dict[str, StudyRun]:
        return self.folder.studies()

    @cached_property
    def latest(self) -> list[Row]:
        """The rows of each study's latest run, newest first. The newest run is here whatever its size."""
        by_run = defaultdict(list)
        for row in self.published.rows:
            if row["latest"]:
                study = self.studies.get(row["study"])
                by_run[study.run if study else ""].append(row)
        started = {study.run: study.started for study in self.studies.values()}
        taken: list[Row] = []
        for run in sorted(by_run, key=lambda run: started.get(run, ""), reverse=True):
            if not taken or len(taken) + len(by_run[run]) <= self.most_rows:
                taken += by_run[run]
        return taken

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return comparisons(self.latest, self.published.rows)

    @cached_property
    def standings(self) -> list[Standings]:
        return standings(self.comparisons)

    @cached_property
    def sections(self) -> list[DatasetSection]:
        compared = defaultdict(list)
        for comparison in self.comparisons:
            compared[comparison.ranking.study, comparison.ranking.dataset].append(comparison)
        return [
            DatasetSection(study, dataset, self.info(rows[0]), rows, compared[study, dataset])
            for study, of_study in grouped(self.latest, "study").items()
            for dataset, rows in grouped(of_study, "dataset").items()
        ]

    @cached_property
    def winners(self) -> set[str]:
        """The ids of the rows that the answers name."""
        return {row["id"] for each in self.comparisons for line in _named_lines(each) for row in line.rows}

    @cached_property
    def rows(self) -> list[Row]:
        """The rows that the page lists, the latest runs' first."""
        latest = {row["id"] for row in self.latest}
        rows = self.latest + [row for row in self.published.rows if row["id"] not in latest]
        if len(rows) <= self.most_rows:
            return rows
        places = {row["id"]: 0 for row in self.latest}
        for comparison in self.comparisons:
            for place, line in enumerate(comparison.ranking.lines):
                if place < MOST_LINES or not line.elsewhere:
                    places |= {row["id"]: place for row in line.rows}
        kept = self.winners.union(sorted(places, key=places.__getitem__)[: int(self.most_rows)])
        return [row for row in rows if row["id"] in kept]

    @cached_property
    def records(self) -> dict[str, Record]:
        """The records of the listed rows, by id."""
        return {row["id"]: self.folder.record(row["id"]) for row in self.rows}

    def listed(self, lines: Iterable[Line]) -> list[Line]:
        """Keep the lines that the page lists."""
        return [line for line in lines if line.first["id"] in self.records]

    @cached_property
    def names(self) -> Names:
        entries = (entry for each in self.standings for entry in each.entries[:MOST_LINES])
        return Names.of([*self.rows, *(line.first for entry in entries for line in entry.lines.values())])

    def name(self, line: Line) -> str:
        """Name a line's pipeline, and where it comes from if that is another run."""
        return self.names.pipeline(line.first) + (f" ({line.elsewhere})" if line.elsewhere else "")

    def legend(self, rows: Iterable[Row]) -> list[str]:
        """Say what the short names of these rows leave out."""
        return self.names.legend(row[axis] for row in rows for axis in AXES)

    @cached_property
    def datasets(self) -> dict[str, str]:
        """A label for each dataset, without this machine's folders."""
        return distinct(row["dataset"] for row in self.latest + self.rows)

    def info(self, row: Row) -> DatasetInfo:
        study = self.studies.get(row["study"])
        if study and row["dataset"] in study.datasets:
            return study.datasets[row["dataset"]]
        return DatasetInfo("sample" if name_of(row["dataset"]) == self.registry.defaults.sample else None)

    def source(self, row: Row) -> str | None:
        """Give `sample` or `stand-in`, where a reader must know it."""
        source = self.info(row).source
        return source if source in wording.SOURCES else None

    def meaning(self, metric: str, task: str) -> str:
        """Describe a metric in the words of the plugin that computes it, if that is here."""
        plugins = [
            each.description for each in self.registry.usable(Metric) if each.name == metric and each.is_for(task)
        ]
        own = [each.metrics.get(declared_name(metric)) for each in self.registry.usable(Task) if each.name == task]
        return next(filter(None, plugins or own), "").partition("\n\n")[0]

    @cached_property
    def claims(self) -> dict[str, list[Row]]:
        return grouped(self.published.claims, "study")

    @cached_property
    def marks(self) -> dict[str, str]:
        """Each row's standing, such as `best` or `tie`, by its id."""
        found: dict[str, str] = {}
        for comparison in self.comparisons:
            for line in self.listed(comparison.ranking.lines):
                found |= dict.fromkeys((row["id"] for row in line.rows), comparison.ranking.mark(line))
            if comparison.best_tested:
                found |= dict.fromkeys((row["id"] for row in comparison.best_tested.rows), "tested")
        return found

    @cached_property
    def troubles(self) -> dict[tuple[str, str], list[Row]]:
        """Rows by their status and its cause, failures first."""
        found = defaultdict(list)
        for row in self.latest:
            if row["status"] != "ok" or row.get("warning"):
                status = "warning" if row["status"] == "ok" else row["status"]
                found[status, self.message(row["error"] or row.get("warning") or "")].append(row)
        return dict(sorted(found.items(), key=lambda item: item[0][0] not in ("failed", "timeout")))

    @cached_property
    def versions(self) -> list[str]:
        used = (self.records[row["id"]].origin.get("versions", {}) for row in self.rows if row["latest"])
        return [f"{name} {version}" for name, version in sorted({pair for each in used for pair in each.items()})]

    @cached_property
    def evaluators(self) -> dict[str, Evaluator]:
        """The evaluator of each of the rows' tasks whose plugin is here."""
        found = {task: evaluator_of(task, self.registry) for task in grouped(self.rows, "task")}
        return {task: evaluator for task, evaluator in found.items() if evaluator}

    def task_charts(self) -> list[tuple[Row, RowChart]]:
        """Gather the charts that tasks add, each with its row."""
        found = []
        for task, evaluator in self.evaluators.items():
            rows = {row["id"]: row for row in self.rows if row["task"] == task}
            with noting(f"The report has no charts from the task {task}.", self.folder.note):
                added = evaluator.charts(self.folder.path, rows, self.folder.note)
                found += [(rows[each.row_id], each) for each in added]
        return found

    def message(self, text: str) -> str:
        return shareable_message(text if self.with_text else without_long_quotations(text))


def metric_title(ranking: Ranking) -> str:
    return wording.title(ranking.metric or "")


def grouped(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return dict(groups)


def _named_lines(comparison: Comparison) -> Iterator[Line]:
    leaders = comparison.best, comparison.runner_up, comparison.own_best, comparison.cheapest
    return filter(None, (*leaders, comparison.tested, comparison.best_tested))


def _shots(comparison: Comparison) -> int:
    return comparison.best.first["shots"] or 0
