"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

RESULTS = Path("results")
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder of results.")]
Plugins = Annotated[list[Path] | None, typer.Option("--plugin", metavar="FILE", help="Load a plugin file. Repeats.")]
