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
        """A model that takes dense features but not sequences gets each text's mean vector."""
        accepted = accepts(self.model)
        return self.featuriser.declaration.produces == "sequence" and "sequence" not in accepted and "dense" in accepted

    @property
    def mismatch(self) -> str | None:
        """Why the model cannot use the features, if it cannot."""
        produced, accepted = self.featuriser.declaration.produces, accepts(self.model)
        if produced in accepted or self.averages or (produced == "matrix" and {"sparse", "dense"} & set(accepted)):
            return None
        takes = " or ".join(accepted) or "no one kind of"
        return f"{INCOMPATIBLE}: {self.model.name} takes {takes} features, and {self.featuriser.name} gives {produced}."

    def adapt(self, features: Any) -> Any:
        return features.mean_vectors() if self.averages and features is not None else features


def accepts(model: Component[Model]) -> list[FeatureKind]:
    """A model that wraps others takes only what they all take, unless it makes their features itself."""
    inner = list(model.nested())
    if any(isinstance(each.declaration, Featuriser) for each in inner):
        inner = []
    wrapped = [accepts(each) for each in inner if isinstance(each.declaration, Model)]
    return [kind for kind in model.declaration.accepts if all(kind in kinds for kinds in wrapped)]
