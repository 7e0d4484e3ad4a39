"""The columns of the page's leaderboard."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from benchbox import wording
from benchbox.report.contents import Contents
from benchbox.results.leaderboard import Row

Spelling = Callable[[Any], str]
_MEASURES = ("predict_s", "latency_mean_ms", "peak_mb")


@dataclass(frozen=True)
class Table:
    """The numbers that follow a row's name and score. A column that no row fills is left out."""

    columns: dict[str, Spelling]

    @classmethod
    def of(cls, contents: Contents) -> "Table":
        scores = (name for row in contents.rows for name in contents.records[row["id"]].scores)
        columns: dict[str, Spelling] = {"p_vs_best": wording.p_value, "fit_s": wording.amount}
        columns |= dict.fromkeys(scores, wording.score) | dict.fromkeys(_MEASURES, wording.amount)
        if len({row["seed"] for row in contents.rows}) > 1:
            columns["seed"] = str
        filled = (name for name in columns if any(row.get(name) is not None for row in contents.rows))
        return cls({name: columns[name] for name in filled})

    def cells(self, row: Row) -> Markup:
        """Made here, since a template is slow at tens of thousands of cells. Nothing but numbers goes in."""
        return Markup("".join(_cell(row.get(name), spell) for name, spell in self.columns.items()))


def _cell(value: Any, spell: Spelling) -> str:
    if not isinstance(value, int | float) or not math.isfinite(value):
        return "<td></td>"
    return f'<td data-value="{value:.7g}">{spell(value).replace("<", "&lt;")}</td>'
