"""Chooses the charts that a report's rows allow, and what goes on each."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from benchbox._utils import charts, wording
from benchbox._utils.charts import Chart, Drawing, Pairs
from benchbox._utils.errors import noting
from benchbox.pipeline.evaluator import Curve, LineChart
from benchbox.results.comparisons import Comparison
from benchbox.results.leaderboard import Row
from benchbox.results.rankings import Line, Ranking
from benchbox.results.records import Record
from benchbox.views.report.contents import MOST_LINES, Contents, DatasetSection, metric_title

_MOST_COLUMNS = 7
_STYLES = {"best": "strong", "tie": "tied", "": "plain"}
_CURVE_STEPS = 200
"""How finely a curve is drawn, across and up."""


class _Cost(NamedTuple):
    kind: str
    column: str
    name: str
    unit: str


_COSTS = (
    _Cost("frontier", "fit_s", "training time", "s"),
    _Cost("frontier latency", "latency_median_ms", "prediction time", "ms"),
    _Cost("frontier cost", "cost_per_1k", "price", ""),
)


def section_charts(section: DatasetSection, contents: Contents) -> Iterator[Chart]:
    """Draw the charts that compare the pipelines on one dataset."""
    for comparison in section.comparisons:
        plots = _Plots(comparison.ranking, contents.listed(comparison.ranking.ranked), contents)
        if comparison.ranking.metric and len(plots.lines) > 1:
            yield plots.scores()
            for cost in _COSTS:
                yield from plots.frontier(cost)
            yield from plots.heat_map()
        yield from plots.latency()
        yield from plots.training()
    if len(section.few_shot) > 1:
        yield _learning(section.few_shot, contents)


@dataclass(frozen=True)
class _Plots:
    """Draws the charts of one ranking. `lines` are those of its lines that the page lists, best first."""

    ranking: Ranking
    lines: list[Line]
    contents: Contents

    def scores(self) -> Chart:
        shown, items = self.lines[:MOST_LINES], []
        for line in shown:
            mark, value = self.ranking.mark(line), _score(line)
            ends = _mean(line, "ci_low"), _mean(line, "ci_high")
            figures = f"{mark} {value:.4f}".strip()
            items.append(charts.Range(self.contents.name(line), value, *ends, figures, _STYLES[mark]))
        drawing = charts.ranges(items, metric_title(self.ranking), _within_reach(shown))
        _say_how_many(drawing, len(shown), len(self.ranking.ranked))
        return self._chart("scores", "Scores, with 95% intervals", drawing, shown)

    def frontier(self, cost: _Cost) -> Iterator[Chart]:
        """Draw the leaders against a cost, with any other pipeline that nothing beats at both."""
        lines = [line for line in self.lines if line.mean(cost.column) is not None]
        if cost.column == "fit_s":
            lines = [line for line in lines if not line.first.get("trained_elsewhere")]
        if len(lines) < 2:
            return
        frontier, best = set(), -math.inf
        for line in sorted(lines, key=lambda line: (_mean(line, cost.column), -line.merit)):
            if line.merit > best:
                best = line.merit
                frontier.add(line.first["id"])
        shown = [line for place, line in enumerate(lines) if place < MOST_LINES or line.first["id"] in frontier]
        entries = []
        for line in shown:
            spent, name = _mean(line, cost.column), self.contents.name(line)
            figures = f"{wording.amount(spent)} {cost.unit}"
            entries.append(charts.Entry(name, spent, _score(line), figures, line.first["id"] in frontier))
        drawing = charts.scatter(entries, wording.title(cost.column), metric_title(self.ranking), _within_reach(shown))
        drawing.caption("The line is the frontier: none of these is both cheaper and better.")
        _say_how_many(drawing, len(shown), len(self.ranking.ranked), "Drawn:")
        yield self._chart(cost.kind, f"Quality against {cost.name}", drawing, shown)

    def heat_map(self) -> Iterator[Chart]:
        names = self.contents.names
        best: dict[tuple[str, str], Line] = {}
        for line in self.lines:
            best.setdefault((names[line.first["model"]], names[line.first["preprocessor"]]), line)
        models, preprocessors = (list(dict.fromkeys(axis)) for axis in zip(*best, strict=True))
        if len(best) == len(models):  # No model met several preprocessors.
            return
        rows, columns = models[:MOST_LINES], preprocessors[:_MOST_COLUMNS]
        shown = {cell: line for cell, line in best.items() if cell[0] in rows and cell[1] in columns}
        lines = list(shown.values())
        drawing = charts.heat_map(rows, columns, {cell: _score(shown[cell]) for cell in shown}, _within_reach(lines))
        _say_how_many(drawing, len(shown), len(best))
        if len(best) < len(self.lines):
            drawing.caption("Each cell has its best featuriser.")
        yield self._chart("heat-map", f"Preprocessor by model: {metric_title(self.ranking)}", drawing, lines)

    def latency(self) -> Iterator[Chart]:
        """Draw the median and the tail. The mean and the extremes come from fewer queries, so they do not mix."""
        if timed := [line for line in self.lines if line.mean("latency_p99_ms") is not None]:
            items = []
            for line in timed[:MOST_LINES]:
                median, tail = _mean(line, "latency_median_ms"), _mean(line, "latency_p99_ms")
                figures = f"{wording.amount(median)} to {wording.amount(tail)} ms"
                items.append(charts.Range(self.contents.name(line), median, median, tail, figures, "strong"))
            drawing = charts.ranges(items, "milliseconds a query", logarithmic=True)
            _say_how_many(drawing, len(items), len(timed))
            chart = self._chart("latency", "Latency: median to 99th percentile", drawing, timed[:MOST_LINES])
            yield chart._replace(setting=f"{timed[0].first['n_train']:,} rows")

    def training(self) -> Iterator[Chart]:
        """Draw a chart for each measure of training, with the best pipeline of each model."""
        by_measure: dict[str, dict[str, tuple[Line, Pairs]]] = defaultdict(dict)
        for line in self.lines:
            for measure, values in self.contents.records[line.first["id"]].result.details.get("history", {}).items():
                if points := [(float(epoch), value) for epoch, value in enumerate(values, 1) if math.isfinite(value)]:
                    by_measure[measure].setdefault(line.first["model"], (line, points))
        for measure, by_model in by_measure.items():
            shown = list(by_model.values())[: charts.MOST_CURVES]
            series = {self.contents.name(line): points for line, points in shown}
            drawing = charts.curves(series, "epoch", wording.title(measure))
            _say_how_many(drawing, len(shown), len(by_model))
            chart = self._chart(f"training {measure}", "Training curves", drawing, [line for line, _ in shown])
            yield chart._replace(setting="each model's best pipeline")

    def _chart(self, kind: str, title: str, drawing: Drawing, shown: list[Line]) -> Chart:
        _add_legend(drawing, [line.first for line in shown], self.contents)
        return Chart(kind, title, self.ranking.setting, drawing)


def _learning(few_shot: list[Comparison], contents: Contents) -> Chart:
    series: dict[str, list[Line]] = defaultdict(list)
    for comparison in reversed(few_shot):
        for line in contents.listed(comparison.ranking.ranked):
            series[contents.name(line)].append(line)
    shown = dict(islice(series.items(), charts.MOST_CURVES))
    points: dict[str, Pairs] = {
        name: [(line.first["shots"], _score(line)) for line in lines] for name, lines in shown.items()
    }
    drawing = charts.curves(points, "training examples a class", metric_title(few_shot[-1].ranking), logarithmic=True)
    _say_how_many(drawing, len(shown), len(series))
    _add_legend(drawing, [lines[0].first for lines in shown.values()], contents)
    return Chart("learning", "Learning curves", "means over seeds", drawing)


def charted_row(comparison: Comparison) -> Row:
    """Choose the row whose own charts the report draws: the best pipeline's test, or else the row that won."""
    return (comparison.best_tested or comparison.best).first


