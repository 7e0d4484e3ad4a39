"""A unit of work, and what it leaves behind."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchbox._utils.errors import BenchboxError, describe
from benchbox.engine.resources import Resources
from benchbox.registry.inputs import Inputs, Scope

if TYPE_CHECKING:
    from benchbox.registry.pickling import State

Facts = dict[str, Any]
"""What a stage returned, as it is read back from JSON. Its function's return type gives the keys."""
StageFunction = Callable[..., Mapping[str, object]]


@dataclass(frozen=True)
class Entry:
    """A finished stage: the folder of its files, and the facts that it returned."""

    folder: Path
    facts: Facts
    size: int = 0
    name: str = ""
    """What the cache keeps it under: its stage's key, and a digest of `observed`."""
    observed: Inputs = field(default_factory=dict)
    """What plugins read from the machine, in this stage and those that it depends on."""

    def pickled(self, name: str) -> Path:
        if (refusal := self.folder / f"{name}.refused").exists():
            raise BenchboxError(f"The {name} cannot be pickled, so it was not kept. {refusal.read_text('utf-8')}")
        return self.folder / f"{name}.pickle"

    def load(self, name: str) -> Any:
        with self.pickled(name).open("rb") as stream:
            return pickle.load(stream)


@dataclass(frozen=True, eq=False)
class Stage:
    """A call of `function(folder, **inputs, **arguments)`, cached under `key`."""

    label: str
    key: str
    function: StageFunction
    inputs: Mapping[str, "Stage"] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)
    cost: float = 1
    expires: float | None = None
    local: bool = False
    """It reads this machine's files or measures this machine's speed, so it never goes to a cluster."""
    exclusive: bool = False
    """Nothing else may work while it does."""
    stops_run: bool = False
    """Bad input here stops the whole run, before there is any row."""
    resources: Resources = field(default_factory=Resources)
    scope: Scope = field(default_factory=Scope)
    module_state: "State" = field(default_factory=dict)

    @property
    def sources(self) -> dict[str, "Stage"]:
        """The inputs whose observed reads count for it too. The table's content is in the key instead."""
        return {role: stage for role, stage in self.inputs.items() if role != "table"}

    @cached_property
    def plugins(self) -> frozenset[str]:
        """Where the plugins behind it and its sources lie."""
        return self.scope.plugins.union(*(source.plugins for source in self.sources.values()))


def save(folder: Path, name: str, value: object, see: Callable[[object], None] = lambda _: None) -> int:
    """Store a value for `Entry.load`, and return its size in bytes. `see` is shown each object within it."""
    from benchbox.registry.pickling import PortablePickler

    class ShowingPickler(PortablePickler):
        def reducer_override(self, value: object) -> Any:
            see(value)
            return super().reducer_override(value)

    with (folder / f"{name}.pickle").open("wb") as stream:
        ShowingPickler(stream, protocol=5).dump(value)
        return stream.tell()


def keep_fitted(folder: Path, name: str, fitted: object, see: Callable[[object], None]) -> int | None:
    """Store a fitted object, or why it cannot be pickled. Such a one is still scored: only a later use fails."""
    from benchbox.registry.pickling import with_changes

    try:
        return save(folder, name, with_changes(fitted), see)
    except (OSError, MemoryError):
        raise
    except Exception as error:
        (folder / f"{name}.pickle").unlink()
        (folder / f"{name}.refused").write_text(describe(error), encoding="utf-8")
        return None
