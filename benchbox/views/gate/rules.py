"""The gate's rules: how far a measure may move the wrong way, and the floors that it may not pass."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from benchbox._utils import spreadsheet
from benchbox._utils.errors import BenchboxError, unknown
from benchbox.spec.redaction import shareable_selector
from benchbox.spec.selectors import name_of
from benchbox.views.gate.rows import TIMES, StoredRow

ANY = "*"
DETERMINISTIC = 0.005
LEAST_FOR_NEURAL = 0.02
SLOWDOWN = 0.5
ROUNDING = 1e-9
Seeds = list[StoredRow]
"""One pipeline's rows, one for each seed."""


@dataclass(frozen=True)
class Rule:
    """A tolerance or a floor, and what it applies to."""

    plugin: str
    metric: str
    amount: float

    @classmethod
    def parse(cls, text: str, option: str, rows: Sequence[StoredRow]) -> "Rule":
        """Parse `AMOUNT`, `METRIC=AMOUNT` or `MODEL:METRIC=AMOUNT`. The rows tell `f1:refund` from a model's metric."""
        scope, _, amount = map(str.strip, text.rpartition("="))
        named = (name for row in rows for name in row.scores if f":{scope}".endswith(f":{name}"))
        metric = max(named, key=len, default=scope.rpartition(":")[2])
        return cls.of(scope.removesuffix(metric).removesuffix(":"), metric, amount, f"{option} {text}")

    @classmethod
    def of(cls, plugin: str, metric: str, amount: str, source: str) -> "Rule":
        number = spreadsheet.number(amount)
        if number is None or number < 0:
            raise BenchboxError(
                f"{source}: a floor or a tolerance is a number from 0 up, such as 0.02, not {amount!r}."
            )
        return cls(shareable_selector(plugin.strip()) or ANY, metric.strip() or ANY, number)

    def check_applies(self, rows: Sequence[StoredRow], is_floor: bool) -> None:
        """Refuse a rule that names nothing in these rows. Misspelt, it would leave the default in force."""
        measures = {ANY, *TIMES, *(name for row in rows for name in row.scores)}
        if self.metric not in measures:
            raise BenchboxError(f"{unknown('metric', self.metric, measures)} For a model, write MODEL:*=AMOUNT.")
        if self.plugin != ANY and not any(row.uses(self.plugin) for row in rows):
            raise unknown("model", self.plugin, {name_of(row["model"]) for row in rows})
        if self.amount > 1 and self._is_for_fractions(rows, is_floor):
            raise BenchboxError(f"Scores are fractions, so {self.amount:g} points would be {self.amount / 100:g}.")

    def _is_for_fractions(self, rows: Sequence[StoredRow], is_floor: bool) -> bool:
        """Whether its amount is a fraction. A floor that names no metric is for the one that ranks each row."""
        if self.metric == ANY and not is_floor:
            return True
        measures = ((row, row["metric"] if self.metric == ANY else self.metric) for row in rows)
        known = [(row, name, score) for row, name in measures if (score := row.number(name)) is not None]
        return bool(known) and all(
            score <= 1 and row.scale(name) == 1 and not row.lower_is_better(name) for row, name, score in known
        )

    def covers(self, row: StoredRow, measure: str) -> bool:
        named = self.metric == measure or (self.metric == ANY and measure not in TIMES)
        return named and (self.plugin == ANY or row.uses(self.plugin))

    @property
    def precedence(self) -> tuple[bool, bool, bool, float]:
        """A sort key by which the narrowest rule wins, and then the strictest."""
        return self.plugin != ANY, "[" in self.plugin, self.metric != ANY, -self.amount


@dataclass(frozen=True)
class Tolerances:
    rules: list[Rule] = field(default_factory=list)

    def allowed(self, row: StoredRow, measure: str, noise: float = 0) -> float:
        """How far a measure may move, in its own units. `noise` widens a score's default, but never a rule."""
        covering = (rule for rule in self.rules if rule.covers(row, measure))
        rule = max(covering, key=lambda rule: rule.precedence, default=None)
        if measure in TIMES:
            return max((rule.amount if rule else SLOWDOWN) * float(row[measure]), TIMES[measure])
        if not rule:
            return max(_default(row, measure), noise)
        return rule.amount * (row.scale(measure) if rule.metric == ANY else 1)  # One amount must suit every score.


def overridden(stored: Iterable[Rule], typed: Iterable[Rule]) -> list[Rule]:
    """Merge two sets of rules. A typed rule replaces a stored one for the same plugin and metric."""
    by_scope = {(rule.plugin, rule.metric): rule for rule in (*stored, *typed)}
    return [by_scope[scope] for scope in sorted(by_scope)]


def _default(row: StoredRow, score: str) -> float:
    """The tolerance where no rule applies.

    Another processor rounds differently. Over epochs that difference grows, and it shows more on fewer rows.
    """
    if not row["epochs"]:
        return DETERMINISTIC * row.scale(score)
    return max(2 * (row.margin(score) or 0), LEAST_FOR_NEURAL * row.scale(score))


def breaches(floors: list[Rule], rows: Iterable[StoredRow]) -> dict[StoredRow, str]:
    """The rows that are worse than a floor, each with the figures.

    A floor that names a plugin holds for all its rows. Any other holds for the best pipeline of each dataset, so that
    a grid may keep weak pipelines for comparison.
    """
    pipelines: dict[tuple[str, ...], Seeds] = defaultdict(list)
    for row in rows:
        if row.ok:
            pipelines[*row.table, row.pipeline_key].append(row)
    found: dict[StoredRow, str] = {}
    for floor in floors:
        held = _leaders(pipelines.values()) if floor.plugin == ANY else _users(floor.plugin, pipelines.values())
        for seeds in held:
            if breach := _breach(floor, seeds) or _lack(floor, seeds[0], pipelines.values()):
                found |= dict.fromkeys(seeds, breach)
    return found


def _lack(floor: Rule, row: StoredRow, pipelines: Iterable[Seeds]) -> str:
    """A row cannot pass a floor by lacking a score that its rivals have, as a model without probabilities does."""
    rivals = (seeds[0] for seeds in pipelines if seeds[0].table[:-1] == row.table[:-1])
    if floor.metric in row.scores or not any(floor.metric in rival.scores for rival in rivals):
        return ""
    return f"it has no {floor.metric}, for which the floor is {floor.amount:g}"


def _leaders(pipelines: Iterable[Seeds]) -> Iterable[Seeds]:
    leaders: dict[tuple[str, ...], Seeds] = {}
    for seeds in sorted(pipelines, key=lambda seeds: -fmean(row.merit for row in seeds)):
        if seeds[0]["split"] != "validation":
            leaders.setdefault(seeds[0].table, seeds)
    return leaders.values()


def _users(plugin: str, pipelines: Iterable[Seeds]) -> Iterator[Seeds]:
    return filter(None, ([row for row in seeds if row.uses(plugin)] for seeds in pipelines))


def _breach(floor: Rule, seeds: Seeds) -> str:
    metric = seeds[0]["metric"] if floor.metric == ANY else floor.metric
    scores = [score for row in seeds if (score := row.number(metric)) is not None]
    if not scores:
        return ""
    excess = fmean(scores) - floor.amount
    shortfall = excess if seeds[0].lower_is_better(metric) else -excess
    return f"{metric} {fmean(scores):.4f} is worse than the floor of {floor.amount:g}" if shortfall > ROUNDING else ""
