"""Puts featurisers side by side, or a featuriser ahead of a model."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import benchbox
from benchbox.features import fit_transform
from benchbox.tasks import Pipeline, Transformer

_LEARNT = ("classes_", "chosen_", "history_", "measures_")
_SCORERS = ("predict", "predict_proba", "decision_function")


@dataclass(eq=False)
class Union(benchbox.Estimator):
    """Joins its parts' features, scaled so that parts with rows of unit length give rows of unit length."""

    parts: list[Any]
    requires_fit = False

    def fit(self, texts: list[str], labels: Any = None) -> Self:
        for part in self.parts:
            part.fit(texts, labels)
        return self

    def fit_transform(self, texts: list[str], labels: Any = None) -> Any:
        return _joined([fit_transform(part, texts, labels) for part in self.parts])

    def transform(self, texts: list[str]) -> Any:
        return _joined([part.transform(texts) for part in self.parts])


@dataclass(eq=False)
class FeaturisingModel(benchbox.Estimator):
    """Featurises texts for its model."""

    featuriser: Any
    model: Any
    averages: bool = False

    requires_fit = False

    def fit(self, texts: list[str], labels: NDArray[Any], context: benchbox.Context | None = None) -> Self:
        self._pipeline().fit(texts, labels, context)
        return self

    def predict_with_scores(self, texts: list[str]) -> benchbox.Prediction:
        return self._pipeline().predict_with_scores(texts)

    def __getattr__(self, name: str) -> Any:
        """Offer just the scores that its model has, since callers choose by what they find."""
        if name not in _LEARNT + _SCORERS:
            raise AttributeError(name)
        found = getattr(self.model, name)
        return found if name in _LEARNT else lambda texts: found(self._pipeline().features(texts))

    def _pipeline(self) -> Pipeline:
        return Pipeline(list, Transformer("of pipeline", self.featuriser), self.model, self.averages)


def _joined(blocks: list[Any]) -> Any:
    if any(map(sparse.issparse, blocks)):
        joined = sparse.hstack([sparse.csr_matrix(block, dtype=np.float32) for block in blocks], format="csr")
    else:
        joined = np.hstack(blocks, dtype=np.float32)
    joined /= math.sqrt(len(blocks))
    return joined
