"""Chooses a model's settings without ever seeing the rows that will score it."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, f1_score

import benchbox
from benchbox.features import take
from benchbox_sklearn.candidates import Candidate, distinguishing, plan_rounds, settings
from benchbox_sklearn.folds import Rows, stratified_folds

_METRICS = {
    "macro_f1": partial(f1_score, average="macro", zero_division=0),
    "weighted_f1": partial(f1_score, average="weighted", zero_division=0),
    "accuracy": accuracy_score,
}
_FROM_THE_WINNER = ("classes_", "decision_function", "history_", "measures_", "predict_proba")


@dataclass
class Search:
    candidates: list[Candidate]
    folds: int
    rows: int | None
    metric: str
    halve: str | None
    seed: int

    def __post_init__(self) -> None:
        if self.rows is not None and self.rows < self.folds:
            raise benchbox.BenchboxError(f"search needs rows={self.folds} or more, one for each fold, not {self.rows}.")
        for candidate in self.candidates:
            self._check(candidate)

    def fit(self, features: Any, labels: NDArray[Any]) -> Self:
        winner = self._choose(*self._sample(features, np.asarray(labels)))
        benchbox.progress(f"refitting {winner.selector}")
        self.chosen_ = distinguishing(winner, self.candidates)
        self.winner_ = winner.build(self.seed)
        self.winner_.fit(features, labels)
        return self

    def predict(self, features: Any) -> Any:
        return self.winner_.predict(features)

    def __getattr__(self, name: str) -> Any:
        if name not in _FROM_THE_WINNER:
            raise AttributeError(f"'Search' object has no attribute {name!r}")
        return getattr(self.winner_, name)

    def __getstate__(self) -> dict[str, Any]:
        """Once fitted it needs its winner, and not the plugins that competed."""
        return vars(self) | ({"candidates": []} if "winner_" in vars(self) else {})

    def _check(self, candidate: Candidate) -> None:
        if candidate.declaration.task != "classify":
            raise benchbox.BenchboxError(f"search compares classifiers, and {candidate.name} is not one.")
        whole_numbers = [name for name, value in settings(candidate).items() if type(value) is int]
        if self.halve is not None and self.halve not in whole_numbers:
            raise benchbox.BenchboxError(
                f"search cannot halve {self.halve!r}: {candidate.name} has no such whole-number parameter. "
                f"Choices: {', '.join([*whole_numbers, 'None'])}."
            )

    def _sample(self, features: Any, labels: NDArray[Any]) -> tuple[Any, NDArray[Any]]:
        if self.rows is None or self.rows >= len(labels):
            return features, labels
        rows = np.sort(np.random.default_rng(self.seed).choice(len(labels), self.rows, replace=False))
        return take(features, rows), labels[rows]

    def _choose(self, features: Any, labels: NDArray[Any]) -> Candidate:
        """The best candidate. A tie goes to the one listed first."""
        rounds = plan_rounds(len(self.candidates), halving=self.halve is not None)
        folds = stratified_folds(features, labels, self.folds, self.seed) if rounds else []
        ranked = list(range(len(self.candidates)))
        for number, round_ in enumerate(rounds, start=1):
            scores = {}
            for done, index in enumerate(sorted(ranked[: round_.entrants])):
                message = f"round {number}/{len(rounds)}, setting {done + 1}/{round_.entrants}"
                benchbox.progress(message, (number - 1 + done / round_.entrants) / len(rounds))
                candidate = self.candidates[index]
                scores[index] = sum(self._score(candidate, round_.share, features, labels, fold) for fold in folds)
            ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        return self.candidates[ranked[0]]

    def _score(
        self, candidate: Candidate, share: float, features: Any, labels: NDArray[Any], fold: tuple[Rows, Rows]
    ) -> float:
        train, scored = fold
        budget = {self.halve: max(1, round(settings(candidate)[self.halve] * share))} if self.halve else {}
        model = candidate.build(self.seed, **budget)
        model.fit(take(features, train), labels[train])
        return float(_METRICS[self.metric](labels[scored], model.predict(take(features, scored))))
