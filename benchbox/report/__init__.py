"""One page that shows a folder of results, offline. Every run ends by writing it, so it imports nothing heavy."""

from collections.abc import Sequence
from pathlib import Path

from benchbox.plugins.registry import Registry
from benchbox.report import rendering
from benchbox.report.commands import Commands
from benchbox.report.comparisons import charts_of
from benchbox.report.contents import Contents
from benchbox.report.details import details
from benchbox.report.examples import examples_of
from benchbox.report.figures import Figures
from benchbox.report.table import Table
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
    contents = Contents.gather(folder, *(published or folder.publish()), registry, with_text=examples)
    figures = Figures()
    found = examples_of(contents, folder, registry) if examples else {}
    page = rendering.render(
        "report.html",
        contents=contents,
        charts=[charts_of(section, contents.records) for section in contents.sections],
        task_charts=contents.task_charts(folder),
        draw=figures.draw,
        table=Table.of(contents),
        details=details(contents, Commands(registry, contents.studies), found),
    )
    figures.save(folder.path / "figures")
    with replacing(folder.report) as stream:
        stream.write(page)
    return folder.report
