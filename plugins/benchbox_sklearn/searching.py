"""Chooses a model's settings by cross-validation, without ever seeing the rows that will score it."""

import inspect
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import fit, predict, take

_FROM_THE_WINNER = ("classes_", "decision_function", "history_", "measures_", "predict_proba")

Candidate = benchbox.Component[benchbox.Model]

# Candidates are cut faster than their budget grows, so the rounds get cheaper as they get more exact.
_CUT = 4
_GROWTH = 3

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class _Training:
    """Labelled rows, with their context."""

    features: Any
    labels: NDArray[Any]
    context: benchbox.Context

    def subset(self, rows: Rows) -> "_Training":
        return _Training(take(self.features, rows), self.labels[rows], self.context.subset(rows))


@dataclass(eq=False)
class Search(benchbox.Estimator):
    """Fits the best of its candidates, and then predicts as that does."""

    candidates: list[Candidate]
    folds: int
    rows: int | None
    metric: str | None
    halve: str | None
    seed: int

    def __post_init__(self) -> None:
        if self.rows is not None and self.rows < self.folds:
            raise benchbox.BenchboxError(f"search needs rows={self.folds} or more, one for each fold, not {self.rows}.")
        for candidate in self.candidates:
            self._check(candidate)
        for candidate in {each.name: each for each in self.candidates}.values():
            candidate.build(self.seed)  # Now, so that importing its library does not count as training time.

    def fit(self, features: Any, labels: NDArray[Any], context: benchbox.Context | None = None) -> Self:
        context = context or benchbox.Context.of(features, labels, task=self.candidates[0].task)
        winner = self._choose(self._sample(_Training(features, np.asarray(labels), context)))
        benchbox.progress(f"refitting {winner.selector}")
        self.chosen_ = distinguishing(winner, self.candidates)
        self.winner_ = winner.build(self.seed)
        fit(self.winner_, features, labels, context)
        return self

    def predict(self, features: Any) -> Any:
        return self.winner_.predict(features)

    def predict_with_scores(self, features: Any) -> benchbox.Prediction:
        return predict(self.winner_, features)

    def __getattr__(self, name: str) -> Any:
        if name not in _FROM_THE_WINNER:
            raise AttributeError(f"'Search' object has no attribute {name!r}")
        return getattr(self.winner_, name)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the plugins that competed, once there is a winner."""
        return vars(self) | ({"candidates": []} if "winner_" in vars(self) else {})

    def get_state(self) -> dict[str, Any]:
        """Leave out the chosen settings too, which may hold a path or a credential."""
        return {name: value for name, value in self.__getstate__().items() if name != "chosen_"}

    def _check(self, candidate: Candidate) -> None:
        if candidate.task_methods.get(candidate.task, "predict") != "predict":
            raise benchbox.BenchboxError(f"search compares models that predict, and {candidate.name} does not.")
        if candidate.task != (task := self.candidates[0].task):
            raise benchbox.BenchboxError(f"search compares models of one task, and {candidate.name} is not for {task}.")
        whole_numbers = [name for name, value in settings(candidate).items() if type(value) is int]
        if self.halve is not None and self.halve not in whole_numbers:
            raise benchbox.BenchboxError(
                f"search cannot halve {self.halve!r}: {candidate.name} has no such whole-number parameter. "
                f"Choices: {', '.join([*whole_numbers, 'None'])}."
            )

    def _sample(self, training: _Training) -> _Training:
        size = len(training.labels)
        if self.rows is None or self.rows >= size:
            return training
        return training.subset(np.sort(np.random.default_rng(self.seed).choice(size, self.rows, replace=False)))

    def _choose(self, training: _Training) -> Candidate:
        """Find the best candidate. A tie goes to the one listed first."""
        rounds = plan_rounds(len(self.candidates), halving=self.halve is not None)
        folds = training.context.folds(self.folds, self.seed) if rounds else []
        if rounds and not folds:
            raise benchbox.BenchboxError(
                f"search cannot cross-validate on {len(training.labels):,} rows: every class is needed whole for "
                "training. Give it more distinct rows, or run one setting without search."
            )
        ranked = list(range(len(self.candidates)))
        for number, round_ in enumerate(rounds, start=1):
            scores = {}
            for done, index in enumerate(sorted(ranked[: round_.size])):
                message = f"round {number}/{len(rounds)}, setting {done + 1}/{round_.size}"
                benchbox.progress(message, (number - 1 + done / round_.size) / len(rounds))
                candidate = self.candidates[index]
                scores[index] = sum(self._score(candidate, round_.share, training, *fold) for fold in folds)
            ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        return self.candidates[ranked[0]]

    def _score(self, candidate: Candidate, share: float, training: _Training, train: Rows, scored: Rows) -> float:
        budget = {self.halve: max(1, round(settings(candidate)[self.halve] * share))} if self.halve else {}
        model, fold = candidate.build(self.seed, **budget), training.subset(train)
        fit(model, fold.features, fold.labels, fold.context)
        return training.context.score(predict(model, take(training.features, scored)), scored, self.metric)


@dataclass(frozen=True)
class Round:
    size: int
    """How many candidates take part."""
    share: float
    """How much of the halved parameter's full value each candidate gets."""


def plan_rounds(candidates: int, halving: bool) -> list[Round]:
    """Plan the rounds. The last always runs at full size. A lone candidate needs none."""
    sizes = []
    while candidates > 1:
        sizes.append(candidates)
        candidates = math.ceil(candidates / _CUT) if halving else 1
    return [Round(size, _GROWTH ** (number - len(sizes))) for number, size in enumerate(sizes, start=1)]


def settings(candidate: Candidate) -> dict[str, Any]:
    """List every parameter's value, given or default."""
    parameters = inspect.signature(candidate.declaration.factory).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty} | candidate.params


def distinguishing(winner: Candidate, candidates: list[Candidate]) -> dict[str, Any]:
    """List the winner's parameters that varied, and its name if several models competed."""
    namesakes = [_described(each) for each in candidates if each.name == winner.name]
    varied = {key: value for key, value in _described(winner).items() if any(n.get(key) != value for n in namesakes)}
    return varied if len(namesakes) == len(candidates) else {"model": winner.name} | varied


def _described(candidate: Candidate) -> dict[str, Any]:
    nested = [name for name in candidate.declaration.selectors if name in candidate.params]
    return settings(candidate) | {name: [inner.selector for inner in candidate.params[name]] for name in nested}
