"""Blends several models' scores, with weights fitted on training rows that the models did not learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

import benchbox
from benchbox.features import copy_numbers, take
from benchbox_ensemble.scoring import Floats, Integers, Probabilistic

_FOLDS = 5
_ENOUGH_ROWS = 5000
_LEAST_PROBABILITY = 1e-9

_CORRECTIONS = [step / 10 for step in range(11)]


@dataclass(eq=False)
class Blend(Probabilistic):
    """Gives calibrated probabilities from a weighted sum of its members' scores."""

    members: list[benchbox.Component[benchbox.Model]]
    correct_priors: bool
    seed: int

    def fit(self, features: Any, labels: NDArray[Any]) -> Self:
        labels = np.asarray(labels)
        targets = self._number(labels)
        self.pool_ = Pool.even(len(self.members), len(self.classes_))
        if folds := list(_held_out(features, targets, self.seed)):
            scores = np.concatenate([self._unseen_scores(features, labels, rows) for rows in folds], axis=1)
            self.pool_ = self.pool_.fitted(scores, targets[np.concatenate(folds)])
            if self.correct_priors:
                self.pool_ = self.pool_.corrected(scores, targets[np.concatenate(folds)], np.bincount(targets))
        self.models_ = list(self._trained(features, labels))
        self.chosen_ = {"weights": tuple(round(float(weight), 2) for weight in self.pool_.weights)} | (
            {"prior_correction": self.pool_.correction} if self.correct_priors else {}
        )
        return self

    def scores(self, features: Any) -> Floats:
        return self.pool_.mix(np.array([self._scores_of(model, features) for model in self.models_]))

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the plugins that built the models, once those are fitted."""
        return vars(self) | ({"members": []} if hasattr(self, "models_") else {})

    def get_state(self) -> dict[str, Any]:
        return self.__getstate__() | ({"pool_": vars(self.pool_)} if hasattr(self, "pool_") else {})

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        return super().from_state(state | ({"pool_": Pool(**state["pool_"])} if "pool_" in state else {}), version)

    def _trained(self, features: Any, labels: NDArray[Any]) -> Iterator[Any]:
        for member in self.members:
            model = member.build(self.seed)
            model.fit(features, labels)
            yield model

    def _unseen_scores(self, features: Any, labels: NDArray[Any], held: Integers) -> Floats:
        rest = np.setdiff1d(np.arange(len(labels)), held)
        models = self._trained(take(features, rest), labels[rest])
        return np.array([self._scores_of(model, take(features, held)) for model in models])

    def _scores_of(self, model: Any, features: Any) -> Floats:
        """Score the rows with a model's margins if it has them, else log-probabilities, else a vote."""
        if hasattr(model, "decision_function"):
            scores = np.asarray(model.decision_function(features), np.float32)
        elif hasattr(model, "predict_proba"):
            scores = np.log(np.maximum(model.predict_proba(features), _LEAST_PROBABILITY), dtype=np.float32)
        else:
            return np.asarray(np.asarray(model.predict(features))[:, None] == self.classes_, np.float32)
        by_class = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return by_class[:, np.argsort(getattr(model, "classes_", self.classes_))]


def _held_out(features: Any, targets: Integers, seed: int) -> Iterator[Integers]:
    """Yield folds until they have enough rows. Copies stay together, and each class's first row always trains."""
    copies = copy_numbers(features)
    fold_of = np.random.default_rng(seed).permutation(copies.max() + 1) % _FOLDS
    fold_of[copies[np.unique(targets, return_index=True)[1]]] = -1
    held = 0
    for fold in range(_FOLDS):
        rows = np.flatnonzero(fold_of[copies] == fold)
        if len(rows) and held < _ENOUGH_ROWS:
            yield rows
        held += len(rows)


@dataclass(frozen=True)
class Pool:
    """Turns scores into log-probabilities, with a weight for each model and an offset for each class.

    Scores come as an array of models by rows by classes.
    """

    weights: Floats
    offsets: Floats
    correction: float = 0
    """The power of the class priors by which the probabilities have been divided."""

    @classmethod
    def even(cls, models: int, classes: int) -> Self:
        return cls(np.full(models, 1 / models), np.zeros(classes))

    def mix(self, scores: Floats) -> Floats:
        return np.asarray(np.tensordot(self.weights.astype(np.float32), scores, 1) + self.offsets)

    def fitted(self, scores: Floats, targets: Integers) -> "Pool":
        """Fit the likeliest pool. A unit normal prior about this one keeps a few rows from deciding much."""
        models, rows = len(self.weights), np.arange(len(targets))
        start = np.concatenate([self.weights, self.offsets])

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            logs, shift = log_softmax(Pool(point[:models], point[models:]).mix(scores), axis=1), point - start
            error = np.exp(logs)
            error[rows, targets] -= 1
            gradient = np.concatenate([[np.vdot(each, error) for each in scores], error.sum(axis=0)])
            return (shift @ shift / 2 - logs[rows, targets].sum()) / len(rows), (gradient + shift) / len(rows)

        bounds = [(0, None)] * models + [(None, None)] * len(self.offsets)
        found = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x
        return Pool(found[:models], found[models:])

    def corrected(self, scores: Floats, targets: Integers, class_sizes: Integers) -> "Pool":
        """Add the correction for priors that gives the best macro-F1; of equals, the mildest."""
        pools = [replace(self, offsets=self.offsets - by * np.log(class_sizes), correction=by) for by in _CORRECTIONS]
        return max(pools, key=lambda pool: _macro_f1(targets, pool.mix(scores).argmax(axis=1), len(class_sizes)))


def _macro_f1(true: Integers, predicted: Integers, classes: int) -> float:
    hits, support, calls = (np.bincount(each, minlength=classes) for each in (true[true == predicted], true, predicted))
    return float(np.mean(2 * hits / np.maximum(support + calls, 1)))
