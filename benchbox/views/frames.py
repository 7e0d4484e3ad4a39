"""Makes DataFrames of results, and writes any DataFrame as Markdown, LaTeX or HTML in which text stays text."""

import html
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import pandas as pd

from benchbox._utils import wording
from benchbox.results import leaderboard
from benchbox.results.leaderboard import Row
from benchbox.results.names import distinct
from benchbox.results.rankings import Line, Ranking, rankings
from benchbox.spec.redaction import shareable_selector
from benchbox.views import latex, markdown


def board(rows: Iterable[Row]) -> pd.DataFrame:
    """Put rows in a frame with the leaderboard's columns."""
    filled = [{name: value for name, value in row.items() if value is not None} for row in rows]
    return pd.DataFrame(filled, columns=leaderboard.columns(filled))


def summary(rows: list[Row]) -> pd.DataFrame:
    """Make a short table for people: a line for each pipeline on each split, with its mean over any seeds."""
    datasets = distinct(row["dataset"] for row in rows)
    lines = ((ranking, line) for ranking in rankings(rows) for line in ranking.lines)
    return pd.DataFrame([{"dataset": datasets[ranking.dataset]} | _line(ranking, line) for ranking, line in lines])


def _line(ranking: Ranking, line: Line) -> Row:
    pipelines = (wording.pipeline_name(map(shareable_selector, steps)) for steps in line.pipelines)
    return {
        "scored on": ranking.setting,
        "pipeline": " / ".join(pipelines),
        "metric": ranking.metric,
        "score": line.score,
        "95% interval": wording.interval(line.mean("ci_low"), line.mean("ci_high")),
        "verdict": ranking.mark(line),
        "id": line.first["id"],
    }


def as_markdown(frame: pd.DataFrame) -> str:
    header, *rows = ([markdown.escaped(cell) for cell in line] for line in _cells(frame))
    return markdown.table(header, rows) + "\n"


def as_latex(frame: pd.DataFrame) -> str:
    header, *rows = ([latex.escaped(cell) for cell in line] for line in _cells(frame))
    alignment = "".join("r" if kind.kind in "iuf" else "l" for kind in _flat(frame).dtypes)
    return latex.table(header, rows, alignment) + "\n"


def as_html(frame: pd.DataFrame) -> str:
    header, *rows = _cells(frame)
    return str(pd.DataFrame(rows, columns=header).to_html(index=False, border=0, justify="left"))


def paragraphs(sentences: Iterable[str]) -> str:
    return "".join(f"<p>{html.escape(sentence)}</p>" for sentence in sentences)


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """Make columns of an index that has a name, as after `groupby`."""
    return frame.reset_index() if any(frame.index.names) else frame


def _cells(frame: pd.DataFrame) -> list[list[str]]:
    frame = _flat(frame)
    return [list(map(str, frame.columns)), *(list(map(_cell, line)) for line in frame.itertuples(index=False))]


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    return f"{value:.4f}" if isinstance(value, Real) and not isinstance(value, Integral) else str(value)
