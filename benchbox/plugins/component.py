"""A plugin with its parameters chosen."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from benchbox.plugins.declarations import Buildable

B_co = TypeVar("B_co", bound=Buildable, covariant=True)


@dataclass(frozen=True)
class Component(Generic[B_co]):
    """One setting of a dataset, preprocessor, featuriser or model, ready to be built in any process."""

    declaration: B_co
    selector: str
    """How to ask for it on the command line."""
    params: dict[str, Any] = field(default_factory=dict)
    code: str = ""
    """A digest of the plugin's source and its libraries' versions."""

    @property
    def name(self) -> str:
        return self.declaration.name

    def build(self, seed: int = 0, **overrides: Any) -> Any:
        """Call the factory. The seed fills its `seed` parameter, else every unset `random_state` in the result."""
        factory, params = self.declaration.factory, self.params | overrides
        if "seed" in inspect.signature(factory).parameters:
            return factory(**{"seed": seed} | params)
        built = factory(**params)
        if hasattr(built, "get_params"):
            unset = [name for name, value in built.get_params().items() if value is None]
            built.set_params(**{name: seed for name in unset if name.rpartition("__")[2] == "random_state"})
        return built

    def nested(self) -> Iterator["Component[Any]"]:
        """The components that its parameters name, at any depth."""
        for parameter in self.declaration.selectors:
            for inner in self.params.get(parameter, ()):
                yield inner
                yield from inner.nested()
