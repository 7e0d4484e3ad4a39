"""What a model may ask of the run that it is part of."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from benchbox._utils import folds
from benchbox._utils.errors import BenchboxError, unknown
from benchbox._utils.folds import Mask, Rows
from benchbox.data.table import Labels
from benchbox.pipeline.evaluator import Result, SupervisedEvaluator, Target, supervised_evaluator
from benchbox.pipeline.metrics import PluginMetric
from benchbox.spec.declarations import Metric
from benchbox.spec.features import Prediction, copy_numbers


@dataclass(frozen=True, repr=False)
class Context:
    """What a model's `fit` is given if it has a `context` parameter. Row numbers count the rows given to `fit`."""

    evaluator: SupervisedEvaluator
    target: Target
    units: NDArray[Any]
    """Equal for rows that must stay together: copies, near-copies, and those of one group in a split by group."""
    dates: NDArray[Any] | None = None
    """Each row's date, in a split by date."""
    by_group: bool = False
    seed: int = 0
    threads: int = 1
    device: str = "cpu"
    metric: str | Metric | None = None
    """The run's metric, for a model that declares `uses_metric`. None stands for the task's first."""

    @classmethod
    def of(cls, features: Any, labels: Any, seed: int = 0, task: str | None = None) -> Self:
        """Make a context for a model that is fitted outside a run. Rows with equal features stay together."""
        evaluator = supervised_evaluator(task)
        return cls(evaluator, evaluator.target(Labels.of(labels)), copy_numbers(features), seed=seed)

    def subset(self, rows: Rows) -> Self:
        """Give the context for a model that is fitted on only these rows."""
        dates = None if self.dates is None else self.dates[rows]
        return replace(self, target=self.target.subset(rows), units=self.units[rows], dates=dates)

    def for_classes(self, classes: Any) -> Self:
        """Give the context for a classifier that is fitted on the same rows, with these classes as its labels."""
        evaluator = supervised_evaluator(None)
        return replace(self, evaluator=evaluator, target=evaluator.target(Labels.of(classes)), metric=None)

    def hold_out(self, share: float, seed: int | None = None) -> tuple[Rows, Rows]:
        """Split the rows as the run does, into those to train on and a share to score, which may be none."""
        if self.dates is not None:
            return self._with_every_stratum(*folds.cut_by_date(self.units, self.dates, share))
        held = folds.hold_out(self.units, self._strata, share, self.seed if seed is None else seed)
        return self._with_every_stratum(~held, held)

    def folds(self, count: int = 5, seed: int | None = None) -> list[tuple[Rows, Rows]]:
        """Give up to `count` pairs of rows to train on and rows to score. No row is scored twice.

        In a split by date each pair scores a period and trains on those before it, the latest period first.
        """
        if self.dates is None:
            numbers = folds.fold_numbers(self.units, self._strata, count, self.seed if seed is None else seed)
            sides = [(numbers != number, numbers == number) for number in range(count)]
        else:
            sides = []
            remaining = np.ones(len(self.units), bool)
            for periods in range(count + 1, 1, -1):
                early, late = np.zeros((2, len(self.units)), bool)
                cut = folds.cut_by_date(self.units[remaining], self.dates[remaining], 1 / periods)
                early[remaining], late[remaining] = cut
                sides.append((early, late))
                remaining = early
        pairs = (self._with_every_stratum(train, scored) for train, scored in sides)
        return [(train, scored) for train, scored in pairs if len(scored)]

    def score(self, prediction: Prediction, rows: Rows, metric: str | None = None) -> float:
        """Score a prediction for these rows, by the run's metric unless one is named. More is better."""
        result = self.evaluator.answers("being tuned", prediction, len(rows), self.target.details)
        result.arrays |= {"true": self.target.encoded[rows], "units": self.units[rows], "copies": self.units[rows]}
        chosen = metric or self.metric
        if isinstance(chosen, Metric):
            value = PluginMetric(chosen, self.evaluator).value(result)
            return -value if chosen.lower_is_better else value
        return self._own_score(result, chosen)

    def _own_score(self, result: Result, name: str | None) -> float:
        score = self.evaluator.score(result, name) if name else next(iter(self.evaluator.scores(result).values()))
        if score is None:
            raise BenchboxError(str(unknown("metric", str(name), self.evaluator.scores(result))))
        return score.merit

    @property
    def _strata(self) -> NDArray[np.int32] | None:
        return None if self.by_group else self.target.strata

    def _with_every_stratum(self, train: Mask, scored: Mask) -> tuple[Rows, Rows]:
        """Move the first unit of each class that training lacks into it, so that every model knows every class."""
        strata = self.target.strata
        lacking = np.flatnonzero(~np.isin(strata, strata[train]))
        if self.dates is not None:
            lacking = lacking[np.argsort(self.dates[lacking], kind="stable")]
        firsts = lacking[np.unique(strata[lacking], return_index=True)[1]]
        moved = np.isin(self.units, self.units[firsts])
        return np.flatnonzero(train | moved), np.flatnonzero(scored & ~moved)
