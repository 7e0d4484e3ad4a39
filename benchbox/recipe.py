"""A preprocessor, a featuriser and a model, and whether they fit together."""

from dataclasses import dataclass
from typing import Any

from benchbox.plugins import libraries
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import FeatureKind, Featuriser, Model, Preprocessor
from benchbox.plugins.inputs import Scope

AXES = ("preprocessor", "featuriser", "model")
INCOMPATIBLE = "Incompatible"


@dataclass(frozen=True)
class Recipe:
    """A pipeline before it is fitted."""

    preprocessor: Component[Preprocessor]
    featuriser: Component[Featuriser]
    model: Component[Model]

    def __str__(self) -> str:
        return f"{self.preprocessor.name} · {self.featuriser.name} · {self.model.name}"

    def parts(self) -> list[Component[Any]]:
        """Its components, nested ones included."""
        return [*self.preprocessor.family(), *self.featuriser.family(), *self.model.family()]

    @property
    def scope(self) -> Scope:
        return self.preprocessor.scope | self.featuriser.scope | self.model.scope

    def versions(self) -> dict[str, str]:
        """The libraries that it uses."""
        each = (libraries.versions(part.declaration.requires) for part in self.parts())
        return {name: version for versions in each for name, version in versions.items()}

    @property
    def averages(self) -> bool:
        return averages(self.featuriser, self.model)

    @property
    def mismatch(self) -> str | None:
        return mismatch(self.featuriser, self.model)


def averages(featuriser: Component[Featuriser], model: Component[Model]) -> bool:
    """Whether the model gets each text's mean vector, as one does that takes dense features but not sequences."""
    accepted = accepts(model)
    return featuriser.declaration.produces == "sequence" and "sequence" not in accepted and "dense" in accepted


def mismatch(featuriser: Component[Featuriser], model: Component[Model]) -> str | None:
    """Why the model cannot use the features, if it cannot."""
    produced, accepted = featuriser.declaration.produces, accepts(model)
    is_usable_matrix = produced == "matrix" and {"sparse", "dense"} & set(accepted)
    if produced in accepted or averages(featuriser, model) or is_usable_matrix:
        return None
    takes = " or ".join(accepted) or "no one kind of"
    return f"{INCOMPATIBLE}: {model.name} takes {takes} features, and {featuriser.name} gives {produced}."


def accepts(model: Component[Model]) -> list[FeatureKind]:
    """A model that wraps others takes only what they all take, unless it makes their features itself."""
    inner = list(model.nested())
    if any(isinstance(each.declaration, Featuriser) for each in inner):
        inner = []
    wrapped = [accepts(each) for each in inner if isinstance(each.declaration, Model)]
    return [kind for kind in model.declaration.accepts if all(kind in kinds for kinds in wrapped)]
