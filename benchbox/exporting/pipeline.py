"""An exported pipeline, opened to predict."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.pipeline.inputs import texts_of
from benchbox.pipeline.saved import load_steps
from benchbox.stages.featurising import cleaned
from benchbox.tasks.classify import class_indices, class_scores

Inputs = Iterable[str] | Iterable[Mapping[str, Any]]
"""Texts, or records with the columns that training read. A DataFrame's rows are records."""


@dataclass(frozen=True)
class Pipeline:
    """Raw texts in, labels out."""

    about: dict[str, Any]
    """Its selectors, classes, scores and library versions."""
    preprocessor: Any
    transformer: Any
    model: Any

    @property
    def classes(self) -> list[str]:
        return list(self.about["classes"])

    @property
    def score_kind(self) -> str | None:
        """What `predict_with_scores` gives for each class: `probability`, `margin`, or None."""
        return self.about["score_kind"] or None

    def predict(self, texts: Inputs) -> list[str]:
        texts = texts_of(texts, self.about["text_columns"])
        return self._labels(self._features(texts), len(texts)) if texts else []

    def predict_with_scores(self, texts: Inputs) -> tuple[list[str], NDArray[np.float32] | None]:
        """The labels, and a score for each text and each of `classes`."""
        texts = texts_of(texts, self.about["text_columns"])
        if not texts:
            return [], np.empty((0, len(self.classes)), np.float32) if self.score_kind else None
        features = self._features(texts)
        return self._labels(features, len(texts)), class_scores(self.model, features, self.classes)[1]

    def _features(self, texts: list[str]) -> Any:
        features = self.transformer.transform(cleaned(self.about["preprocessor"], self.preprocessor, texts))
        return features.mean_vectors() if self.about["averages"] else features

    def _labels(self, features: Any, count: int) -> list[str]:
        classes = self.classes
        return [classes[at] for at in class_indices(self.about["model"], self.model.predict(features), count, classes)]


def load(path: str | Path, check: bool = True) -> Pipeline:
    """Open what `benchbox export` wrote. `check=False` skips the probe texts.

    An export may hold pickles, which can run code: open only what you trust.
    """
    about, steps = load_steps(Path(path).expanduser(), check)
    return Pipeline(about, steps["preprocessor"], steps["featuriser"], steps["model"])
