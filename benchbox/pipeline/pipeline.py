"""The one way from raw texts to predictions: clean, featurise, adapt, and ask the model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from benchbox import features
from benchbox.errors import PluginError
from benchbox.features import Prediction, is_sparse, row_count
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Featuriser
from benchbox.recipe import Recipe
from benchbox.sequences import Sequences


@dataclass(frozen=True)
class Cleaner:
    """A preprocessor whose output is checked."""

    name: str
    function: Callable[[list[str]], Any]

    def __call__(self, texts: list[str]) -> list[str]:
        expected, title = len(texts), f"The preprocessor {self.name}"
        try:
            output = self.function(texts)
        except AttributeError as error:
            if error.obj is texts:
                raise PluginError(f"{title} treats its list of texts as one text: {error}.") from error
            raise
        if isinstance(output, str) or not isinstance(output, Iterable):
            raise PluginError(f"{title} returned {type(output).__name__}, not a list of strings.")
        strings = list(output)
        if len(strings) != expected:
            raise PluginError(f"{title} returned {len(strings):,} texts for {expected:,}.")
        if wrong := [kind for kind in set(map(type, strings)) if not issubclass(kind, str)]:
            raise PluginError(f"{title} returned {wrong[0].__name__} where a string is needed.")
        return strings


@dataclass(frozen=True)
class Transformer:
    """A featuriser whose output is checked: it has a row for each text, and is of the kind declared."""

    name: str
    built: Any
    produces: str | None = None

    @classmethod
    def of(cls, featuriser: Component[Featuriser], built: Any) -> Self:
        return cls(featuriser.name, built, featuriser.declaration.produces)

    def fit_transform(self, texts: list[str], labels: Any) -> Any:
        return self._checked(features.fit_transform(self.built, texts, labels), len(texts))

    def transform(self, texts: list[str]) -> Any:
        return self._checked(self.built.transform(texts), len(texts))

    def _checked(self, made: Any, expected: int) -> Any:
        kind = "sequence" if self.produces == "sequence" else _kind_of(made)
        if self.produces and kind not in (("sparse", "dense") if self.produces == "matrix" else (self.produces,)):
            raise PluginError(f"The featuriser {self.name} declares produces={self.produces!r} but returned {kind}.")
        if row_count(made) != expected:
            raise PluginError(f"The featuriser {self.name} returned {row_count(made):,} rows for {expected:,} texts.")
        return np.asarray(made) if kind == "dense" else made


@dataclass(frozen=True)
class Pipeline:
    """A preprocessor, a featuriser and a model. A run takes the same steps one at a time, to cache each."""

    clean: Callable[[list[str]], list[str]]
    transformer: Transformer
    model: Any
    averages: bool = False
    """The model gets the mean vector of each text's sequence."""

    @classmethod
    def build(cls, recipe: Recipe, seed: int) -> Self:
        """A new one, not yet fitted."""
        return cls(
            Cleaner(recipe.preprocessor.name, recipe.preprocessor.build(seed)),
            Transformer.of(recipe.featuriser, recipe.featuriser.build(seed)),
            recipe.model.build(seed),
            recipe.averages,
        )

    def fit_features(self, texts: list[str], labels: Any = None) -> Any:
        """Fit the featuriser alone, and return what the model should be fitted on."""
        return adapted(self.transformer.fit_transform(self.clean(texts), labels), self.averages)

    def features(self, texts: list[str]) -> Any:
        """What the model is given for these texts."""
        return adapted(self.transformer.transform(self.clean(texts)), self.averages)

    def fit(self, texts: list[str], labels: Any, context: object = None) -> Self:
        features.fit(self.model, self.fit_features(texts, labels), labels, context)
        return self

    def predict_with_scores(self, texts: list[str]) -> Prediction:
        return features.predict(self.model, self.features(texts))


def adapted(made: Any, averages: bool) -> Any:
    """A featuriser's output as the model takes it."""
    return made.mean_vectors() if averages else made


def _kind_of(made: Any) -> str:
    if is_sparse(made):
        return "sparse"
    if isinstance(made, Sequences):
        return "sequence"
    is_series = isinstance(made, Iterable) and not hasattr(made, "columns")
    if is_series and isinstance(next(iter(made), None), str):
        return "text"
    return "dense" if np.ndim(made) == 2 else type(made).__name__
