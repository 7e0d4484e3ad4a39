"""How to drive a model, by its task."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.authoring.probes import ANY_SCRIPT, EMPTY_TEXT, REPEATABILITY, SEED, SHAPE, Answer, Probe, finite
from benchbox.errors import PluginError
from benchbox.features import by_row, fit_transform
from benchbox.recipe import Recipe
from benchbox.recommending.search import Search
from benchbox.tasks.classify import class_indices, class_scores


@dataclass(frozen=True)
class ModelProbe(Probe):
    recipe: Recipe

    def _featurised(self, texts: list[str], labels: NDArray[np.str_] | None) -> tuple[Any, Any]:
        transformer = self.recipe.featuriser.build(SEED)
        return transformer, self.recipe.adapt(fit_transform(transformer, texts, labels))


class ClassifierProbe(ModelProbe):
    def fit(self, texts: list[str], labels: NDArray[np.str_]) -> Any:
        (transformer, features), model = self._featurised(texts, labels), self.recipe.model.build(SEED)
        model.fit(features, labels)
        return transformer, model, np.unique(labels).tolist()

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        transformer, model, classes = fitted
        features = self.recipe.adapt(transformer.transform(texts))
        predicted = class_indices(self.recipe.model.name, model.predict(features), len(texts), classes)
        kind, scores = class_scores(model, features, classes)
        if scores is None:
            return [predicted]
        if len(finite(scores, "class scores")) != len(texts):
            raise PluginError(f"It returned class scores for {len(scores)} rows, not {len(texts)}.")
        if hasattr(model, "predict_proba") and (kind != "probability" or not np.allclose(scores.sum(1), 1, atol=1e-3)):
            raise PluginError("The probabilities from `predict_proba` do not add up to 1.")
        return [predicted, scores]


class RecommenderProbe(ModelProbe):
    def fit(self, texts: list[str], labels: NDArray[np.str_]) -> Any:
        (transformer, features), model = self._featurised(texts, None), self.recipe.model.build(SEED)
        model.fit(features := by_row(features))
        return transformer, Search(model, features, len(texts))

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        transformer, search = fitted
        queries = (by_row(self.recipe.adapt(transformer.transform([text]))) for text in texts)
        return [finite(search.near(query, 3, set()), "distances") for query in queries]


class ClustererProbe(ModelProbe):
    """A clusterer labels only what it is fitted on, so there is nothing to ask it later, or to export."""

    checks = SHAPE, REPEATABILITY, EMPTY_TEXT, ANY_SCRIPT

    def fit(self, texts: list[str], labels: NDArray[np.str_]) -> Any:
        clusters = np.asarray(self.recipe.model.build(SEED).fit_predict(self._featurised(texts, None)[1]))
        if clusters.shape != (len(texts),):
            raise PluginError(f"It returned shape {clusters.shape} for {len(texts)} rows.")
        return clusters

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        return [fitted]


BY_TASK = {"classify": ClassifierProbe, "recommend": RecommenderProbe, "cluster": ClustererProbe}
