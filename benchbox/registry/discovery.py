"""Imports plugins and asks what they offer, keeping a bad one from harming the rest."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import TypeVar, cast

import pluggy

from benchbox._utils.errors import BenchboxError, PluginError, located, unknown
from benchbox.registry import fingerprints, libraries
from benchbox.registry.fingerprints import loading
from benchbox.registry.libraries import OWN_DISTRIBUTION
from benchbox.registry.loose_files import check_helpers, import_file
from benchbox.spec import hooks
from benchbox.spec.declarations import Declaration, Defaults, Metric, Model, Task, problem_given_tasks, problem_with
from benchbox.spec.selectors import shown_name

D = TypeVar("D", bound=Declaration)


@dataclass(frozen=True)
class Offer:
    """A declaration, and who made it."""

    declaration: Declaration
    source: str
    """The distribution or file."""
    module: str | None = None


def file_offers(file: Path) -> list[Offer]:
    """Load a plugin file and return what it offers."""
    if not file.is_file():
        raise BenchboxError(f"There is no plugin file {str(file)!r}.")
    try:
        offers = offers_of(lambda: import_file(file), file.name, str(file))
    except PluginError as error:
        raise BenchboxError(f"The plugin file {file.name} failed to load: {error}") from error
    if not offers:
        raise BenchboxError(f"The plugin file {file.name} offers nothing: mark its hooks with @benchbox.hookimpl.")
    return offers


def offers_of(load: Callable[[], ModuleType], source: str, location: str) -> list[Offer]:
    """Import one plugin and call its hooks. Whatever goes wrong, even `sys.exit`, becomes a `PluginError`."""
    manager = pluggy.PluginManager("benchbox")
    manager.add_hookspecs(hooks)
    observed = contextlib.nullcontext() if source == OWN_DISTRIBUTION else loading(source, location)
    try:
        with contextlib.redirect_stdout(sys.stderr), observed:
            module = load()
            manager.register(module)
            for hook in vars(manager.hook).values():
                if not hook.has_spec() and not all(each.optionalhook for each in hook.get_hookimpls()):
                    raise unknown("hook", hook.name, hooks.HOOKS)
            return [
                Offer(_checked(declaration, kind, name), source, getattr(module, "__name__", None))
                for name, kind in hooks.HOOKS.items()
                for answer in getattr(manager.hook, name)()
                for declaration in ([answer] if isinstance(answer, Declaration) else answer)
            ]
    except (Exception, SystemExit) as error:
        raise PluginError(located(error)) from error


def _checked(declaration: object, kind: type[Declaration], hook: str) -> Declaration:
    if not isinstance(declaration, kind):
        raise PluginError(f"{hook} should return benchbox.{kind.__name__} objects, not {declaration!r}")
    if problem := problem_with(declaration):
        raise PluginError(f"the {declaration.kind} {declaration.name!r} {problem}")
    return declaration


@dataclass
class Registry:
    """Everything that the installed plugins offer."""

    offers: dict[tuple[str, str], Offer] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """Plugins that failed to load, and names claimed twice."""
    faults: dict[str, list[str]] = field(default_factory=dict)
    """The same, by the distribution or file that they concern."""
    files: list[Path] = field(default_factory=list)
    _clashes: dict[tuple[str, str], str] = field(default_factory=dict)
    code: fingerprints.CodeReader = field(default_factory=fingerprints.CodeReader)

    @classmethod
    def discover(cls, files: Iterable[str | Path] = ()) -> "Registry":
        """Load the entry points, then the given files. A broken file is an error, since it was asked for."""
        registry = cls(files=list(dict.fromkeys(Path(file).expanduser().resolve() for file in files)))
        points = sorted(entry_points(group="benchbox"), key=lambda point: (_owner(point), point.name))
        distinct = {(_owner(point), point.value): point for point in points}
        found = [offer for point in distinct.values() for offer in registry._installed_offers(point)]
        registry._report_shared_entry_points(points)
        check_helpers(registry.files)
        for file in registry.files:
            found += file_offers(file)
        registry._assign_names(registry._fitting_their_tasks(found))
        return registry

    def add(self, declaration: Declaration) -> None:
        """Offer something made in this process. It takes the place of any plugin with its name."""
        declaration = _with_task(declaration, self.defaults.task)
        if problem := problem_with(declaration) or problem_given_tasks(declaration, self.declarations(Task)):
            raise BenchboxError(f"The {declaration.kind} {declaration.name!r} {problem}.")
        self.offers[declaration.kind, declaration.name] = Offer(declaration, "this process")

    @property
    def defaults(self) -> Defaults:
        return self.declarations(Defaults)[0]

    @property
    def task_metrics(self) -> dict[str, str]:
        """The scores that the tasks compute themselves, with their descriptions."""
        return {name: text for task in self.declarations(Task) for name, text in task.metrics.items()}

    def named(self, name: str) -> list[Offer]:
        """Return whatever has the name, of any kind."""
        if offers := [offer for (kind, each), offer in self.offers.items() if each == name and kind != Defaults.kind]:
            return offers
        clashes = [clash for (_, each), clash in self._clashes.items() if each == name]
        wrong_name = str(unknown("name", shown_name(name), {each for _, each in self.offers}))
        raise BenchboxError("\n".join(clashes or [wrong_name, *self.problems]))

    def declarations(self, kind: type[D]) -> list[D]:
        return [each.declaration for each in self.offers.values() if isinstance(each.declaration, kind)]

    def usable(self, kind: type[D]) -> list[D]:
        return [each for each in self.declarations(kind) if not libraries.missing(each.requires or ())]

    def names(self, kind: type[Declaration]) -> list[str]:
        return [declaration.name for declaration in self.declarations(kind)]

    def find(self, kind: type[D], name: str) -> D:
        """Return the declaration, or say why it cannot be used. One that lacks its extra says so when it is built."""
        offer = self.offers.get((kind.kind, name))
        if offer is None:
            wrong_name = str(unknown(kind.kind, shown_name(name), self.names(kind)))
            raise BenchboxError(self._clashes.get((kind.kind, name)) or "\n".join([wrong_name, *self.problems]))
        if not offer.declaration.extra and (lack := libraries.lack(offer.declaration)):
            raise BenchboxError(f"The {kind.kind} {name!r} of {offer.source} {lack}: install it.")
        return cast(D, offer.declaration)

    def code_of(self, declaration: Declaration) -> fingerprints.Code:
        offer = self.offers.get((declaration.kind, declaration.name))
        if offer is None:  # A data file, which the core declares itself.
            return self.code.of(declaration, hook_module=None, source=None)
        return self.code.of(declaration, offer.module, None if offer.source == OWN_DISTRIBUTION else offer.source)

    def _installed_offers(self, point: EntryPoint) -> list[Offer]:
        source = _owner(point)
        try:
            return [_needing_its_source(offer) for offer in offers_of(point.load, source, _location(point))]
        except PluginError as error:
            self._report(f"The plugin {point.name!r} of {source} failed to load: {error}", [source])
            return []

    def _report_shared_entry_points(self, points: list[EntryPoint]) -> None:
        for name in sorted({point.name for point in points}):
            if len(sources := [_owner(point) for point in points if point.name == name]) > 1:
                self._report(
                    f"The entry point {name!r} is claimed by {' and '.join(sources)}: each is loaded.", sources
                )

    def _report(self, problem: str, sources: list[str]) -> None:
        self.problems.append(problem)
        for source in set(sources) - ({OWN_DISTRIBUTION} if len(set(sources)) > 1 else set()):
            self.faults.setdefault(source, []).append(problem)

    def _fitting_their_tasks(self, found: list[Offer]) -> list[Offer]:
        """Give each model and metric its task. A module with one that fits no task offers nothing."""
        found = [each for each in found if each.source == OWN_DISTRIBUTION or each.declaration.kind != Defaults.kind]
        default = next(each.declaration.task for each in found if isinstance(each.declaration, Defaults))
        tasks = [each.declaration for each in found if isinstance(each.declaration, Task)]
        offers = [replace(each, declaration=_with_task(each.declaration, default)) for each in found]
        broken = set()
        for offer in offers:
            if problem := problem_given_tasks(offer.declaration, tasks):
                cause = f"failed to load: the {offer.declaration.kind} {offer.declaration.name!r} {problem}"
                if offer.source in {file.name for file in self.files}:
                    raise BenchboxError(f"The plugin file {offer.source} {cause}")
                self._report(f"The plugin {offer.module!r} of {offer.source} {cause}", [offer.source])
                broken.add(offer.module)
        return [offer for offer in offers if offer.module not in broken]

    def _assign_names(self, found: list[Offer]) -> None:
        """Give each name to its one claimant. A built-in keeps its name; between others, disk order never decides."""
        claims = defaultdict(list)
        for offer in sorted(found, key=lambda offer: (offer.source != OWN_DISTRIBUTION, offer.source)):
            claims[offer.declaration.kind, offer.declaration.name].append(offer)
        for (kind, name), (first, *others) in sorted(claims.items()):
            if not others or first.source == OWN_DISTRIBUTION:
                self.offers[kind, name] = first
            if others:
                sources = [offer.source for offer in (first, *others)]
                outcome = "the built-in is used" if (kind, name) in self.offers else "neither can be used"
                clash = f"The {kind} name {name!r} is claimed by {' and '.join(sources)}: {outcome}."
                self._clashes[kind, name] = clash
                self._report(clash, sources)


def plural_of(kind: str) -> str:
    """The key in `KINDS` for a kind as a user typed it, singular or plural."""
    for plural, each in hooks.KINDS.items():
        if kind in (plural, each.kind):
            return plural
    raise unknown("kind", kind, hooks.KINDS)


def _with_task(declaration: Declaration, default: str) -> Declaration:
    if isinstance(declaration, Model | Metric) and not declaration.task:
        return replace(declaration, task=default)
    return declaration


def _owner(point: EntryPoint) -> str:
    return _name_of(point.dist) if point.dist else "an unknown distribution"


@lru_cache(maxsize=64)
def _name_of(distribution: Distribution) -> str:
    """Remember a distribution's name, since each reading parses all its metadata."""
    return distribution.name


def _location(point: EntryPoint) -> str:
    """Where an install puts the entry point's package or module, found without importing it."""
    package = Path(str(point.dist.locate_file(point.module.partition(".")[0]))) if point.dist else Path()
    return str(package if package.is_dir() else f"{package}.py")


def _needing_its_source(offer: Offer) -> Offer:
    """Add an offer's own distribution to its `requires`, since cache keys and exports need its version too."""
    requires = offer.declaration.requires
    if requires is None or offer.source == OWN_DISTRIBUTION:
        return offer
    return replace(offer, declaration=replace(offer.declaration, requires=(*requires, offer.source)))
