"""Commands that come from plugins. They are looked for only when no built-in command has the name, or for help."""

import sys
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, ClassVar

import typer
from typer.core import TyperCommand, TyperGroup

from benchbox._utils.errors import BenchboxError, blaming
from benchbox.spec.declarations import Command

if TYPE_CHECKING:
    from benchbox.registry.discovery import Registry


class ExtensibleGroup(TyperGroup):
    """A group of commands, with those of the installed plugins."""

    prefix: ClassVar[str] = ""
    """What the names of its plugins' commands start with."""

    def list_commands(self, ctx: Any) -> list[str]:
        self._add_offered()
        return super().list_commands(ctx)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands:
            self._add_offered()
            if offered := self._offered().get(args[0]):
                self.commands[args[0]] = _built(args[0], offered)
            else:
                for problem in _registry().problems:  # The plugin that has it may be broken.
                    print(problem, file=sys.stderr)
        return super().resolve_command(ctx, args)

    def _add_offered(self) -> None:
        """Add each by its name and summary, which is enough for help and for suggestions."""
        for name, offered in self._offered().items():
            self.commands.setdefault(name, TyperCommand(name, help=offered.description))

    def _offered(self) -> dict[str, Command]:
        within = (each for each in _registry().declarations(Command) if each.name.startswith(self.prefix))
        named = {each.name.removeprefix(self.prefix): each for each in within}
        return {name: each for name, each in named.items() if " " not in name}


class DataGroup(ExtensibleGroup):
    prefix = "data "


@cache
def _registry() -> "Registry":
    from benchbox.registry.discovery import Registry

    return Registry.discover()


def _built(name: str, offered: Command) -> Any:
    title = f"The command {offered.name}"
    with blaming(title):
        function = _registry().find(Command, offered.name).factory()
        if not callable(function):
            raise BenchboxError(f"The factory of the command {offered.name} should return the command's function.")

        @wraps(function)
        def blamed(**options: Any) -> object:
            with blaming(title, expected=(OSError, typer.Exit, typer.Abort, typer.BadParameter)):
                return function(**options)

        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        app.command(name, help=offered.description or None)(blamed)
        return typer.main.get_command(app)
