"""What a plugin needs to write a command. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchbox._utils import charts, ownership, spreadsheet, storage, wording
    from benchbox._utils.digests import digest
    from benchbox._utils.errors import check_format
    from benchbox.cli.console import err, heading, out, showing_progress, table
    from benchbox.cli.options import RESULTS, Out, Plugins
    from benchbox.data.labels import GROUPS_FORMAT, regrouped, spelt_as
    from benchbox.data.readers import stream_tables
    from benchbox.data.readers.options import fold
    from benchbox.engine.serving import cost_of_serving
    from benchbox.pipeline.saved import read_description
    from benchbox.pipeline.trained_on import was_trained_on
    from benchbox.registry.discovery import Registry
    from benchbox.registry.resolving import resolve_one
    from benchbox.results.folder import ResultsFolder
    from benchbox.results.records import Record
    from benchbox.spec.redaction import without_secrets
    from benchbox.spec.selectors import Selector, read_value, write_value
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
    "Selector",
    "as_svg",
    "charts",
    "check_format",
    "cost_of_serving",
    "digest",
    "err",
    "fit_once",
    "fold",
    "heading",
    "load_table",
    "out",
    "ownership",
    "read_description",
    "read_value",
    "regrouped",
    "resolve_one",
    "showing_progress",
    "spelt_as",
    "spreadsheet",
    "storage",
    "stream_tables",
    "table",
    "was_trained_on",
    "without_secrets",
    "wording",
    "write_report",
    "write_value",
]

_MODULES = ("charts", "ownership", "spreadsheet", "storage", "wording")
_HOMES = {
    **dict.fromkeys(["err", "heading", "out", "showing_progress", "table"], "cli.console"),
    **dict.fromkeys(["RESULTS", "Out", "Plugins"], "cli.options"),
    **dict.fromkeys(["GROUPS_FORMAT", "regrouped", "spelt_as"], "data.labels"),
    **dict.fromkeys(["Selector", "read_value", "write_value"], "spec.selectors"),
    **dict.fromkeys(["fit_once", "load_table"], "study.single"),
    "Record": "results.records",
    "Registry": "registry.discovery",
    "ResultsFolder": "results.folder",
    "as_svg": "views.report.figures",
    "check_format": "_utils.errors",
    "digest": "_utils.digests",
    "fold": "data.readers.options",
    "cost_of_serving": "engine.serving",
    "read_description": "pipeline.saved",
    "resolve_one": "registry.resolving",
    "stream_tables": "data.readers",
    "was_trained_on": "pipeline.trained_on",
    "without_secrets": "spec.redaction",
    "write_report": "views.report",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"benchbox._utils.{name}")
    if name in _HOMES:
        return getattr(import_module(f"benchbox.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
