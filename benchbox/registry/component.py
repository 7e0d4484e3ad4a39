"""A plugin with its parameters chosen."""

import inspect
import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Generic, TypeVar

from benchbox._utils.digests import digest
from benchbox._utils.errors import MissingExtra
from benchbox.registry import libraries
from benchbox.registry.fingerprints import Code
from benchbox.registry.inputs import Scope
from benchbox.spec.declarations import Buildable, Featuriser, Model, Task, check_built

B_co = TypeVar("B_co", bound=Buildable, covariant=True)


@dataclass(frozen=True)
class Component(Generic[B_co]):
    """One setting of a plugin, ready to be built in any process."""

    declaration: B_co
    selector: str
    """How to ask for it on the command line."""
    params: dict[str, Any] = field(default_factory=dict)
    code: Code = field(default_factory=Code)
    groups: str | None = None
    """For a dataset, the file that puts its labels in groups."""
    columns: str | tuple[str, ...] = ()
    """For a dataset whose factory does not take them, its side columns."""
    column_weight: float | None = None
    """For a dataset, how much its side columns weigh beside the text."""
    task_methods: dict[str, str] = field(default_factory=dict, repr=False)
    """The method that each task's models need, for checking what a model's factory returns."""

    @property
    def name(self) -> str:
        return self.declaration.name

    @cached_property
    def task(self) -> str:
        """The task that a model is for."""
        declaration = self.declaration
        assert isinstance(declaration, Model)
        wrapped = (each.task for each in self.nested() if isinstance(each.declaration, Model))
        return next(wrapped, declaration.task) if declaration.inherits_task else declaration.task

    def is_for(self, task: Task) -> bool:
        """Tell whether the task can drive this model."""
        assert isinstance(self.declaration, Model)
        if self.declaration.trained_elsewhere:
            return not task.protocol  # Only a task that learns from no labels has a protocol of its own.
        return self.task in (task.name, *task.uses_models_of) or task.name in self.declaration.also_for

    def check_installed(self) -> None:
        """Raise `Unavailable` if it, or anything that it nests, needs an extra that is not installed."""
        for declaration in (part.declaration for part in self.family()):
            if declaration.extra and (lack := libraries.lack(declaration)):
                raise MissingExtra(f"The {declaration.kind} {declaration.name} {lack}.")

    @cached_property
    def takes_seed(self) -> bool:
        return "seed" in inspect.signature(self.declaration.factory).parameters

    @property
    def learns_nothing(self) -> bool:
        declaration = self.declaration
        return isinstance(declaration, Featuriser) and not declaration.learns and not self.takes_seed

    def build(self, seed: int = 0, **overrides: Any) -> Any:
        """Call the factory. The seed fills its `seed` parameter, else every unset `random_state` in the result."""
        self.check_installed()
        built = self._call(seed, self.params | overrides)
        check_built(self.declaration, built, self.task_methods)
        if self.learns_nothing and not overrides:
            from benchbox.spec.shared_vectors import looking_up

            return looking_up(self.key, built)
        return built

    def _call(self, seed: int, params: dict[str, Any]) -> Any:
        factory = self.declaration.factory
        if self.takes_seed:
            return factory(**{"seed": seed} | params)
        built = factory(**params)
        if not isinstance(built, type) and hasattr(built, "get_params") and hasattr(built, "set_params"):
            unset = [name for name, value in built.get_params().items() if value is None]
            built.set_params(**{name: seed for name in unset if name.rpartition("__")[2] == "random_state"})
        return built

    def nested(self) -> Iterator["Component[Any]"]:
        """The components that its parameters name."""
        for parameter in self.declaration.selectors:
            yield from self.params.get(parameter, ())

    def family(self) -> Iterator["Component[Any]"]:
        """Itself and all that it nests, at any depth."""
        yield self
        for inner in self.nested():
            yield from inner.family()

    @property
    def scope(self) -> Scope:
        """What to observe while it works."""
        return reduce(operator.or_, (each.code.scope for each in self.family()))

    @cached_property
    def key(self) -> str:
        """A digest of everything that decides what it does."""
        return digest(self.selector, [each.code.digest for each in self.family()])
