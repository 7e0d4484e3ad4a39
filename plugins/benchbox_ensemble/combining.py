"""Puts featurisers side by side, or a featuriser ahead of a model."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import benchbox
from benchbox.features import SideTexts, beside, fit, fit_transform, predict, typical_length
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
    """Featurises texts for its model, and adds any side columns that they carry."""

    featuriser: Any
    model: Any
    averages: bool = False

    requires_fit = False

    def fit(self, texts: list[str], labels: NDArray[Any], context: benchbox.Context | None = None) -> Self:
        made = self._pipeline().fit_features(texts, labels)
        if _has_side(texts, made):
            self.side_scale_ = typical_length(made)
        fit(self.model, self._with_side(texts, made), labels, context)
        return self

    def predict_with_scores(self, texts: list[str]) -> benchbox.Prediction:
        return predict(self.model, self._features(texts))

    def __getattr__(self, name: str) -> Any:
        """Offer just the scores that its model has, since callers choose by what they find."""
        if name not in _LEARNT + _SCORERS:
            raise AttributeError(name)
        found = getattr(self.model, name)
        return found if name in _LEARNT else lambda texts: found(self._features(texts))

    def _features(self, texts: list[str]) -> Any:
        return self._with_side(texts, self._pipeline().features(texts))

    def _with_side(self, texts: Any, made: Any) -> Any:
        return beside(made, self.side_scale_ * texts.side) if _has_side(texts, made) else made

    def _pipeline(self) -> Pipeline:
        return Pipeline(list, Transformer("of pipeline", self.featuriser), self.model, self.averages)


def _has_side(texts: list[str], made: Any) -> bool:
    return isinstance(texts, SideTexts) and len(getattr(made, "shape", ())) == 2


def _joined(blocks: list[Any]) -> Any:
    if any(map(sparse.issparse, blocks)):
        joined = sparse.hstack([sparse.csr_matrix(block, dtype=np.float32) for block in blocks], format="csr")
    else:
        joined = np.hstack(blocks, dtype=np.float32)
    joined /= math.sqrt(len(blocks))
    return joined
