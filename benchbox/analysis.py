"""`benchbox.Results`: the commands that read a folder of results, for Python."""

import base64
import html
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from benchbox._utils.errors import unknown
from benchbox._utils.statistics import Score
from benchbox.engine.executor import Observer
from benchbox.pipeline.loading import Export, load
from benchbox.pipeline.metrics import check_class
from benchbox.results.comparisons import comparisons
from benchbox.results.folder import ResultsFolder, row_without_secrets
from benchbox.results.leaderboard import Row, leaderboard
from benchbox.results.names import Names
from benchbox.results.records import Record
from benchbox.results.standings import standings
from benchbox.spec.redaction import shareable_selector
from benchbox.views import examples, frames
from benchbox.views.choosing import chosen_rows
from benchbox.views.comparison import PairedRows, Scores
from benchbox.views.examples import OpenRow
from benchbox.views.export import Wanted, best_record, export
from benchbox.views.gate import findings, rows
from benchbox.views.gate.checking import Check
from benchbox.views.report import figures_of
from benchbox.views.slices import metric_for_parts, score_on, slices_of
from benchbox.views.suspects import suspects

_MOST_LINES_SHOWN = 30
_MOST_CHARTS_SHOWN = 8


@dataclass(frozen=True)
class Verdict:
    """What the gate concluded. It is true if the gate passed, so `assert results.check(...)` says why it did not."""

    passed: bool
    summary: str
    findings: pd.DataFrame
    """A line for each row."""

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        notable = self.findings[self.findings["verdict"] != "ok"].itertuples()
        return "\n".join([self.summary, *(f"  {each.verdict}: {each.row}. {each.detail}" for each in notable)])


