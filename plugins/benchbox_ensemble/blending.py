"""Blends several models' scores, with weights fitted on training rows that the models did not learn from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import Calibration, fit, take
from benchbox_ensemble.scoring import Floats, Integers, Probabilistic, enough_folds

_ENOUGH_ROWS = 5000
_LEAST_PROBABILITY = 1e-9

_CORRECTIONS = [step / 10 for step in range(11)]


@dataclass(eq=False)
class Blend(Probabilistic):
    """Gives calibrated probabilities from a weighted sum of its members' scores."""

    members: list[benchbox.Component[benchbox.Model]]
    correct_priors: bool
    seed: int

    def fit(self, features: Any, labels: NDArray[Any], context: benchbox.Context | None = None) -> Self:
        labels = np.asarray(labels)
        context = context or benchbox.Context.of(features, labels)
        targets = self._number(labels)
        self.pool_ = Calibration.even(len(self.members), len(self.classes_))
        if folds := list(enough_folds(context, self.seed, _ENOUGH_ROWS)):
            scores = np.concatenate([self._unseen_scores(features, labels, context, *fold) for fold in folds], axis=1)
            held = np.concatenate([scored for _, scored in folds])
            self.pool_ = self.pool_.fitted(scores, targets[held])
            if self.correct_priors:
                pools = [self.pool_.corrected(np.bincount(targets), power) for power in _CORRECTIONS]
                self.pool_ = max(pools, key=lambda pool: self._macro_f1(pool.mix(scores), held, context))
        self.models_ = list(self._trained(features, labels, context))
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
        return super().from_state(
            state | ({"pool_": Calibration(**state["pool_"])} if "pool_" in state else {}), version
        )

    def _trained(self, features: Any, labels: NDArray[Any], context: benchbox.Context) -> Iterator[Any]:
        for member in self.members:
            model = member.build(self.seed)
            fit(model, features, labels, context)
            yield model

    def _unseen_scores(
        self, features: Any, labels: NDArray[Any], context: benchbox.Context, train: Integers, scored: Integers
    ) -> Floats:
        models = self._trained(take(features, train), labels[train], context.subset(train))
        return np.array([self._scores_of(model, take(features, scored)) for model in models])

    def _macro_f1(self, scores: Floats, rows: Integers, context: benchbox.Context) -> float:
        return context.score(benchbox.Prediction(self.classes_[scores.argmax(axis=1)]), rows, "macro_f1")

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
