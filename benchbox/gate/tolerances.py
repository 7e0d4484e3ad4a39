"""How far a measure may move the wrong way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from benchbox import spreadsheet
from benchbox.errors import BenchboxError, unknown
from benchbox.gate.rows import TIMES, Row
from benchbox.own_metrics import METRICS
from benchbox.plugins.selectors import name_of

ANY = "*"
DETERMINISTIC = 0.005
LEAST_FOR_NEURAL = 0.02
SLOWDOWN = 0.5


@dataclass(frozen=True)
class Rule:
    plugin: str
    metric: str
    amount: float

    @classmethod
    def parse(cls, text: str) -> "Rule":
        """From `AMOUNT`, `METRIC=AMOUNT` or `MODEL:METRIC=AMOUNT`."""
        scope, _, amount = text.rpartition("=")
        plugin, _, metric = scope.rpartition(":")
        return cls.of(plugin, metric, amount, f"--tolerance {text}")

    @classmethod
    def of(cls, plugin: str, metric: str, amount: str, source: str) -> "Rule":
        number = spreadsheet.number(amount)
        if number is None or number < 0:
            raise BenchboxError(f"{source}: a tolerance is a number from 0 up, such as 0.02, not {amount!r}.")
        if number > 1 and metric.strip() in ("", ANY, *METRICS):
            raise BenchboxError(f"{source}: scores are fractions, so {number:g} points would be {number / 100:g}.")
        return cls(plugin.strip() or ANY, metric.strip() or ANY, number)

    def check_applies(self, rows: Sequence[Row]) -> None:
        """A misspelt rule would otherwise leave the default in force, unnoticed."""
        measures = {ANY, *TIMES, *(name for row in rows for name in row.scores)}
        if self.metric not in measures:
            raise BenchboxError(f"{unknown('metric', self.metric, measures)} For a model, write MODEL:*=AMOUNT.")
        if self.plugin != ANY and not any(row.uses(self.plugin) for row in rows):
            raise unknown("model", self.plugin, {name_of(row["model"]) for row in rows})

    def covers(self, row: Row, measure: str) -> bool:
        named = self.metric == measure or (self.metric == ANY and measure not in TIMES)
        return named and (self.plugin == ANY or row.uses(self.plugin))

    @property
    def precedence(self) -> tuple[bool, bool, bool, float]:
        """The narrowest rule wins, and then the strictest."""
        return self.plugin != ANY, "[" in self.plugin, self.metric != ANY, -self.amount


@dataclass(frozen=True)
class Tolerances:
    rules: list[Rule] = field(default_factory=list)

    def overridden(self, rules: Iterable[Rule]) -> "Tolerances":
        by_scope = {(rule.plugin, rule.metric): rule for rule in (*self.rules, *rules)}
        return Tolerances([by_scope[scope] for scope in sorted(by_scope)])

    def allowed(self, row: Row, measure: str) -> float:
        """In the measure's own units. `row` is the baseline's, so no result can widen its own tolerance."""
        covering = (rule for rule in self.rules if rule.covers(row, measure))
        rule = max(covering, key=lambda rule: rule.precedence, default=None)
        if measure in TIMES:
            return max((rule.amount if rule else SLOWDOWN) * float(row[measure]), TIMES[measure])
        return rule.amount if rule else _default(row, measure)


def _default(row: Row, score: str) -> float:
    """Another processor rounds differently, and over epochs that grows until the fewer the rows, the more it shows."""
    if not row["epochs"]:
        return DETERMINISTIC
    low, high = row.number(f"{score}_low"), row.number(f"{score}_high")
    return LEAST_FOR_NEURAL if low is None or high is None else max(high - low, LEAST_FOR_NEURAL)
