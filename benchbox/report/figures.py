"""Charts as SVG, the same in the page and in files."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from markupsafe import Markup

from benchbox import wording
from benchbox.charts import Chart
from benchbox.charts.drawing import WIDTH
from benchbox.errors import BenchboxError
from benchbox.report.rendering import render
from benchbox.shareable import shareable_selector
from benchbox.storage import replacing


@dataclass
class Figures:
    """All that one report has drawn, by name."""

    _drawn: dict[str, Markup] = field(default_factory=dict)
    _uses: Counter[str] = field(default_factory=Counter)

    def draw(self, chart: Chart, study: str, dataset: str, source: str | None) -> Markup:
        """A figure may travel alone, so it names its data and carries any warning about it."""
        dataset = shareable_selector(dataset)
        if source in wording.SOURCES:
            chart.drawing.caption(f"{source.capitalize()}. {wording.SOURCES[source]}", "caution")
        name = self._name(f"{study[:50]} {dataset[:60]} {chart.kind[:40]}")
        subtitle = wording.clipped(wording.printable(f"{wording.clipped(dataset, 40)}, {chart.setting}"), 70)
        self._drawn[name] = as_svg(chart, name, subtitle)
        return self._drawn[name]

    def save(self, folder: Path) -> None:
        """Write the figures, and delete those of earlier reports. A user's files stay."""
        for path in folder.glob("*.svg"):
            if path.stem not in self._drawn and _is_figure(path):
                path.unlink(missing_ok=True)
        for name, svg in self._drawn.items():
            folder.mkdir(exist_ok=True)
            path = folder / f"{name}.svg"
            if path.exists() and not _is_figure(path):
                raise BenchboxError(f"{path} is not a figure that Benchbox drew, so it was not replaced. Move it.")
            with replacing(path) as stream:
                stream.write(svg)

    def _name(self, words: str) -> str:
        name = "-".join(re.findall("[a-z0-9]+", words.lower()))
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}-{self._uses[name]}"


def as_svg(chart: Chart, name: str, subtitle: str) -> Markup:
    """A chart as an SVG document. `name` is that of its file, without the suffix."""
    return render("chart.svg", name=name, chart=chart, subtitle=subtitle, width=WIDTH)


def _is_figure(path: Path) -> bool:
    """Benchbox's figures bear their own file's name."""
    return path.is_file() and f'data-figure="{path.stem}"'.encode() in path.read_bytes()
