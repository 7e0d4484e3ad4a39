"""What a plan needs to be the same on every machine that works on it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchbox._utils.errors import BenchboxError
from benchbox.engine.graph import core_digest
from benchbox.registry import libraries
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.registry.loose_files import FILE_PREFIX
from benchbox.spec.declarations import Buildable

_SHOWN = 8


@dataclass(frozen=True)
class Dependencies:
    """The libraries and plugins whose versions must be the same on every machine."""

    requirements: frozenset[tuple[str, ...] | None]
    installed_plugins: frozenset[tuple[type[Buildable], str]]
    """The others travel with each job."""

    @classmethod
    def of(cls, parts: Iterable[Component[Any]], registry: Registry) -> "Dependencies":
        offers = [registry.offers[part.declaration.kind, part.name] for part in parts]
        requires = (offer.declaration.requires for offer in offers)
        installed: list[Any] = [
            each.declaration for each in offers if not (each.module or FILE_PREFIX).startswith(FILE_PREFIX)
        ]
        return cls(
            frozenset(None if names is None else tuple(names) for names in requires),
            frozenset((type(declaration), declaration.name) for declaration in installed),
        )

    def versions(self, registry: Registry) -> dict[str, str]:
        """Find their versions on this machine."""
        found = {"Python": libraries.python()}
        for requires in self.requirements:
            found |= libraries.versions(requires)
        found["Benchbox's code"] = core_digest()[:8]
        for kind, name in sorted(self.installed_plugins, key=str):
            found[f"the {kind.kind} {name}"] = _code(registry, kind, name)
        return found


def find_versions(folder: Path, dependencies: Dependencies) -> dict[str, dict[str, str]]:
    """Find the versions on a worker. It runs as a job, so that it sees just what later jobs will."""
    return {"versions": dependencies.versions(Registry.discover())}


def differences(ours: dict[str, str], theirs: dict[str, str]) -> str:
    """Describe the versions that differ, if any do."""
    found = [
        f"{name} is {theirs.get(name, 'missing')} there and {ours.get(name, 'missing')} here"
        for name in ours | theirs
        if ours.get(name) != theirs.get(name)
    ]
    return "; ".join(found[:_SHOWN]) + (f"; and {len(found) - _SHOWN} more" if len(found) > _SHOWN else "")


def _code(registry: Registry, kind: type[Buildable], name: str) -> str:
    try:
        return registry.code_of(registry.find(kind, name)).digest[:8]
    except BenchboxError:
        return "missing"
