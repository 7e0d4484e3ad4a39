"""Rules that turn calibrated probabilities into labels, each the best for some metric."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from benchbox.spec.calibration import Floats, Integers

_ROUNDS = 6
_TYPICAL_ROWS = 10
"""Each class is credited with this many more rows of a typical class, so that a few rows do not decide its rule."""
_FAVOURS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32)
_METRICS_ON_SCORES = ("roc_auc", "pr_auc", "log_loss", "ece")


@dataclass(frozen=True)
class Rule:
    """Picks the class with the highest gain times the excess of its probability over its threshold."""

    name: str
    gains: Floats
    thresholds: Floats

    @classmethod
    def likeliest(cls, classes: int) -> Self:
        return cls("likeliest", np.ones(classes, np.float32), np.zeros(classes, np.float32))

    def decide(self, probabilities: Floats) -> Integers:
        return np.asarray(((probabilities - self.thresholds) * self.gains).argmax(axis=1))


def rules_for(metric: object, probabilities: Floats, sizes: Integers, classes: NDArray[Any]) -> list[Rule]:
    """Give the rule that theory names for a metric, or else several to choose from by trial. A tie goes to the first.

    The probabilities are of rows that the model did not learn from. `sizes` are those of the training classes.
    """
    likeliest = Rule.likeliest(len(sizes))
    if metric == "accuracy":
        return [likeliest]
    for_f1 = _for_macro_f1(probabilities, sizes)
    # No rule moves a metric on scores, which may also have no value on these rows if they lack a class.
    if metric in (None, "macro_f1", *_METRICS_ON_SCORES) or getattr(metric, "needs", None) == "scores":
        return [for_f1]
    equal = Rule("equal-priors", (1 / sizes).astype(np.float32), likeliest.thresholds)
    rules = [for_f1, likeliest, equal]
    named = np.array([str(name) == str(metric).partition(":")[2] for name in classes])
    if named.any() and str(metric).startswith("f1:"):
        rules += [Rule(f"times-{by:g}", np.where(named, by, 1).astype(np.float32), equal.thresholds) for by in _FAVOURS]
    return rules


def _for_macro_f1(probabilities: Floats, sizes: Integers) -> Rule:
    """Find the rule with the highest expected macro-F1.

    A class's F1 is 2 * hits / (rows + calls). One more call, right with probability p, raises that by
    2 * (p - F1 / 2) / (rows + calls). The probabilities give the expected counts, which are steadier than true ones.
    """
    rule, expected = Rule.likeliest(len(sizes)), probabilities.sum(axis=0)
    calls, hits = _calls_and_hits(rule, probabilities)
    for _ in range(_ROUNDS):
        calls_per_row = (calls + _TYPICAL_ROWS) / (expected + _TYPICAL_ROWS)
        typical = hits.sum() / (expected + calls).sum()
        thresholds = (hits + _TYPICAL_ROWS * typical) / (expected + calls + _TYPICAL_ROWS)
        rule = Rule("best-f1", (1 / (sizes * (1 + calls_per_row))).astype(np.float32), thresholds.astype(np.float32))
        # Halfway each time, since a full step can swing back and forth.
        calls, hits = np.mean([(calls, hits), _calls_and_hits(rule, probabilities)], axis=0)
    return rule


def _calls_and_hits(rule: Rule, probabilities: Floats) -> tuple[Floats, Floats]:
    """Count how often each class is called, and how often rightly by its probabilities."""
    called = rule.decide(probabilities)
    chances = probabilities[np.arange(len(called)), called]
    classes = probabilities.shape[1]
    calls, hits = np.bincount(called, minlength=classes), np.bincount(called, chances, minlength=classes)
    return calls.astype(float), hits.astype(float)
