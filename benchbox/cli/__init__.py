"""The `benchbox` command. A command imports what it needs when it runs, so that the others start quickly."""

import os
import signal
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from benchbox._utils import interrupts
from benchbox._utils.errors import BenchboxError, PluginError
from benchbox._utils.wording import EscapeFilter
from benchbox.cli import cache, catalogue, check, compare, data, examples, export, plugin, report, run
from benchbox.cli.plugin_commands import ExtensibleGroup

app = typer.Typer(
    cls=ExtensibleGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(cls=run.RunCommand)(run.run)
app.command("list")(catalogue.list_plugins)
app.command()(catalogue.show)
app.command()(compare.compare)
app.command()(examples.predictions)
app.command()(check.check)
app.command()(report.report)
app.command()(export.export)
app.command()(export.predict)
app.add_typer(data.app, name="data")
app.add_typer(plugin.app, name="plugin")
app.add_typer(cache.app, name="cache")


def _show_version(asked: bool) -> None:
    if asked:
        from benchbox import __version__

        print(f"benchbox {__version__}")
        raise typer.Exit


@app.callback()
def benchbox(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Benchmark text pipelines, with numbers you can trust."""
    if context.invoked_subcommand != "run":
        interrupts.release()
    writes_csv = context.invoked_subcommand in ("predict", "predictions")
    if not writes_csv or sys.stdout.isatty():  # A file of predictions keeps every character.
        context.with_resource(redirect_stdout(EscapeFilter(sys.stdout)))


def main() -> None:
    """Expected errors end here, as a line and status 2. Bugs keep their traceback."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.stderr = EscapeFilter(sys.stderr)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        app(prog_name="benchbox")
    except (BenchboxError, PluginError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
