"""The page's leaderboard: its filters, and a line for every row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from benchbox._utils import wording
from benchbox.results.leaderboard import Row
from benchbox.views.report.contents import Contents
from benchbox.views.report.markup import Content, Markup, badge, breakable, joined, muted, opener, tag

Spelling = Callable[[Any], str]
_TIMES = ("fit_s", "latency_median_ms")
_MEASURES = (
    *("latency_mean_ms", "texts_per_s", "predict_s", "peak_mb"),
    *("input_tokens", "output_tokens", "cost_per_1k", "unanswered"),
)


def leaderboard(contents: Contents) -> Markup:
    table = _Table(contents)
    return tag(
        "section",
        tag("h2", "Leaderboard"),
        tag("p", "A heading sorts. A pipeline opens its details and its command.", class_="muted screen-only"),
        _left_out(contents),
        _filters(),
        tag("div", tag("table", table.head(), table.body(), id="rows"), class_="scrolling", tabindex=0),
        map(muted, contents.names.legend()),
        id="leaderboard",
    )


def _left_out(contents: Contents) -> Content:
    notes = []
    if len(contents.rows) < len(contents.published.rows):
        part = f"This page has {len(contents.rows):,} of the folder's {len(contents.published.rows):,} rows"
        notes.append(tag("p", f"{part}. ", tag("code", "benchbox report"), " lists them all.", class_="source"))
    if unrecorded := contents.published.carried_over:
        notes.append(muted(f"Rows of leaderboard.csv that have no record here are left out: {unrecorded}."))
    return notes


def _filters() -> Markup:
    menus = (
        tag("select", tag("option", f"Every {name}", value=""), name=name, aria_label=name.capitalize())
        for name in ("study", "dataset", "split")
    )
    return tag(
        "form",
        tag("input", type="search", id="filter", name="q", placeholder="Filter, such as: svm", aria_label="Filter"),
        menus,
        tag("label", tag("input", type="checkbox", name="ties", value="only"), " Best and ties only"),
        tag("output", class_="muted"),
        class_="filters",
        autocomplete="off",  # After Back, a browser would fill these in without applying them.
    )


@dataclass(frozen=True)
class _Table:
    """Writes the table. What every row has in common, such as the only dataset, gets no column."""

    contents: Contents

    @cached_property
    def _only_metric(self) -> str | None:
        metrics = {row["metric"] for row in self.contents.rows if row.get("metric")}
        return metrics.pop() if len(metrics) == 1 else None

    @cached_property
    def _has_places(self) -> bool:
        return len({(row["study"], row["dataset"]) for row in self.contents.rows}) > 1

    @cached_property
    def _numbers(self) -> dict[str, Spelling]:
        """The columns that follow a row's name and score, if any row fills them."""
        rows = self.contents.rows
        scores = (name for record in self.contents.records.values() for name in record.scores)
        columns: dict[str, Spelling] = {"p_vs_best": wording.p_value} | dict.fromkeys(_TIMES, wording.amount)
        columns |= {name: wording.score for name in scores if name != self._only_metric}
        columns |= {"model_bytes": wording.show_size} | dict.fromkeys(_MEASURES, wording.amount)
        if len({row["seed"] for row in rows}) > 1:
            columns["seed"] = str
        return {name: spell for name, spell in columns.items() if any(row.get(name) is not None for row in rows)}

    def head(self) -> Markup:
        texts = ["pipeline", self._only_metric or "score", "split", *(["dataset"] if self._has_places else [])]
        headings = (
            tag("th", tag("button", _heading(name)), data_column=name, class_="text" if name in texts else None)
            for name in [*texts, *self._numbers]
        )
        return tag("thead", tag("tr", headings))

    def body(self) -> Markup:
        return tag("tbody", map(self._line, self.contents.rows))

    def _line(self, row: Row) -> Markup:
        """Write a row. There may be thousands, so its cells are formatted directly, from parts that are escaped."""
        contents, names = self.contents, self.contents.names
        dataset, mark = contents.datasets[row["dataset"]], contents.marks.get(row["id"])
        size = f"{row['n_eval']:,} rows" if row.get("n_eval") else ""
        badges = joined([badge(mark), badge(None if row["latest"] else "earlier run")])
        steps = joined(
            [breakable(f"{names[row['preprocessor']]} · {names[row['featuriser']]}"), badge(contents.source(row))]
        )
        cells = [
            f'<td class="name">{opener(row["id"], names[row["model"]])}{badges}<small>{steps}</small></td>',
            self._score(row, dataset),
            f'<td class="text">{joined(row["split"])}<small>{_shots(row) or size}</small></td>',
        ]
        if self._has_places:
            cells.append(
                f'<td class="text dataset-name">{breakable(dataset)}<small>{joined(row["study"])}</small></td>'
            )
        cells += (_number(row.get(name), spell) for name, spell in self._numbers.items())
        place = {"data_study": row["study"], "data_dataset": dataset, "data_split": row["split"]}
        return tag("tr", Markup("".join(cells)), data_id=row["id"], data_mark=mark or None, **place)

    def _score(self, row: Row, dataset: str) -> str:
        if not (metric := row.get("metric")):
            return tag("td", badge(row["status"]), class_="text")
        title = "" if self._only_metric else joined(f" {wording.title(metric)}")
        below = tag("small", wording.interval(row["ci_low"], row["ci_high"]))
        where = tag("small", breakable(dataset), class_="narrow") if self._has_places else ""
        score = f"<b>{wording.score(row[metric])}</b>{title}{below}{where}"
        return f'<td class="text" data-value="{row[metric]:.7g}">{score}</td>'


def _heading(column: str) -> str:
    return "size" if column == "model_bytes" else wording.title(column)


def _shots(row: Row) -> str:
    return f"{row['shots']} a class" if row["shots"] else ""


def _number(value: Any, spell: Spelling) -> str:
    if not isinstance(value, int | float) or not math.isfinite(value):
        return "<td></td>"
    return f'<td data-value="{value:.7g}">{spell(value).replace("<", "&lt;")}</td>'
