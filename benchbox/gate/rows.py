"""A row of a leaderboard, or of a baseline, which is a leaderboard with fewer columns."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

from benchbox import spreadsheet
from benchbox.plugins.selectors import Selector
from benchbox.recipe import AXES
from benchbox.results import format_1

IDENTITY = ("id", "study", "dataset", *AXES, "seed", "split")
CONDITIONS = ("data_fingerprint", "protocol", "n_eval", "n_train", "scored_fingerprint", "train_fingerprint")
"""What a score was measured on."""
TIMES = {"fit_s": 0.1, "predict_s": 0.1, "latency_mean_ms": 0.5}
"""Each with the change that is too small to tell from jitter."""


@dataclass(frozen=True, eq=False)
class Row:
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        return spreadsheet.number(self[column])

    @property
    def ok(self) -> bool:
        return self["status"] == "ok"

    @property
    def latest(self) -> bool:
        return self["latest"] != "false"

    @cached_property
    def scores(self) -> list[str]:
        """The quality scores that it should have. `ci` only repeats the interval of its metric."""
        bounded = (name for name in self.cells if {f"{name}_low", f"{name}_high"} <= self.cells.keys())
        filled = {name for name in bounded if self[name] or self[f"{name}_low"]}
        return sorted((filled | {self["metric"]}) - {""})

    @property
    def times(self) -> list[str]:
        return [name for name in TIMES if self[name]]

    def lower_is_better(self, measure: str) -> bool:
        return measure in TIMES or measure in self["lower_is_better"].split()

    @property
    def merit(self) -> float:
        """The score that ranks it, signed so that more is better."""
        score = self.number(self["metric"])
        if score is None:
            return -math.inf
        return -score if self.lower_is_better(self["metric"]) else score

    def margin(self, score: str) -> float | None:
        """Half the width of a score's 95% interval."""
        low, high = self.number(f"{score}_low"), self.number(f"{score}_high")
        return None if low is None or high is None else (high - low) / 2

    @property
    def is_winners_test(self) -> bool:
        return bool(self["picked_on"] or format_1.picked_on(self["split"], self["protocol"]))

    @property
    def table(self) -> tuple[str, ...]:
        """What it shares with the rows that it is ranked against, of any seed."""
        return self["study"], self["dataset"], self["protocol"], self["split"]

    @property
    def contestant(self) -> str:
        """Its pipeline. A protocol's test of its winner goes to whichever pipeline wins."""
        return "the winner" if self.is_winners_test else self.pipeline

    @property
    def place(self) -> tuple[str, ...]:
        """What no other row of a file may share."""
        return (*self.table, self["seed"], self["data_fingerprint"]) if self.is_winners_test else (self["id"],)

    @cached_property
    def settings(self) -> set[str]:
        """Its plugins' names and `option=value`s, at any depth."""
        return {f"{axis} {part}" for axis in AXES for part in re.split(r"[\[\],]", self[axis])}

    @property
    def pipeline(self) -> str:
        return " · ".join(self[column] for column in AXES)

    @property
    def title(self) -> str:
        return f"{self['dataset']}, {self['split']}, seed {self['seed']}: {self.pipeline}" if self["id"] else "the run"

    def uses(self, plugin: str) -> bool:
        """By a whole selector, a name, or the name of a model that a search wraps."""
        return any(plugin in Selector.parse(self[axis]).spellings() for axis in AXES)
