"""One page that shows a folder of results, offline. Every run ends by writing it, so it imports nothing heavy."""

from pathlib import Path

from benchbox._utils.storage import replacing
from benchbox.registry.discovery import Registry
from benchbox.results.folder import Published, ResultsFolder
from benchbox.results.leaderboard import leaderboard
from benchbox.views.report import plots
from benchbox.views.report.contents import Contents
from benchbox.views.report.details import Examples, details, examples_of
from benchbox.views.report.figures import Figure, Figures
from benchbox.views.report.page import charts_and_data, page

MOST_ROWS = 300
"""What the report at the end of a run lists, so that a large folder does not slow every run."""


def write_report(
    folder: ResultsFolder,
    published: Published | None = None,
    registry: Registry | None = None,
    *,
    examples: bool = False,
    most_rows: float = MOST_ROWS,
) -> Path:
    """Write `report.html` and `figures/`, and return the page's path.

    `published` is what `folder.publish()` last returned. Only `examples` puts corpus text in the page.
    """
    contents = Contents(folder, published or folder.publish(), registry or Registry.discover(), examples, most_rows)
    figures = Figures()
    document = page(contents, figures, details(contents, examples_of(contents) if examples else Examples()))
    figures.save(folder.path / "figures")
    with replacing(folder.report) as stream:
        stream.write(document)
    return folder.report


def figures_of(folder: ResultsFolder, registry: Registry | None = None, row_id: str | None = None) -> dict[str, Figure]:
    """Draw the report's figures, or else one row's own, by name. Nothing is written."""
    rows = leaderboard(folder.records(), {name: study.run for name, study in folder.studies().items()})
    contents = Contents(folder, Published(rows, claims=[], carried_over=0), registry or Registry.discover())
    figures = Figures()
    if row_id is None:
        charts_and_data(contents, figures)
    for row in contents.rows:
        if row["id"] == row_id:
            for chart in plots.row_charts(row, contents):
                figures.draw(chart, row["study"], contents.datasets[row["dataset"]], contents.source(row))
    return figures.by_name