class Results:
    """A folder of results. It is read afresh each time, so it follows later runs.

    A row is named by its id, or by a model that only one row has. Left out, it is the winner.
    `data` is the dataset, for results that were made from a DataFrame that is gone or from a file that has moved.
    """

    def __init__(self, out: str | Path = "results", data: Any = None) -> None:
        self._observer = Observer()
        self._folder = ResultsFolder(Path(out).expanduser().absolute(), self._observer.note)
        self._data = data

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Every row, as in leaderboard.csv. `latest` marks those of each study's latest run."""
        return frames.board(self._rows())

    @property
    def standings(self) -> pd.DataFrame:
        """Each pipeline's mean rank, and its wins, ties and losses, where pipelines meet on several datasets."""
        every = self._rows()
        tables = standings(comparisons(_latest(every), every))
        return pd.DataFrame([row for each in tables for row in each.as_rows()])

    def predictions(
        self, row: str | None = None, *, mistakes: bool = False, differs_from: str | None = None
    ) -> pd.DataFrame:
        """List the examples that a row scored, each with its number in your file, its answer and its other columns."""
        first, *other = map(self._open, chosen_rows(self._folder, row, differs_from))
        return pd.DataFrame(examples.predictions(first, mistakes, *other))

    def slices(self, by: str, row: str | None = None, *, metric: str | None = None) -> pd.DataFrame:
        """Score a row on each value of a column, or by `length`, `month` or `year`."""
        opened = self._open(chosen_rows(self._folder, row)[0])
        if metric and ":" in metric:
            check_class(metric.partition(":")[2], opened.record.result.details.get("class_counts", ()))
        elif metric and metric not in opened.record.scores:
            raise unknown("metric", metric, opened.record.scores)
        metric = metric or metric_for_parts(opened)
        lines = (
            {"slice": part.name, "rows": part.size, "metric": metric} | _figures(score_on(opened, part.mask, metric))
            for part in slices_of(opened, by)
        )
        return pd.DataFrame(lines)

    def compare(self, a: str, b: str, *, by: str | None = None) -> pd.DataFrame:
        """Test two rows against each other: a line for each metric, or for each slice. `attrs` has the verdict."""
        pair = PairedRows(*map(self._open, chosen_rows(self._folder, a, b)))
        if by:
            metric = {"metric": pair.metric_for_slices}
            lines = [{"slice": part.name, "rows": part.size} | metric | _test(scores) for part, scores in pair.by(by)]
        else:
            lines = [{"metric": name, "rows": pair.size} | _test(scores) for name, scores in pair.scores.items()]
        table = pd.DataFrame(lines)
        table.attrs = {"verdict": pair.verdict, "metric": pair.metric, "is_fair": pair.is_fair}
        return table

    def export(
        self,
        dest: str | Path,
        row: str | None = None,
        *,
        dataset: str | None = None,
        refit: bool = False,
        accuracy: float | None = None,
        precision: Mapping[str, float] | None = None,
        recall: Mapping[str, float] | None = None,
        calibrate: bool = False,
    ) -> Export:
        """Save a row's pipeline as `benchbox export` does, and return it loaded."""
        destination = Path(dest).expanduser()
        record = self._folder.find(row) if row else best_record(self._folder, dataset)
        wanted = Wanted(accuracy=accuracy, precision=precision or {}, recall=recall or {}, calibrate=calibrate)
        export(destination, self._folder, record, refit, self._observer, wanted, self._data)
        return load(destination)

    def evaluate(
        self,
        exports: str | Path | Iterable[str | Path],
        data: Any,
        *,
        metric: str | None = None,
        name: str = "evaluate",
    ) -> pd.DataFrame:
        """Score exports on new labelled data, the champion first, and add their rows to this folder."""
        evaluating = import_module("benchbox_outside.evaluating")
        table: pd.DataFrame = evaluating.evaluate(_listed(exports), data, self._folder.path, metric, name)
        return table

    def check(
        self,
        baseline: str | Path,
        *,
        update: bool = False,
        tolerance: str | float | Iterable[str] = (),
        floor: str | float | Iterable[str] = (),
        times: bool = False,
    ) -> Verdict:
        """Judge the results against a baseline, as `benchbox check` does. With `update`, they first become it."""
        tolerances, floors = (list(map(str, _listed(each))) for each in (tolerance, floor))
        check = Check(rows.Results.read(self._folder.path), Path(baseline).expanduser(), tolerances, floors, times)
        if update:
            check.update()
        judgement = check.judge()
        summary = " ".join([f"{judgement.headline}.", judgement.summary, *judgement.advice])
        table = pd.DataFrame(map(findings.cells, judgement.findings), columns=findings.HEADER)
        return Verdict(judgement.passed, summary, table)

    def suspects(self, data: Any = None, *, top: int = 100, task: str | None = None) -> pd.DataFrame:
        """List the rows that are likeliest to be mislabelled, in this data or else in the winner's."""
        if data is not None:
            return pd.DataFrame(suspects(data, top=top, task=task, observer=self._observer))
        winner = self._open(chosen_rows(self._folder, None)[0])
        with winner.at_its_data() as source:
            task = task or winner.record.identity.task
            found = suspects(source, top=top, task=task, plugins=winner.registry.files, observer=self._observer)
        return pd.DataFrame(found)

    def charts(self, row: str | None = None) -> Mapping[str, str]:
        """Draw the report's charts, or one row's own, by name. Each is an SVG document that a notebook shows."""
        return figures_of(self._folder, row_id=row and self._folder.find(row).id)

    def to_markdown(self, table: pd.DataFrame | None = None) -> str:
        """Write a table as Markdown. By default it is a short leaderboard of the latest runs."""
        return frames.as_markdown(frames.summary(_latest(self._rows())) if table is None else table)

    def to_latex(self, table: pd.DataFrame | None = None) -> str:
        """Write a table as a LaTeX `tabular`. By default it is a short leaderboard of the latest runs."""
        return frames.as_latex(frames.summary(_latest(self._rows())) if table is None else table)

    def __repr__(self) -> str:
        return f"benchbox.Results({str(self._folder.path)!r})"

    def _repr_html_(self) -> str | None:
        if not self._folder.records():
            return None
        every = self._rows()
        names, table = Names.of(every), frames.summary(_latest(every))
        parts = []
        for each in comparisons(_latest(every), every):
            place = f"{each.ranking.study} on {shareable_selector(each.ranking.dataset)}:"
            parts.append(frames.paragraphs([" ".join([place, *each.answer(names)]), *each.cautions]))
        parts += [frames.paragraphs(names.legend()), frames.as_html(table.head(_MOST_LINES_SHOWN))]
        if len(table) > _MOST_LINES_SHOWN:
            parts.append(frames.paragraphs([f"{len(table) - _MOST_LINES_SHOWN:,} more lines are in .leaderboard."]))
        parts += [_image(name, svg) for name, svg in list(self.charts().items())[:_MOST_CHARTS_SHOWN]]
        # Without these classes, a notebook would take the text between two dollar signs for a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _rows(self) -> list[Row]:
        self._folder.latest_records()  # It refuses a folder that has none.
        runs = {name: study.run for name, study in self._folder.studies().items()}
        return list(map(row_without_secrets, leaderboard(self._folder.records(), runs)))

    def _open(self, record: Record) -> OpenRow:
        return OpenRow.of(self._folder, record, self._data)


def _latest(every: list[Row]) -> list[Row]:
    return [row for row in every if row["latest"]]


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Path | int | float) else list(given)


def _figures(score: Score | None, name: str = "score") -> dict[str, float | None]:
    values = (score.value, *score.interval) if score else (None, None, None)
    return dict(zip((name, "ci_low", "ci_high"), values, strict=True))


def _test(scores: Scores | None) -> dict[str, float | None]:
    if not scores:
        return {"a": None, "b": None, **_figures(None, "difference"), "p_value": None}
    a, b = scores
    difference = a.minus(b)
    return {"a": a.value, "b": b.value, **_figures(difference, "difference"), "p_value": difference.p_value}


def _image(name: str, svg: str) -> str:
    """Show a chart as an image, so that its styles stay out of the notebook's page."""
    data = base64.b64encode(svg.encode()).decode()
    style = "max-width:100%;vertical-align:top"
    return f'<img alt="{html.escape(name)}" src="data:image/svg+xml;base64,{data}" width="460" style="{style}">'
