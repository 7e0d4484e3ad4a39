"""Imports one plugin, and asks what it offers."""

import contextlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import pluggy

from benchbox.errors import BenchboxError, PluginError, located, unknown
from benchbox.plugins import hooks
from benchbox.plugins.declarations import Declaration
from benchbox.plugins.flaws import flaw_in
from benchbox.plugins.locations import OWN_DISTRIBUTION
from benchbox.plugins.loose_files import import_file
from benchbox.plugins.provenance import loading


@dataclass(frozen=True)
class Offer:
    """A declaration, and who made it."""

    declaration: Declaration
    source: str
    """The distribution or file."""
    module: str | None = None


def file_offers(file: Path) -> list[Offer]:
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
            manager.register(module := load())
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
    if flaw := flaw_in(declaration):
        raise PluginError(f"the {declaration.kind} {declaration.name!r} {flaw}")
    return declaration
