"""The one way from raw texts to predictions: clean, featurise, adapt, and ask the model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from benchbox._utils.errors import PluginError
from benchbox._utils.wording import pipeline_name
from benchbox.data.table import Cells
from benchbox.pipeline.side_features import Side, SideFrame
from benchbox.registry import libraries
from benchbox.registry.component import Component
from benchbox.registry.inputs import Scope
from benchbox.spec import features
from benchbox.spec.declarations import FeatureKind, Featuriser, Model, Preprocessor
from benchbox.spec.features import Prediction, Sequences, is_sparse, row_count

AXES = ("preprocessor", "featuriser", "model")
INCOMPATIBLE = "Incompatible"


@dataclass(frozen=True)
class Recipe:
    """A pipeline before it is fitted."""

    preprocessor: Component[Preprocessor]
    featuriser: Component[Featuriser]
    model: Component[Model]

    def __str__(self) -> str:
        return pipeline_name([self.preprocessor.name, self.featuriser.name, self.model.name])

    def parts(self) -> list[Component[Any]]:
        """List its components, nested ones included."""
        return [*self.preprocessor.family(), *self.featuriser.family(), *self.model.family()]

    @property
    def members(self) -> list["Recipe"]:
        """The pipelines that it blends, if its model is a stack."""
        if not self.model.declaration.stacks:
            return []
        pairs = zip(self.model.params["featuriser"], self.model.params["model"], strict=False)
        return [Recipe(self.preprocessor, featuriser, model) for featuriser, model in pairs]

    @property
    def refits(self) -> tuple[bool, ...]:
        """Whether each of its members is fitted again for a later split."""
        return self.model.params.get("refit") or (True,) * len(self.members)

    @property
    def scope(self) -> Scope:
        return self.preprocessor.scope | self.featuriser.scope | self.model.scope

    def versions(self) -> dict[str, str]:
        """Give the versions of the libraries that it uses."""
        each = (libraries.versions(part.declaration.requires) for part in self.parts())
        return {name: version for versions in each for name, version in versions.items()}

    @property
    def averages(self) -> bool:
        return averages(self.featuriser, self.model)

    @property
    def is_remote(self) -> bool:
        """Its model, or one within that, sends texts to a service."""
        return any(isinstance(part.declaration, Model) and part.declaration.remote for part in self.model.family())

    @property
    def takes_table(self) -> bool:
        """The model gets a DataFrame of the text and any side columns."""
        return self.featuriser.declaration.produces == "text" and "table" in accepts(self.model)

    @property
    def takes_side_columns(self) -> bool:
        """The model, or one within it, gets a table or a matrix. Side columns have no place in a text or a sequence."""
        if self.members:
            return any(member.takes_side_columns for member in self.members)
        pairs = [(self.featuriser, self.model)]
        for part in self.model.family():
            if isinstance(part.declaration, Model) and part.declaration.joins_side_columns:
                inner = {each.declaration.kind: each for each in part.nested()}
                pairs.append((inner["featuriser"], inner["model"]))
        return self.takes_table or any(
            averages(featuriser, model) or featuriser.declaration.produces not in ("text", "sequence")
            for featuriser, model in pairs
        )

    @property
    def mismatch(self) -> str | None:
        if self.members and len({len(self.refits), *(len(self.model.params[axis]) for axis in AXES[1:])}) > 1:
            return (
                f"{INCOMPATIBLE}: {self.model.name} needs as many featurisers as models, and as many values of refit."
            )
        reasons = (mismatch(each.featuriser, each.model) for each in (self, *self.members))
        return next(filter(None, reasons), None)


def averages(featuriser: Component[Featuriser], model: Component[Model]) -> bool:
    """Tell whether the model gets each text's mean vector, because it takes dense features but not sequences."""
    accepted = accepts(model)
    return featuriser.declaration.produces == "sequence" and "sequence" not in accepted and "dense" in accepted


def mismatch(featuriser: Component[Featuriser], model: Component[Model]) -> str | None:
    """Say why the model cannot use the features, if it cannot."""
    produced, accepted = featuriser.declaration.produces, accepts(model)
    is_usable_matrix = produced == "matrix" and {"sparse", "dense"} & set(accepted)
    fills_table = produced == "text" and "table" in accepted
    if produced in accepted or averages(featuriser, model) or is_usable_matrix or fills_table:
        return None
    takes = " or ".join(accepted) or "no one kind of"
    return f"{INCOMPATIBLE}: {model.name} takes {takes} features, and {featuriser.name} gives {produced}."


def accepts(model: Component[Model]) -> list[FeatureKind]:
    """List the kinds of features that it takes. A wrapper takes what all its models do, unless it featurises."""
    inner = list(model.nested())
    if any(isinstance(each.declaration, Featuriser) for each in inner):
        inner = []
    wrapped = [accepts(each) for each in inner if isinstance(each.declaration, Model)]
    return [kind for kind in model.declaration.accepts if all(kind in kinds for kinds in wrapped)]


@dataclass(frozen=True)
class Cleaner:
    """A preprocessor whose output is checked."""

    name: str
    function: Callable[[list[str]], Any]

    def __call__(self, texts: list[str]) -> list[str]:
        expected = len(texts)
        title = f"The preprocessor {self.name}"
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
    side: Side | None = None
    """Adds the side columns, whose `cells` must then come with the texts."""

    @classmethod
    def build(cls, recipe: Recipe, seed: int) -> Self:
        """Build a new one, not yet fitted."""
        return cls(
            Cleaner(recipe.preprocessor.name, recipe.preprocessor.build(seed)),
            Transformer.of(recipe.featuriser, recipe.featuriser.build(seed)),
            recipe.model.build(seed),
            recipe.averages,
            SideFrame() if recipe.takes_table else None,
        )

    def fit_features(self, texts: list[str], labels: Any = None) -> Any:
        """Fit the featuriser alone, and return what the model should be fitted on."""
        return adapted(self.transformer.fit_transform(self.clean(texts), labels), self.averages, self.side)

    def features(self, texts: list[str], cells: Cells | None = None) -> Any:
        """Make what the model is given for these texts."""
        return adapted(self.transformer.transform(self.clean(texts)), self.averages, self.side, cells)

    def fit(self, texts: list[str], labels: Any, context: object = None) -> Self:
        features.fit(self.model, self.fit_features(texts, labels), labels, context)
        return self

    def predict_with_scores(self, texts: list[str], cells: Cells | None = None) -> Prediction:
        return features.predict(self.model, self.features(texts, cells))


def adapted(made: Any, averages: bool, side: Side | None = None, cells: Cells | None = None) -> Any:
    """Give a featuriser's output as the model takes it."""
    made = made.mean_vectors() if averages else made
    return side.joined(made, cells or {}) if side else made


def _kind_of(made: Any) -> str:
    if is_sparse(made):
        return "sparse"
    if isinstance(made, Sequences):
        return "sequence"
    is_series = isinstance(made, Iterable) and not hasattr(made, "columns")
    if is_series and isinstance(next(iter(made), None), str):
        return "text"
    return "dense" if np.ndim(made) == 2 else type(made).__name__
