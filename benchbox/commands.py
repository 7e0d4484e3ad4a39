"""What a plugin needs to write a command. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchbox._utils import charts, ownership, spreadsheet, storage, wording
    from benchbox._utils.digests import digest
    from benchbox._utils.errors import check_format
    from benchbox.cli.console import err, heading, out, showing_progress, table
    from benchbox.cli.options import RESULTS, Out, Plugins
    from benchbox.data.labels import GROUPS_FORMAT, regrouped
    from benchbox.registry.discovery import Registry
    from benchbox.registry.resolving import resolve_one
    from benchbox.results.folder import ResultsFolder
    from benchbox.results.records import Record
    from benchbox.spec.redaction import without_secrets
    from benchbox.study.single import fit_once, load_table
    from benchbox.views.report import write_report
    from benchbox.views.report.figures import as_svg

__all__ = [
    "GROUPS_FORMAT",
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
    "regrouped",
    "resolve_one",
    "showing_progress",
    "spreadsheet",
    "storage",
    "table",
    "without_secrets",
    "wording",
    "write_report",
]

_MODULES = ("charts", "ownership", "spreadsheet", "storage", "wording")
_HOMES = {
    **dict.fromkeys(["err", "heading", "out", "showing_progress", "table"], "cli.console"),
    **dict.fromkeys(["RESULTS", "Out", "Plugins"], "cli.options"),
    **dict.fromkeys(["GROUPS_FORMAT", "regrouped"], "data.labels"),
    **dict.fromkeys(["fit_once", "load_table"], "study.single"),
    "Record": "results.records",
    "Registry": "registry.discovery",
    "ResultsFolder": "results.folder",
    "as_svg": "views.report.figures",
    "check_format": "_utils.errors",
    "digest": "_utils.digests",
    "resolve_one": "registry.resolving",
    "without_secrets": "spec.redaction",
    "write_report": "views.report",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"benchbox._utils.{name}")
    if name in _HOMES:
        return getattr(import_module(f"benchbox.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
