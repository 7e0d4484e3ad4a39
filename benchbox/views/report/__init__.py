"""One page that shows a folder of results, offline. Every run ends by writing it, so it imports nothing heavy."""

from pathlib import Path

from benchbox._utils.storage import replacing
from benchbox.registry.discovery import Registry
from benchbox.results.folder import Published, ResultsFolder
from benchbox.views.report import rendering
from benchbox.views.report.comparisons import charts_of
from benchbox.views.report.contents import Contents
from benchbox.views.report.details import Commands, details, examples_of
from benchbox.views.report.rendering import Figures, NumberColumns


def write_report(
    folder: ResultsFolder,
    published: Published | None = None,
    registry: Registry | None = None,
    *,
    examples: bool = False,
) -> Path:
    """Write `report.html` and `figures/`, and return the page's path.

    `published` is what `folder.publish()` last returned. Only `examples` puts corpus text in the page.
    """
    registry = registry or Registry.discover()
    contents = Contents.gather(folder, published or folder.publish(), registry, with_text=examples)
    figures = Figures()
    found = examples_of(contents, folder, registry) if examples else {}
    page = rendering.render(
        "report.html",
        contents=contents,
        charts=[charts_of(section, contents.records) for section in contents.sections],
        task_charts=contents.task_charts(folder),
        draw=figures.draw,
        table=NumberColumns.of(contents),
        details=details(contents, Commands(registry, contents.studies), found, folder.note),
    )
    figures.save(folder.path / "figures")
    with replacing(folder.report) as stream:
        stream.write(page)
    return folder.report
