"""An export's operating point: thresholds that keep a promise, and a calibration of its scores.

Both are chosen on rows that the model did not learn from. A task's `Decider` says what its scores mean.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from benchbox._utils.errors import BenchboxError, check_format
from benchbox._utils.ranking import Floats, Marks
from benchbox._utils.statistics import Score
from benchbox._utils.wording import counted
from benchbox.pipeline.evaluator import Details, Result
from benchbox.pipeline.metrics import CLASS_SCORES, check_class

FORMAT = 1
ANSWERED = "answered"
"""The array that marks the rows whose answers are sure enough. An export that answers every row has none."""
CONFIDENCE = "confidence"
_MOST_THRESHOLDS = 200
_OUT_OF_FOLD_WORTH = 0.5
"""What such a row counts for. The folds share their training rows, and none of their models is the one exported."""


class OutOfReach(BenchboxError):
    """No threshold keeps a promise on the rows at hand."""


@dataclass(frozen=True)
class Promise:
    """A least accuracy for the rows that are answered, or a least precision or recall for one class."""

    measure: str
    target: float
    label: str | None = None
    threshold: float = 0
    """The confidence that a row must reach, once that is chosen."""

    def __str__(self) -> str:
        return f"{self.measure} {self.target:g}" + (f" for {self.label!r}" if self.label is not None else "")


@dataclass(frozen=True)
class Wanted:
    """What is asked of an export. `precision` and `recall` map a class to its target."""

    accuracy: float | None = None
    precision: Mapping[str, float] = field(default_factory=dict)
    recall: Mapping[str, float] = field(default_factory=dict)
    calibrate: bool = False

    def __bool__(self) -> bool:
        return bool(self.calibrate or self.promises)

    @property
    def promises(self) -> list[Promise]:
        return [
            *([] if self.accuracy is None else [Promise("accuracy", self.accuracy)]),
            *(Promise("precision", target, str(label)) for label, target in self.precision.items()),
            *(Promise("recall", target, str(label)) for label, target in self.recall.items()),
        ]

    def check(self, classes: Sequence[str]) -> None:
        """Refuse a target that is no share, or names no class."""
        for promise in self.promises:
            if not 0 < promise.target < 1:
                raise BenchboxError(f"A target lies between 0 and 1, such as 0.95. It cannot be {promise}.")
            if promise.label is not None:
                check_class(promise.label, classes)


class Decider:
    """Turns a task's class scores into decisions. `unseen` rows are those that the model did not learn from."""

    def check(self, promises: Sequence[Promise]) -> None:
        """Raise `BenchboxError` if these cannot be promised together, whatever the model."""

    def confidence(self, answers: Result, promise: Promise) -> Floats:
        """Tell how sure each row is of the promise's class, or without one of its own answer."""
        raise NotImplementedError

    def is_right(self, scored: Result, promise: Promise) -> Marks:
        """Mark the rows that have the promise's class, or without one whose answer is right."""
        raise NotImplementedError

    def with_label(self, answers: Result, label: str, rows: Marks) -> Result:
        """Change the answers so that exactly these rows get the label."""
        raise NotImplementedError

    def fit_calibration(self, unseen: Result) -> Details:
        raise NotImplementedError

    def probabilities(self, answers: Result, calibration: Details) -> Floats:
        raise NotImplementedError

    def second_opinion(self, unseen: Result) -> tuple[Any, Floats]:
        """From probabilities, give each row's likeliest label, encoded, and how strongly its own is doubted."""
        raise NotImplementedError


@dataclass(frozen=True)
class Outcome:
    """How a threshold does on some rows."""

    measured: Score
    """What the promise is about."""
    cost: Score
    """What is given up for it: the share answered, or the other of precision and recall."""
    cost_name: str

    @classmethod
    def of(cls, measure: str, passes: Marks, is_right: Marks, units: Any) -> Self:
        def share(values: Marks, among: Marks) -> Score:
            return Score.of_share(values, among).by_unit(units, len(units))

        if measure == "accuracy":
            return cls(share(is_right, passes), share(passes, np.ones_like(passes)), "share answered")
        precision, recall = share(is_right, passes), share(passes, is_right)
        return cls(precision, recall, "recall") if measure == "precision" else cls(recall, precision, "precision")


