"""Renders the templates, the figures and the leaderboard's cells. Every value is escaped, so users' text stays text."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from benchbox._utils import wording
from benchbox._utils.charts import WIDTH, Chart
from benchbox._utils.errors import BenchboxError
from benchbox._utils.storage import replacing
from benchbox.results.leaderboard import Row
from benchbox.spec.redaction import shareable_message, shareable_selector
from benchbox.views.report import contents
from benchbox.views.report.contents import Contents

_TEMPLATES = Path(__file__).with_name("templates")
Spelling = Callable[[Any], str]
_MEASURES = ("predict_s", "latency_mean_ms", "peak_mb")


def render(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # Folding constants takes longer than it saves in a page that is rendered once.
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"asset": _asset, "wording": wording}
    environment.filters |= {
        "breakable": _breakable,
        "card": _card,
        "local": shareable_selector,
        "pipeline": contents.pipeline,
        "shareable_message": shareable_message,
    }
    return environment


@cache
def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


@cache
def _breakable(selector: str) -> Markup:
    """Let a line end between a selector's options, since it has no spaces."""
    return Markup("<wbr>").join(re.split(r"(?=\[)|(?<=,)", selector))


@cache
def _card(markdown: str) -> Markup:
    """Render a dataset's card. Raw HTML stays text, and an image, which would use the network, becomes a link."""
    from markdown_it import MarkdownIt

    reader = MarkdownIt("js-default").disable("image")
    return Markup(reader.render(shareable_message(markdown)))


@dataclass
class Figures:
    """All that one report has drawn, by name."""

    _drawn: dict[str, Markup] = field(default_factory=dict)
    _uses: Counter[str] = field(default_factory=Counter)

    def draw(self, chart: Chart, study: str, dataset: str, source: str | None) -> Markup:
        """Draw a chart as SVG. A figure may travel alone, so it names its data and carries any warning about it."""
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
    """Whether Benchbox drew it. Its figures bear their own file's name."""
    return path.is_file() and f'data-figure="{path.stem}"'.encode() in path.read_bytes()


@dataclass(frozen=True)
class NumberColumns:
    """The numbers that follow a row's name and score. A column that no row fills is left out."""

    columns: dict[str, Spelling]

    @classmethod
    def of(cls, contents: Contents) -> "NumberColumns":
        scores = (name for row in contents.rows for name in contents.records[row["id"]].scores)
        columns: dict[str, Spelling] = {"p_vs_best": wording.p_value, "fit_s": wording.amount}
        columns |= dict.fromkeys(scores, wording.score) | dict.fromkeys(_MEASURES, wording.amount)
        if len({row["seed"] for row in contents.rows}) > 1:
            columns["seed"] = str
        filled = (name for name in columns if any(row.get(name) is not None for row in contents.rows))
        return cls({name: columns[name] for name in filled})

    def cells(self, row: Row) -> Markup:
        """Write a row's cells, as a template is slow at tens of thousands. Nothing but numbers goes in."""
        return Markup("".join(_cell(row.get(name), spell) for name, spell in self.columns.items()))


def _cell(value: Any, spell: Spelling) -> str:
    if not isinstance(value, int | float) or not math.isfinite(value):
        return "<td></td>"
    return f'<td data-value="{value:.7g}">{spell(value).replace("<", "&lt;")}</td>'
