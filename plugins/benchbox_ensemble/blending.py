"""Several models' scores as one, weighed on training rows that the models did not learn from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import copy_numbers, take
from benchbox_ensemble.pooling import Pool
from benchbox_ensemble.scoring import Floats, Integers, Probabilistic

_FOLDS = 5
_ENOUGH_ROWS = 5000
_LEAST_PROBABILITY = 1e-9


@dataclass
class Blend(Probabilistic):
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
        """Once fitted it needs its models, and not the plugins that built them."""
        return vars(self) | ({"members": []} if hasattr(self, "models_") else {})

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
        """Margins if it has them, else log-probabilities, else a vote."""
        if hasattr(model, "decision_function"):
            scores = np.asarray(model.decision_function(features), np.float32)
        elif hasattr(model, "predict_proba"):
            scores = np.log(np.maximum(model.predict_proba(features), _LEAST_PROBABILITY), dtype=np.float32)
        else:
            return np.asarray(np.asarray(model.predict(features))[:, None] == self.classes_, np.float32)
        by_class = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return by_class[:, np.argsort(getattr(model, "classes_", self.classes_))]


def _held_out(features: Any, targets: Integers, seed: int) -> Iterator[Integers]:
    """Folds, until they have enough rows. Copies stay together, and each class's first row always trains."""
    copies = copy_numbers(features)
    fold_of = np.random.default_rng(seed).permutation(copies.max() + 1) % _FOLDS
    fold_of[copies[np.unique(targets, return_index=True)[1]]] = -1
    held = 0
    for fold in range(_FOLDS):
        rows = np.flatnonzero(fold_of[copies] == fold)
        if len(rows) and held < _ENOUGH_ROWS:
            yield rows
        held += len(rows)
