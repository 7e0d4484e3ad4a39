"""The charts that a section's rows allow."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from benchbox._utils import charts, wording
from benchbox._utils.charts import Chart, Drawing
from benchbox.results.rankings import Line, Ranking
from benchbox.results.records import Record
from benchbox.views.report.contents import Comparison, DatasetSection, metric_title, pipeline

_MOST_LINES, _MOST_COLUMNS = 24, 7
_STYLES = {"best": "strong", "tie": "tied", "": "plain"}


def charts_of(section: DatasetSection, records: dict[str, Record]) -> Iterator[Chart]:
    for comparison in section.comparisons:
        if comparison.ranking.metric and len(comparison.ranking.lines) > 1:
            yield _scores(comparison)
            yield _frontier(comparison)
            yield from _heat_map(comparison)
        yield from _latency(comparison)
        yield from _training(comparison, records)
    if len(section.few_shot) > 1:
        yield _learning(section.few_shot)


def _scores(comparison: Comparison) -> Chart:
    ranking, items = comparison.ranking, []
    for line in ranking.lines[:_MOST_LINES]:
        mark, value = ranking.mark(line), _score(line)
        ends = _mean(line, "ci_low"), _mean(line, "ci_high")
        items.append(charts.Range(pipeline(line.first), value, *ends, f"{mark} {value:.4f}".strip(), _STYLES[mark]))
    drawing = charts.ranges(items, metric_title(ranking))
    _say_how_many(drawing, len(items), len(ranking.lines))
    return Chart("scores", "Scores, with 95% intervals", comparison.ranking.setting, drawing)


def _frontier(comparison: Comparison) -> Chart:
    points, frontier, best = [], [], -math.inf
    for line in sorted(comparison.ranking.lines, key=lambda line: (_mean(line, "fit_s"), -line.merit)):
        points.append(charts.Point(pipeline(line.first), _mean(line, "fit_s"), _score(line)))
        if line.merit > best:
            best = line.merit
            frontier.append(points[-1])
    drawing = charts.scatter(points, frontier, "training time, s", metric_title(comparison.ranking))
    drawing.caption("The line is the frontier: nothing is both faster and better.")
    return Chart("frontier", "Quality against training time", comparison.ranking.setting, drawing)


def _heat_map(comparison: Comparison) -> Iterator[Chart]:
    lines = comparison.ranking.lines
    values = {(line.first["names"][2], line.first["names"][0]): _score(line) for line in reversed(lines)}
    preprocessors, models = (list(dict.fromkeys(line.first["names"][axis] for line in lines)) for axis in (0, 2))
    if len(values) > len(models):  # Some model met several preprocessors.
        rows, columns = models[:_MOST_LINES], preprocessors[:_MOST_COLUMNS]
        shown = {cell: value for cell, value in values.items() if cell[0] in rows and cell[1] in columns}
        sign = -1 if comparison.ranking.metric in comparison.best.first["lower_is_better"].split() else 1
        drawing = charts.heat_map(rows, columns, shown, sign)
        _say_how_many(drawing, len(shown), len(values))
        if len(values) < len(lines):
            drawing.caption("Each cell has its best featuriser.")
        yield Chart(
            "heat-map",
            f"Preprocessor by model: {metric_title(comparison.ranking)}",
            comparison.ranking.setting,
            drawing,
        )


def _latency(comparison: Comparison) -> Iterator[Chart]:
    if timed := [line for line in comparison.ranking.lines if line.mean("latency_mean_ms") is not None]:
        items = []
        for line in timed[:_MOST_LINES]:
            mean, least, most = (_mean(line, f"latency_{name}_ms") for name in ("mean", "min", "max"))
            items.append(charts.Range(pipeline(line.first), mean, least, most, f"{wording.amount(mean)} ms", "strong"))
        drawing = charts.ranges(items, "milliseconds a query", logarithmic=True)
        _say_how_many(drawing, len(items), len(timed))
        yield Chart(
            "latency", "Latency: mean, fastest and slowest", f"{comparison.best.first['n_train']:,} rows", drawing
        )


def _training(comparison: Comparison, records: dict[str, Record]) -> Iterator[Chart]:
    """Draw a chart for each measure of training, with the best pipeline of each model."""
    by_measure: dict[str, dict[str, tuple[str, list[tuple[float, float]]]]] = defaultdict(dict)
    for row in (line.first for line in comparison.ranking.lines):
        for measure, values in records[row["id"]].result.details.get("history", {}).items():
            if points := [(float(epoch), value) for epoch, value in enumerate(values, 1) if math.isfinite(value)]:
                by_measure[measure].setdefault(row["model"], (pipeline(row), points))
    for measure, by_model in by_measure.items():
        drawing = _curves(by_model.values(), "epoch", wording.title(measure))
        yield Chart(f"training {measure}", "Training curves", "each model's best pipeline", drawing)


def _learning(few_shot: list[Ranking]) -> Chart:
    series = defaultdict(list)
    for line in (line for ranking in reversed(few_shot) for line in ranking.lines):
        series[pipeline(line.first)].append((line.first["shots"], _score(line)))
    drawing = _curves(series.items(), "training examples a class", metric_title(few_shot[-1]), logarithmic=True)
    return Chart("learning", "Learning curves", "means over seeds", drawing)


def _curves(
    series: Iterable[tuple[str, list[tuple[float, float]]]], x_title: str, y_title: str, logarithmic: bool = False
) -> Drawing:
    offered = dict(series)
    shown = dict(islice(offered.items(), charts.MOST_CURVES))
    drawing = charts.curves(shown, x_title, y_title, logarithmic)
    _say_how_many(drawing, len(shown), len(offered))
    return drawing


def _say_how_many(drawing: Drawing, shown: int, offered: int) -> None:
    if shown < offered:
        drawing.caption(f"The leading {shown} of {offered:,}.")


def _score(line: Line) -> float:
    return _mean(line, line.first["metric"])


def _mean(line: Line, column: str) -> float:
    return line.mean(column) or 0
