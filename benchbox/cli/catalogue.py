"""`benchbox list` and `benchbox show`."""

import inspect
from collections.abc import Container
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Union, get_args, get_origin

import typer

from benchbox._utils.errors import describe
from benchbox.cli.options import Plugins
from benchbox.registry import libraries
from benchbox.spec.declarations import Buildable, Dataset, Declaration, Featuriser, Model, Study
from benchbox.spec.hooks import KINDS
from benchbox.spec.selectors import name_of

if TYPE_CHECKING:
    from benchbox.registry.discovery import Offer

_LIMITS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


def list_plugins(
    kind: Annotated[str | None, typer.Argument(help=f"One of: {', '.join(KINDS)}.")] = None, plugins: Plugins = None
) -> None:
    """List what is installed, and any plugin that is broken."""
    from benchbox.cli.console import heading, table
    from benchbox.registry.discovery import Registry, plural_of
    from benchbox.registry.libraries import OWN_DISTRIBUTION

    chosen = [plural_of(kind)] if kind else list(KINDS)
    registry = Registry.discover(plugins or ())
    for plural in chosen:
        offers = [offer for offer in registry.offers.values() if isinstance(offer.declaration, KINDS[plural])]
        rows = [[name, "", text] for name, text in registry.task_metrics.items() if plural == "metrics"]
        rows += [
            [each.declaration.name, "" if each.source == OWN_DISTRIBUTION else each.source, _summary(each.declaration)]
            for each in offers
        ]
        heading(plural.capitalize())
        table([""] * 3, rows)
    if registry.problems:
        heading("Problems")
        table([""], ([problem] for problem in registry.problems))


def show(name: Annotated[str, typer.Argument(help="A plugin or study.")], plugins: Plugins = None) -> None:
    """Describe a plugin: its parameters, and its card or study file."""
    from benchbox.registry.discovery import Registry

    registry = Registry.discover(plugins or ())
    if name in registry.task_metrics:
        print(registry.task_metrics[name])
        if ("metric", name) not in registry.offers:  # A plugin may have one of that name, for another task.
            return
    for offer in registry.named(name_of(name)):
        _show(offer)


def _show(offer: "Offer") -> None:
    from benchbox.cli.console import heading, table

    declaration = offer.declaration
    if isinstance(declaration, Study):  # Valid TOML, so that it can be saved and changed.
        return print(
            f"# {declaration.name}, a study from {offer.source}",
            Path(declaration.path).read_text("utf-8-sig"),
            sep="\n",
        )
    heading(declaration.name, f"a {declaration.kind} from {offer.source}")
    print(_unavailable(declaration) + declaration.description)
    if isinstance(declaration, Featuriser):
        print(f"\nIt produces {declaration.produces} features.")
    if isinstance(declaration, Model) and not declaration.trained_elsewhere:
        print(f"\nIts task is {declaration.task}, and it accepts {' or '.join(declaration.accepts)} features.")
    if isinstance(declaration, Buildable) and (parameters := inspect.signature(declaration.factory).parameters):
        heading("Parameters")
        table(["name", "default", "type"], (_parameter(each, declaration.selectors) for each in parameters.values()))
    if isinstance(declaration, Dataset) and declaration.card:
        print("\n" + Path(declaration.card).read_text(encoding="utf-8"))
    return None


def _parameter(parameter: inspect.Parameter, selectors: Container[str]) -> list[str]:
    default = "required" if parameter.default is parameter.empty else repr(parameter.default)
    annotation = "" if parameter.annotation is parameter.empty else _type(parameter.annotation)
    return [parameter.name, default, "selector" if parameter.name in selectors else annotation]


def _type(annotation: Any) -> str:
    """Spell a type with its limits, as in `float > 0`."""
    parts = get_args(annotation)
    if get_origin(annotation) in (Union, UnionType):
        return " | ".join(map(_type, parts))
    if get_origin(annotation) is tuple:
        return f"tuple[{', '.join('...' if part is ... else _type(part) for part in parts)}]"
    if get_origin(annotation) is Annotated:
        limits = ((sign, getattr(each, name, None)) for each in parts[1:] for name, sign in _LIMITS.items())
        return _type(parts[0]) + ",".join(f" {sign} {value}" for sign, value in limits if value is not None)
    return "None" if annotation is NoneType else inspect.formatannotation(annotation)


def _summary(declaration: Declaration) -> str:
    try:
        return _unavailable(declaration) + declaration.description.strip().partition("\n")[0]
    except (OSError, ValueError) as error:
        return f"Unavailable: {describe(error)}"


def _unavailable(declaration: Declaration) -> str:
    lack = libraries.lack(declaration)
    return f"Unavailable: {lack}. " if lack else ""
