"""One page that shows a folder of results, offline. Every run ends by writing it, so it imports nothing heavy."""

from collections.abc import Sequence
from pathlib import Path

from benchbox.plugins.registry import Registry
from benchbox.report import figures, rendering, table
from benchbox.report.commands import Commands
from benchbox.report.contents import Contents
from benchbox.report.details import details
from benchbox.report.examples import examples_of
from benchbox.results.folder import ResultsFolder
from benchbox.results.leaderboard import Row
from benchbox.storage import replacing


def write_report(
    folder: ResultsFolder,
    published: tuple[Sequence[Row], Sequence[Row]] | None = None,
    registry: Registry | None = None,
    *,
    examples: bool = False,
) -> Path:
    """Write `report.html` and `figures/`, and return the page's path.

    `published` is what `folder.publish()` last returned. Only `examples` puts corpus text in the page.
    """
    registry = registry or Registry.discover()
    contents = Contents.gather(folder, *(published or folder.publish()), with_text=examples)
    drawn = figures.draw(contents, folder)
    found = examples_of(contents, folder, registry) if examples else {}
    page = rendering.render(
        "report.html",
        contents=contents,
        figures=drawn,
        table=table.Table.of(contents),
        details=details(contents, Commands(registry, contents.studies), found),
    )
    with replacing(path := folder.path / "report.html") as stream:
        stream.write(page)
    figures.save([figure for some in drawn.values() for figure in some], folder.path / "figures")
    return path
