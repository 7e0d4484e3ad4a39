"""A row of a leaderboard, or of a baseline, which is a leaderboard with fewer columns."""

from dataclasses import dataclass

from benchbox import spreadsheet
from benchbox.plugins.selectors import Selector
from benchbox.protocols import is_winners_test
from benchbox.recipe import AXES

IDENTITY = ("id", "study", "dataset", *AXES, "seed", "split")
CONDITIONS = ("data_fingerprint", "protocol", "n_eval")
"""Scores can be compared only while these stay the same."""
TIMES = {"fit_s": 0.1, "predict_s": 0.1, "latency_mean_ms": 0.5}
"""Each with the change that is too small to tell from jitter."""


@dataclass(frozen=True)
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

    @property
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
    def place(self) -> tuple[str, ...]:
        """What a later run must fill. Under `select`, one test row goes to whichever pipeline wins validation."""
        if is_winners_test(self["split"], self["protocol"]):
            return self["study"], self["dataset"], self["protocol"], self["seed"]
        return (self["id"],)

    @property
    def place_by_content(self) -> tuple[str, ...]:
        """The same, whatever path or spelling named the data."""
        pipeline = "" if is_winners_test(self["split"], self["protocol"]) else self.pipeline
        return self["study"], self["data_fingerprint"], self["protocol"], self["seed"], self["split"], pipeline

    @property
    def pipeline(self) -> str:
        return " · ".join(self[column] for column in AXES)

    @property
    def title(self) -> str:
        return f"{self['dataset']}, {self['split']}, seed {self['seed']}: {self.pipeline}"

    def uses(self, plugin: str) -> bool:
        """By a whole selector, a name, or the name of a model that a search wraps."""
        return any(plugin in Selector.parse(self[axis]).spellings() for axis in AXES)