def row_charts(row: Row, contents: Contents) -> list[Chart]:
    """Draw the line charts that a row's task gives."""
    if evaluator := contents.evaluators.get(row["task"]):
        with noting(f"The report has no line charts from the task {row['task']}.", contents.folder.note):
            record = Record.read(contents.folder.record_path(row["id"]), whole=True)
            drawn = (_line_chart(each, row, contents) for each in evaluator.line_charts(record.result))
            return [chart for chart in drawn if chart]
    return []


def _line_chart(given: LineChart, row: Row, contents: Contents) -> Chart | None:
    series = {curve.label: points for curve in given.curves[: charts.MOST_CURVES] if (points := _visible(curve))}
    if not series:
        return None
    reference = (given.reference.label, _visible(given.reference)) if given.reference else None
    drawing = charts.curves(series, given.x_title, given.y_title, reference=reference)
    _say_how_many(drawing, min(len(given.curves), charts.MOST_CURVES), len(given.curves))
    if given.remark:
        drawing.caption(given.remark)
    _add_legend(drawing, [row], contents)
    setting = f"{row['n_eval']:,} {row['split']} rows: {contents.names.pipeline(row)}"
    return Chart(given.name, given.title, setting, drawing)


def _visible(curve: Curve) -> Pairs:
    """Keep a curve's finite points, less those that would be drawn on the one before."""
    points = np.column_stack([curve.x, curve.y]).astype(np.float64)
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) > _CURVE_STEPS:
        cells = np.round(_CURVE_STEPS * points / np.maximum(np.ptp(points, axis=0), 1e-12))
        moved = np.diff(cells, axis=0).any(axis=1)
        points = points[np.r_[True, moved[:-1], True]]
    return list(map(tuple, points.tolist()))


def _within_reach(lines: Sequence[Line]) -> int:
    interval = _mean(lines[0], "ci_high") - _mean(lines[0], "ci_low")
    return charts.within_reach(list(map(_score, lines)), interval)


def _add_legend(drawing: Drawing, rows: Iterable[Row], contents: Contents) -> None:
    for sentence in contents.legend(rows):
        drawing.caption(sentence)


def _say_how_many(drawing: Drawing, shown: int, offered: int, which: str = "The leading") -> None:
    if shown < offered:
        drawing.caption(f"{which} {shown} of {offered:,}.")


def _score(line: Line) -> float:
    return _mean(line, line.first["metric"])


def _mean(line: Line, column: str) -> float:
    return line.mean(column) or 0
