"""`benchbox data`: see which corpora are here, and get the others."""

from pathlib import Path
from typing import Annotated

import typer

from benchbox.cli.plugin_commands import DataGroup
from benchbox.errors import Unavailable, describe
from benchbox.folders import data_folder
from benchbox.plugins.declarations import Dataset

app = typer.Typer(cls=DataGroup, help="See which corpora are here, and get the others.", no_args_is_help=True)


@app.command("list")
def list_datasets() -> None:
    """Show each dataset, whether it is ready, and where it is or how to get it."""
    from benchbox.cli.console import err, out
    from benchbox.plugins.registry import Registry

    registry = Registry.discover()
    datasets = registry.declarations(Dataset)
    width = max((len(dataset.name) for dataset in datasets), default=0)
    out.print(f"Data folder: {data_folder()}", soft_wrap=True)
    for dataset in datasets:
        state, detail = _state(dataset)
        out.print(f"{dataset.name:{width}}  {state:7}  {detail}", soft_wrap=True)
    for problem in registry.problems:
        err.print(problem)


@app.command()
def fetch(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all that can be downloaded.")] = None,
) -> None:
    """Download corpora and verify them. What is here already is left alone."""
    from benchbox.cli.console import out, showing_progress
    from benchbox.plugins.registry import Registry

    registry = Registry.discover()
    named = [registry.find(Dataset, name) for name in dict.fromkeys(names or ())]
    failures = []
    for dataset in named or [each for each in registry.declarations(Dataset) if each.fetch]:
        try:
            if dataset.fetch:
                with showing_progress():
                    dataset.fetch()
            out.print(f"{dataset.name} is ready: {_whereabouts(dataset)}", soft_wrap=True)
        except Unavailable as error:
            failures.append(str(error))
    if failures:
        raise Unavailable("\n".join(failures))


def _state(dataset: Dataset) -> tuple[str, str]:
    try:
        return "ready", _whereabouts(dataset)
    except Unavailable as error:
        return "missing", str(error)
    except Exception as error:  # One plugin's fault must not hide the other datasets.
        return "unknown", describe(error)


def _whereabouts(dataset: Dataset) -> str:
    files = dataset.files() if callable(dataset.files) else dataset.files
    if not files:
        return "its plugin loads it"
    if absent := [str(file) for file in files if not Path(file).exists()]:
        raise Unavailable(f"{dataset.name} needs {', '.join(absent)}.")
    more = f" and {len(files) - 2:,} more files" if len(files) > 2 else ""
    return ", ".join(map(str, files[:2])) + more
