"""What the report says, arranged for reading: a section for each dataset of each study."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from benchbox._utils import wording
from benchbox._utils.errors import noting
from benchbox.pipeline.evaluator import Evaluator, RowChart, evaluator_of
from benchbox.pipeline.pipeline import AXES
from benchbox.registry.discovery import Registry
from benchbox.results.folder import Published, ResultsFolder
from benchbox.results.leaderboard import Row
from benchbox.results.rankings import Line, Ranking, rankings, shortened
from benchbox.results.records import Record
from benchbox.results.study_runs import DatasetInfo, StudyRun
from benchbox.spec.redaction import shareable_message, shareable_selector, without_long_quotations
from benchbox.spec.selectors import name_of


@dataclass(frozen=True)
class Comparison:
    """Pipelines that were scored alike. `tested` has the winner's test, if the protocol makes one."""

    ranking: Ranking
    tested: Ranking | None

    @property
    def best(self) -> Line:
        return self.ranking.lines[0]

    @property
    def cautions(self) -> list[str]:
        return self.ranking.cautions + (self.tested.cautions if self.tested else [])

    @property
    def ties(self) -> list[Line]:
        return [line for line in self.ranking.lines if self.ranking.mark(line) == "tie"]


@dataclass(frozen=True)
class DatasetSection:
    """The part of the report about one dataset of one study."""

    study: str
    dataset: str
    info: DatasetInfo
    rankings: list[Ranking]

    @cached_property
    def few_shot(self) -> list[Ranking]:
        """The few-shot rankings, fewest examples first."""
        return sorted(filter(_shots, self.rankings), key=_shots)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """The rankings to show. Of few-shot runs only the largest: the learning curve shows the others."""
        selected = {(each.protocol, each.split) for each in self.rankings}
        picks = ((each, each.lines[0].first.get("picked_on")) for each in self.rankings)
        tests = {each.protocol: each for each, split in picks if (each.protocol, split) in selected}
        ranked = [each for each in self.rankings if not _shots(each) and each is not tests.get(each.protocol)]
        return [Comparison(each, tests.get(each.protocol)) for each in ranked + self.few_shot[-1:]]


@dataclass(frozen=True)
class Contents:
    """All that one report says."""

    rows: list[Row]
    """Those that have a record, the latest runs' first. Each also has a `source`, and short `names` for its plugins."""
    claims: dict[str, list[Row]]
    records: dict[str, Record]
    studies: dict[str, StudyRun]
    unrecorded: int
    with_text: bool
    registry: Registry

    @classmethod
    def gather(cls, folder: ResultsFolder, published: Published, registry: Registry, with_text: bool) -> "Contents":
        records = {record.id: record for record in folder.records()}
        studies = folder.studies()
        recorded = [row for row in published.rows if row["id"] in records]
        shown = []
        for of_study in grouped(recorded, "study").values():
            for of_dataset in grouped(of_study, "dataset").values():
                names = _short_names(of_dataset)
                source = _source(of_dataset[0], studies, registry.defaults.sample)
                shown += [row | {"source": source, "names": [names[row[axis]] for axis in AXES]} for row in of_dataset]
        shown.sort(key=lambda row: not row["latest"])
        unrecorded = len(published.rows) + published.carried_over - len(shown)
        return cls(shown, grouped(published.claims, "study"), records, studies, unrecorded, with_text, registry)

    @cached_property
    def latest(self) -> list[Row]:
        return [row for row in self.rows if row["latest"]]

    @cached_property
    def sections(self) -> list[DatasetSection]:
        return [
            DatasetSection(study, dataset, _info(rows[0], self.studies, self.registry.defaults.sample), rankings(rows))
            for study, of_study in grouped(self.latest, "study").items()
            for dataset, rows in grouped(of_study, "dataset").items()
        ]

    @cached_property
    def marks(self) -> dict[str, str]:
        """`best` or `tie`, by row id."""
        tables = (ranking for section in self.sections for ranking in section.rankings)
        return {row["id"]: each.mark(line) for each in tables for line in each.lines for row in line.rows}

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
        used = (self.records[row["id"]].origin.get("versions", {}) for row in self.latest)
        return [f"{name} {version}" for name, version in sorted({pair for each in used for pair in each.items()})]

    @cached_property
    def evaluators(self) -> dict[str, Evaluator]:
        """The evaluator of each of the rows' tasks whose plugin is here."""
        found = {task: evaluator_of(task, self.registry) for task in grouped(self.rows, "task")}
        return {task: evaluator for task, evaluator in found.items() if evaluator}

    def task_charts(self, folder: ResultsFolder) -> list[tuple[Row, RowChart]]:
        """The charts that tasks add, each with its row."""
        found = []
        for task, evaluator in self.evaluators.items():
            rows = {row["id"]: row for row in self.rows if row["task"] == task}
            with noting(f"The report has no charts from the task {task}.", folder.note):
                found += [(rows[each.row_id], each) for each in evaluator.charts(folder.path, rows, folder.note)]
        return found

    def message(self, text: str) -> str:
        return shareable_message(text if self.with_text else without_long_quotations(text))


def pipeline(row: Row) -> str:
    return wording.pipeline_name(row["names"])


def metric_title(ranking: Ranking) -> str:
    return wording.title(ranking.metric or "")


def grouped(rows: Sequence[Row], column: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return dict(groups)


def _short_names(rows: list[Row]) -> dict[str, str]:
    local = {selector: shareable_selector(selector) for selector in {row[axis] for row in rows for axis in AXES}}
    short = shortened(local.values())
    return {selector: short[text] for selector, text in local.items()}


def _info(row: Row, studies: dict[str, StudyRun], sample: str) -> DatasetInfo:
    study = studies.get(row["study"])
    if study and row["dataset"] in study.datasets:
        return study.datasets[row["dataset"]]
    return DatasetInfo("sample" if name_of(row["dataset"]) == sample else None)


def _source(row: Row, studies: dict[str, StudyRun], sample: str) -> str | None:
    """`sample` or `stand-in`, where a reader must know it."""
    return source if (source := _info(row, studies, sample).source) in wording.SOURCES else None


def _shots(ranking: Ranking) -> int:
    return ranking.lines[0].first["shots"] or 0
