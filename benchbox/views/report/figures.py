"""Turns charts into SVG, for the page, for files and for notebooks."""

import re
from collections import Counter
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from benchbox._utils import wording
from benchbox._utils.charts import LEFT, RIGHT, WIDTH, Chart, Drawing, Shape
from benchbox._utils.errors import BenchboxError
from benchbox._utils.storage import replacing
from benchbox.views.report.markup import Markup, asset, tag

_ZOOM = 1.4


class Figure(Markup):
    """An SVG document, which a notebook shows as a picture."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)

    @property
    def inline(self) -> Markup:
        """The figure without its style sheet, for a page that has it once."""
        return Markup(self.replace(tag("style", asset("chart.css")), "", 1))


@dataclass
class Figures:
    """All that one report has drawn."""

    by_name: dict[str, Figure] = field(default_factory=dict)
    _uses: Counter[str] = field(default_factory=Counter)

    def draw(self, chart: Chart, study: str, dataset: str, source: str | None) -> Figure:
        """Draw a chart as SVG. A figure may travel alone, so it names its data and carries any warning about it."""
        if source in wording.SOURCES:
            chart.drawing.caption(f"{source.capitalize()}. {wording.SOURCES[source]}", "caution")
        name = self._name(f"{study[:50]} {dataset[:60]} {chart.kind[:40]}")
        self.by_name[name] = as_svg(chart, name, f"{dataset}, {chart.setting}")
        return self.by_name[name]

    def save(self, folder: Path) -> None:
        """Write the figures, and delete those of earlier reports. A user's files stay."""
        for path in folder.glob("*.svg"):
            if path.stem not in self.by_name and _is_figure(path):
                path.unlink(missing_ok=True)
        for name, svg in self.by_name.items():
            folder.mkdir(exist_ok=True)
            path = folder / f"{name}.svg"
            if path.exists() and not _is_figure(path):
                raise BenchboxError(f"{path} is not a figure that Benchbox drew, so it was not replaced. Move it.")
            if not path.exists() or path.read_bytes() != svg.encode():
                with replacing(path) as stream:
                    stream.write(svg)

    def _name(self, words: str) -> str:
        name = "-".join(re.findall("[a-z0-9]+", words.lower()))
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}-{self._uses[name]}"


def as_svg(chart: Chart, name: str, subtitle: str) -> Figure:
    """Write a chart as an SVG document. `name` is that of its file, without the suffix."""
    heading = Drawing(height=10)
    heading.height += heading.paragraph(LEFT, 22, chart.title, "title", (RIGHT - LEFT) * 0.8) + 2
    heading.caption(subtitle)
    height = heading.height + chart.drawing.height + 9
    return Figure(
        tag(
            "svg",
            tag("style", asset("chart.css")),
            tag("rect", class_="paper", width="100%", height="100%"),
            map(_element, heading.shapes),
            tag("g", map(_element, chart.drawing.shapes), transform=f"translate(0 {heading.height + 3})"),
            xmlns="http://www.w3.org/2000/svg",
            class_="chart",
            data_figure=name,
            viewBox=f"0 0 {WIDTH} {height:g}",
            width=int(WIDTH * _ZOOM),
            height=int(height * _ZOOM),
            role="img",
            aria_label=wording.printable(f"{chart.title}: {subtitle}"),
        )
    )


def _element(shape: Shape) -> Markup:
    """Write a shape. Its attributes are numbers and our own styles: only its text and its tip can be a user's."""
    attributes = " ".join([f'{name}="{value}"' for name, value in shape.attributes.items()])
    tip = shape.tip and f"<title>{escape(shape.tip)}</title>"
    return Markup(f"<{shape.tag} {attributes}>{escape(shape.text)}{tip}</{shape.tag}>")


def _is_figure(path: Path) -> bool:
    """Whether Benchbox drew it. Its figures bear their own file's name."""
    return path.is_file() and f'data-figure="{path.stem}"'.encode() in path.read_bytes()
