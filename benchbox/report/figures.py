"""The charts that a section's rows allow, for the page and as files."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from benchbox.report import charts, wording
from benchbox.report.contents import Contents, Contest, Section, metric_title, pipeline
from benchbox.report.drawing import WIDTH, Drawing, printable
from benchbox.report.privacy import local_selector
from benchbox.report.rendering import render
from benchbox.results.folder import ResultsFolder
from benchbox.results.records import Record
from benchbox.results.standings import Line, Standing
from benchbox.storage import replacing

_MOST_LINES, _MOST_COLUMNS = 24, 7
_STYLES = {"best": "strong", "tie": "tied", "": "plain"}


class Chart(NamedTuple):
    kind: str
    title: str
    setting: str
    drawing: Drawing


@dataclass(frozen=True)
class Figure:
    name: str
    svg: Markup


def draw(contents: Contents, folder: ResultsFolder) -> dict[tuple[str, str], list[Figure]]:
    """By study and dataset."""
    drawn: dict[tuple[str, str], list[Figure]] = defaultdict(list)
    names: Counter[str] = Counter()
    for section in contents.sections:
        dataset, source = local_selector(section.dataset), section.info.standing
        for chart in _charts(section, contents.records):
            if source in wording.SOURCES:
                chart.drawing.caption(f"{source.capitalize()}. {wording.SOURCES[source]}", "caution")
            name = "-".join(re.findall("[a-z0-9]+", f"{section.study[:50]} {dataset[:60]} {chart.kind[:40]}".lower()))
            names[name] += 1
            name += f"-{names[name]}" if names[name] > 1 else ""
            drawn[section.study, section.dataset].append(_figure(name, dataset, chart))
    return drawn


def save(figures: list[Figure], folder: Path) -> None:
    """Figures of earlier reports go. They are known by bearing their own file's name, so a user's files stay."""
    for path in set(folder.glob("*.svg")) - {folder / f"{figure.name}.svg" for figure in figures}:
        if f'data-figure="{path.stem}"'.encode() in path.read_bytes():
            path.unlink(missing_ok=True)
    for figure in figures:
        folder.mkdir(exist_ok=True)
        with replacing(folder / f"{figure.name}.svg") as stream:
            stream.write(figure.svg)


def _figure(name: str, dataset: str, chart: Chart) -> Figure:
    subtitle = wording.clipped(printable(f"{wording.clipped(dataset, 40)}, {chart.setting}"), 70)
    return Figure(name, render("chart.svg", name=name, chart=chart, subtitle=subtitle, width=WIDTH))


def _charts(section: Section, records: dict[str, Record]) -> Iterator[Chart]:
    for contest in section.contests:
        if contest.standing.metric and len(contest.standing.lines) > 1:
            yield _scores(contest)
            yield _frontier(contest)
            yield from _heat_map(contest)
        yield from _latency(contest)
        yield from _training(contest, records)
    if len(section.few_shot) > 1:
        yield _learning(section.few_shot)


def _scores(contest: Contest) -> Chart:
    standing, items = contest.standing, []
    for line in standing.lines[:_MOST_LINES]:
        mark, value = standing.mark(line), _score(line)
        ends = _mean(line, "ci_low"), _mean(line, "ci_high")
        items.append(charts.Range(pipeline(line.first), value, *ends, f"{mark} {value:.4f}".strip(), _STYLES[mark]))
    drawing = charts.ranges(items, metric_title(standing))
    _say_how_many(drawing, len(items), len(standing.lines))
    return Chart("scores", "Scores, with 95% intervals", contest.setting, drawing)


def _frontier(contest: Contest) -> Chart:
    points, frontier, best = [], [], -math.inf
    for line in sorted(contest.standing.lines, key=lambda line: (_mean(line, "fit_s"), -line.merit)):
        points.append(charts.Point(pipeline(line.first), _mean(line, "fit_s"), _score(line)))
        if line.merit > best:
            best = line.merit
            frontier.append(points[-1])
    drawing = charts.scatter(points, frontier, "training time, s", metric_title(contest.standing))
    drawing.caption("The line is the frontier: nothing is both faster and better.")
    return Chart("frontier", "Quality against training time", contest.setting, drawing)


def _heat_map(contest: Contest) -> Iterator[Chart]:
    lines = contest.standing.lines
    values = {(line.first["names"][2], line.first["names"][0]): _score(line) for line in reversed(lines)}
    preprocessors, models = (list(dict.fromkeys(line.first["names"][axis] for line in lines)) for axis in (0, 2))
    if len(values) > len(models):  # Some model met several preprocessors.
        rows, columns = models[:_MOST_LINES], preprocessors[:_MOST_COLUMNS]
        shown = {cell: value for cell, value in values.items() if cell[0] in rows and cell[1] in columns}
        sign = -1 if contest.standing.metric in contest.best.first["lower_is_better"].split() else 1
        drawing = charts.heat_map(rows, columns, shown, sign)
        _say_how_many(drawing, len(shown), len(values))
        if len(values) < len(lines):
            drawing.caption("Each cell has its best featuriser.")
        yield Chart("heat-map", f"Preprocessor by model: {metric_title(contest.standing)}", contest.setting, drawing)


def _latency(contest: Contest) -> Iterator[Chart]:
    if timed := [line for line in contest.standing.lines if line.mean("latency_mean_ms") is not None]:
        items = []
        for line in timed[:_MOST_LINES]:
            mean, least, most = (_mean(line, f"latency_{name}_ms") for name in ("mean", "min", "max"))
            items.append(charts.Range(pipeline(line.first), mean, least, most, f"{wording.amount(mean)} ms", "strong"))
        drawing = charts.ranges(items, "milliseconds a query", logarithmic=True)
        _say_how_many(drawing, len(items), len(timed))
        yield Chart("latency", "Latency: mean, fastest and slowest", f"{contest.best.first['n_train']:,} rows", drawing)


def _training(contest: Contest, records: dict[str, Record]) -> Iterator[Chart]:
    """A chart for each measure, with the best pipeline of each model."""
    by_measure: dict[str, dict[str, tuple[str, list[tuple[float, float]]]]] = defaultdict(dict)
    for row in (line.first for line in contest.standing.lines):
        for measure, values in records[row["id"]].result.details.get("history", {}).items():
            if points := [(float(epoch), value) for epoch, value in enumerate(values, 1) if math.isfinite(value)]:
                by_measure[measure].setdefault(row["model"], (pipeline(row), points))
    for measure, by_model in by_measure.items():
        drawing = _curves(by_model.values(), "epoch", wording.title(measure))
        yield Chart(f"training {measure}", "Training curves", "each model's best pipeline", drawing)


def _learning(few_shot: list[Standing]) -> Chart:
    series = defaultdict(list)
    for line in (line for standing in reversed(few_shot) for line in standing.lines):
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
