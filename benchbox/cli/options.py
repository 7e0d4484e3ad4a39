"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

RESULTS = Path("results")
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder of results.")]
By = Annotated[
    list[str] | None,
    typer.Option("--by", metavar="COLUMN", help="Score each value of a column, or by length, month or year. Repeats."),
]
Plugins = Annotated[list[Path] | None, typer.Option("--plugin", metavar="FILE", help="Load a plugin file. Repeats.")]