@dataclass(frozen=True)
class OperatingPoint:
    """What an export does to its model's answers."""

    promises: Sequence[Promise] = ()
    calibration: Details | None = None

    @classmethod
    def choose(cls, decider: Decider, unseen: Result, wanted: Wanted, out_of_fold: bool = False) -> Self:
        """Choose each threshold, or raise `OutOfReach` with the best that can be promised."""
        worth = _OUT_OF_FOLD_WORTH if out_of_fold else 1
        promises = [_with_threshold(each, _Evidence.of(decider, unseen, each), worth) for each in wanted.promises]
        return cls(promises, decider.fit_calibration(unseen) if wanted.calibrate else None)

    def apply(self, decider: Decider, answers: Result) -> Result:
        """Decide by the model's own scores, which the thresholds were chosen for, and then calibrate those."""
        decided = answers
        for promise in self.promises:
            confidence = decider.confidence(answers, promise)
            passes = confidence >= promise.threshold
            if promise.label is None:
                decided = replace(decided, arrays=decided.arrays | {ANSWERED: passes, CONFIDENCE: confidence})
            else:
                decided = decider.with_label(decided, promise.label, passes)
        if self.calibration is None:
            return decided
        arrays = decided.arrays | {CLASS_SCORES: decider.probabilities(answers, self.calibration)}
        return replace(decided, details=decided.details | {"score_kind": "probability"}, arrays=arrays)

    def outcomes(self, decider: Decider, scored: Result) -> list[Outcome]:
        """Measure each promise on some labelled rows."""
        return [_Evidence.of(decider, scored, each).at(each.threshold) for each in self.promises]

    def stored(self) -> Details:
        return {"format": FORMAT} | asdict(self)

    @classmethod
    def read(cls, stored: Details) -> Self:
        check_format("Its operating point", stored["format"], FORMAT)
        return cls([Promise(**each) for each in stored["promises"]], stored["calibration"])


@dataclass(frozen=True)
class _Evidence:
    """What some labelled rows say about one promise."""

    measure: str
    confidence: Floats
    is_right: Marks
    units: Any

    @classmethod
    def of(cls, decider: Decider, scored: Result, promise: Promise) -> Self:
        units = np.unique(scored.arrays["units"], return_inverse=True)[1]
        return cls(promise.measure, decider.confidence(scored, promise), decider.is_right(scored, promise), units)

    def at(self, threshold: float) -> Outcome:
        return Outcome.of(self.measure, self.confidence >= threshold, self.is_right, self.units)

    def thresholds(self) -> Iterator[float]:
        """Give those worth trying, the cheapest first: the strictest for recall, and otherwise the loosest."""
        values = np.sort(self.confidence[self.is_right & np.isfinite(self.confidence)])
        places = np.linspace(0, len(values) - 1, min(len(values), _MOST_THRESHOLDS)).round().astype(int)
        ascending: list[float] = np.unique(values[places]).tolist()
        return reversed(ascending) if self.measure == "recall" else iter(ascending)

    def least(self, threshold: float, worth: float) -> float:
        """Give the lower end of the measure's 95% interval. Copies, and other rows of one unit, count as one."""
        passes = self.confidence >= threshold
        counted_units = np.count_nonzero(np.bincount(self.units[self.is_right if self.measure == "recall" else passes]))
        score = self.at(threshold).measured
        return replace(score, influence=score.influence / worth**0.5, evidence=int(counted_units) * worth).interval[0]


def _with_threshold(promise: Promise, evidence: _Evidence, worth: float) -> Promise:
    """Take the cheapest threshold at which the whole of the measure's interval reaches the target."""
    tried = {}
    for threshold in evidence.thresholds():
        tried[threshold] = evidence.least(threshold, worth)
        if tried[threshold] >= promise.target:
            return replace(promise, threshold=threshold)
    refusal = f"No threshold can promise {promise} from {counted(len(evidence.units), 'row')}."
    if not tried:
        raise OutOfReach(f"{refusal} None of them is a right answer that the model gives a score.")
    best = max(tried, key=tried.__getitem__)
    outcome = evidence.at(best)
    raise OutOfReach(
        f"{refusal} The most is {np.floor(tried[best] * 1000) / 1000:g} "
        f"(measured: {promise.measure} {outcome.measured.value:.3f}, {outcome.cost_name} {outcome.cost.value:.3f})."
    )
