"""`benchbox plugin new` and `benchbox plugin check`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from benchbox.cli.options import Plugins

app = typer.Typer(no_args_is_help=True, help="Start a plugin package, or check one.")


@app.command()
def new(
    folder: Annotated[Path, typer.Argument(metavar="NAME", help="The plugin's name, and the folder to make.")],
    kind: Annotated[
        str,
        typer.Option("--kind", metavar="KIND", help="One of: study, dataset, preprocessor, featuriser, model, metric."),
    ] = "model",
) -> None:
    """Write a package with a working plugin and its tests."""
    from benchbox.authoring.scaffold import Scaffold

    scaffold = Scaffold.of(folder, kind)
    scaffold.write()
    print(f"Wrote {folder}. The {scaffold.kind} is in {folder / scaffold.source}. Next:\n")
    print(f"  pip install -e {shlex.quote(str(folder.absolute()))}")
    print(f"  benchbox plugin check {scaffold.name}")
    print(f"  {scaffold.command}")


@app.command()
def check(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME...", help="A selector, a distribution or a plugin file.")
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Check shape, repeatability, empty and unseen text, any script, and export. Exits 1 if a check fails."""
    from benchbox.authoring import conformance
    from benchbox.cli.console import showing_progress, table

    with showing_progress():
        findings = conformance.check(names or (), plugins or ())
    table(["plugin", "check", "status", "detail"], ([f.subject, f.check, f.status, f.detail] for f in findings))
    counts = Counter(finding.status for finding in findings)
    print(f"\n{counts['ok']} passed, {counts['failed']} failed, {counts['skipped']} skipped.")
    raise typer.Exit(1 if counts["failed"] else 0)
