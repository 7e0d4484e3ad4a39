"""What a plugin needs to write a command. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchbox import charts, spreadsheet, storage, wording
    from benchbox.cli.console import err, out, showing_progress
    from benchbox.cli.options import RESULTS, Out, Plugins
    from benchbox.cli.tables import heading, table
    from benchbox.digests import digest
    from benchbox.errors import check_format
    from benchbox.loading import fit_once, load_table
    from benchbox.plugins.registry import Registry
    from benchbox.plugins.resolving import resolve_one
    from benchbox.report import write_report
    from benchbox.report.figures import as_svg
    from benchbox.results import ownership
    from benchbox.results.folder import ResultsFolder
    from benchbox.results.records import Record
    from benchbox.shareable import without_secrets
    from benchbox.stages import relabelling

__all__ = [
    "RESULTS",
    "Out",
    "Plugins",
    "Record",
    "Registry",
    "ResultsFolder",
    "as_svg",
    "charts",
    "check_format",
    "digest",
    "err",
    "fit_once",
    "heading",
    "load_table",
    "out",
    "ownership",
    "relabelling",
    "resolve_one",
    "showing_progress",
    "spreadsheet",
    "storage",
    "table",
    "without_secrets",
    "wording",
    "write_report",
]

_MODULES = {
    "charts": "benchbox.charts",
    "ownership": "benchbox.results.ownership",
    "relabelling": "benchbox.stages.relabelling",
    "spreadsheet": "benchbox.spreadsheet",
    "storage": "benchbox.storage",
    "wording": "benchbox.wording",
}
_HOMES = {
    **dict.fromkeys(["err", "out", "showing_progress"], "benchbox.cli.console"),
    **dict.fromkeys(["RESULTS", "Out", "Plugins"], "benchbox.cli.options"),
    **dict.fromkeys(["heading", "table"], "benchbox.cli.tables"),
    **dict.fromkeys(["fit_once", "load_table"], "benchbox.loading"),
    "Record": "benchbox.results.records",
    "Registry": "benchbox.plugins.registry",
    "ResultsFolder": "benchbox.results.folder",
    "as_svg": "benchbox.report.figures",
    "check_format": "benchbox.errors",
    "digest": "benchbox.digests",
    "resolve_one": "benchbox.plugins.resolving",
    "without_secrets": "benchbox.shareable",
    "write_report": "benchbox.report",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
