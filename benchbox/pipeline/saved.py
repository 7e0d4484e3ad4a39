"""Writes and reads the saved form of a fitted pipeline: a folder for each step, described by `pipeline.json`."""

import hashlib
import json
import pickle
import sys
import warnings
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from importlib.metadata import packages_distributions
from itertools import accumulate, takewhile
from pathlib import Path
from typing import Any

from benchbox._utils.errors import BenchboxError, PluginError, Unavailable, check_format, describe
from benchbox._utils.wording import listed
from benchbox.pipeline import probes, side_features
from benchbox.pipeline.pipeline import Cleaner, Pipeline, Transformer
from benchbox.pipeline.state import SavedObject, StateReader, StateWriter, imports_in
from benchbox.registry import libraries
from benchbox.registry.discovery import Registry
from benchbox.registry.libraries import OWN_DISTRIBUTION
from benchbox.spec.selectors import name_of

FORMAT = 2
ROLES = ("preprocessor", "featuriser", "model")
DESCRIPTION = "pipeline.json"
REQUIREMENTS = "requirements.txt"
PROBES = "probes"
SIDE = "columns"
"""The folder of the fitted side columns, and their key among the steps, if the pipeline has any."""
TASK = "task"
"""The folder of the pickled evaluator, and its key among the steps, if the task is from a plugin file."""
HELPERS = "helpers.zip"
"""The modules that lay beside a plugin file or a script."""
MODULE_CHANGES = "module-changes.pickle"
"""Loading it sets again what a notebook had changed in its own modules."""
FORM_FIELDS = ("format", "averages", "side_columns", "steps", "pickled", "requirements")
"""The fields of `pipeline.json` that say how to read the folder. The rest describe the row that it came from."""
Description = dict[str, Any]
Steps = dict[str, Any]
"""The fitted object for each of `ROLES`."""
_FOR_LOADING = ("annotated-types", "numpy", "platformdirs", "pluggy")
_FOR_THE_COMMAND = (
    *("chardet", "ijson", "pyarrow", "pydantic", "python-calamine", "python-dateutil", "pyyaml", "rich", "typer"),
)


def write_steps(folder: Path, steps: Steps, selectors: Mapping[str, str], averages: bool) -> Description:
    """Write the steps and their probes to a folder, check that they load, and return the `FORM_FIELDS`.

    `HELPERS` and `MODULE_CHANGES` must be in the folder already, if there are any.
    """
    registry = Registry.discover()
    writers = {role: StateWriter(registry, selectors[role]) for role in ROLES}
    stored = {role: writers[role].write(folder / role, steps[role]) for role in ROLES}
    if side := steps.get(SIDE):
        (folder / SIDE).mkdir()
        writers["featuriser"].write_state(folder / SIDE, side_features.state_of(side))
        if isinstance(side, side_features.SideFrame):
            writers["featuriser"].requires.add("pandas")

    tolerances = _tolerances(list(writers.values()))
    if TASK in steps:
        writers[TASK] = StateWriter(registry)
        writers[TASK].write(folder / TASK, steps[TASK])
    cells = side.probe_cells(len(probes.TEXTS)) if side else None
    expected = probes.expected_outputs(_assembled(steps, selectors, averages), cells, tolerances)
    (folder / PROBES).mkdir()
    probe_state = {"texts": list(probes.TEXTS), "cells": cells, "expected": expected, "tolerances": tolerances}
    StateWriter(registry).write_state(folder / PROBES, probe_state)

    pickles = [*(path for writer in writers.values() for path in writer.pickles), *folder.glob(MODULE_CHANGES)]
    if not pickles:
        (folder / HELPERS).unlink(missing_ok=True)
    form = {
        "format": FORMAT,
        "averages": averages,
        **({"side_columns": list(side.columns)} if side else {}),
        "steps": [
            {"selector": selectors[role], **asdict(stored[role]), "probed": position < len(expected)}
            for position, role in enumerate(ROLES)
        ],
        "pickled": sorted(path.relative_to(folder).as_posix() for path in pickles),
        "requirements": _requirements(folder, writers, registry),
    }
    reloaded = _assembled(_read_steps(folder, form, registry), selectors, averages)
    if role := _first_changed(folder, reloaded, registry):
        raise PluginError(f"Saved and loaded again, the {role} {name_of(selectors[role])} gives other results.")
    return form


def _tolerances(writers: list[StateWriter]) -> list[float]:
    """Give each step's tolerance, up to the first that must not be probed. A step inherits those before it."""
    probed = takewhile(lambda writer: None not in writer.tolerances, writers)
    return list(accumulate((max([probes.TOLERANCE, *filter(None, each.tolerances)]) for each in probed), max))


def _requirements(folder: Path, writers: Mapping[str, StateWriter], registry: Registry) -> dict[str, str]:
    requires = {name for writer in writers.values() for name in writer.requires}
    modules = {name for writer in writers.values() for name in writer.modules}
    for role, writer in writers.items():
        offer = registry.offers.get((role, name_of(writer.selector)))
        if offer and writer.pickles:
            requires |= {offer.source, *(offer.declaration.requires or ())}
    if (folder / HELPERS).exists():
        for source in zipfile.ZipFile(folder / HELPERS).namelist():
            modules.update(_imports_in_source(zipfile.Path(folder / HELPERS, source)))
    return pinned(requires, modules)


def _imports_in_source(file: zipfile.Path) -> list[str]:
    try:
        return list(imports_in(compile(file.read_bytes(), file.name, "exec"))) if file.is_file() else []
    except SyntaxError:  # A neighbour that was only mentioned, and that nothing can import.
        return []


def load_pipeline(folder: Path, check: bool = True) -> tuple[Description, Pipeline]:
    """Open a saved pipeline of any format. With `check`, refuse it if its probe texts give other results now."""
    about = read_description(folder)
    if damaged := damaged_files(folder, about):
        raise BenchboxError(f"In {folder}, {damaged[0]} is missing or damaged. Export it again.")
    if changed := _changed_versions(about):
        warnings.warn(f"{folder} was made with other versions, so its predictions may differ: {changed}.", stacklevel=3)
    remedy = f"Install the versions that it was made with: {changed}." if changed else "Export it again."
    registry = Registry.discover()
    try:
        pipeline = _assembled(_read_steps(folder, about, registry), about, about["averages"])
        role = _first_changed(folder, pipeline, registry) if check and about["format"] > 1 else None
    except Unavailable:
        raise
    except Exception as error:
        raise BenchboxError(f"The pipeline in {folder} cannot be loaded. {describe(error)}. {remedy}") from error
    if role:
        raise BenchboxError(
            f"The {role} {about[role]} has changed since {folder} was exported: "
            f"it gives other results for the probe texts. {remedy}"
        )
    if about["format"] == 1:
        from benchbox.pipeline import format_1

        about = format_1.with_target(about)
    return about, pipeline


def _assembled(steps: Steps, selectors: Mapping[str, str], averages: bool) -> Pipeline:
    return Pipeline(
        Cleaner(name_of(selectors["preprocessor"]), steps["preprocessor"]),
        Transformer(name_of(selectors["featuriser"]), steps["featuriser"]),
        steps["model"],
        averages,
        steps.get(SIDE),
    )


def _read_steps(folder: Path, about: Description, registry: Registry) -> Steps:
    if about["format"] == 1:
        from benchbox.pipeline import format_1

        add_helpers(folder)
        return format_1.read_steps(folder, registry)
    if about["pickled"]:
        add_helpers(folder)
    if MODULE_CHANGES in about["pickled"]:
        pickle.loads((folder / MODULE_CHANGES).read_bytes())
    reader = StateReader(registry, allow_pickle=bool(about["pickled"]))
    side = side_features.from_state(reader.read_state(folder / SIDE)) if "side_columns" in about else None
    return {SIDE: side} | {
        step["folder"]: reader.read(folder, SavedObject(step["folder"], step["kind"], step["plugin"], step["version"]))
        for step in about["steps"]
    }


def carried_task(folder: Path, about: Description) -> Any:
    """Load the evaluator that an export carries, or give None if its task was installed."""
    if not any(name.startswith(f"{TASK}/") for name in about.get("pickled", ())):
        return None
    try:
        return StateReader(Registry.discover(), allow_pickle=True).read(folder, SavedObject(TASK))
    except Exception as error:
        raise BenchboxError(f"The task in {folder} cannot be loaded. {describe(error)}. Export it again.") from error


def _first_changed(folder: Path, pipeline: Pipeline, registry: Registry) -> str | None:
    stored = StateReader(registry, allow_pickle=False).read_state(folder / PROBES)
    return probes.first_changed(
        pipeline, stored["texts"], stored.get("cells"), stored["expected"], stored["tolerances"]
    )


def add_helpers(folder: Path) -> None:
    """Make the folder's helper modules importable, if it has any."""
    helpers = (folder / HELPERS).absolute()
    if helpers.exists() and str(helpers) not in sys.path:
        sys.path.append(str(helpers))


def read_description(folder: Path) -> Description:
    try:
        about: Description = json.loads((folder / DESCRIPTION).read_bytes())
        found = int(about["format"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BenchboxError(f"{folder} is not a pipeline written by `benchbox export`.") from error
    check_format(folder, found, FORMAT)
    return about


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def damaged_files(folder: Path, about: Description) -> list[str]:
    """List the files that differ from their recorded checksums. The first release recorded none."""
    recorded = about.get("checksums", {})
    return [name for name in recorded if not (folder / name).is_file() or checksum(folder / name) != recorded[name]]


def _changed_versions(about: Description) -> str:
    """Describe the libraries that differ from those recorded. One that only training needed may be absent."""
    needed = about["requirements"] if about["format"] > 1 else about["versions"]
    recorded = needed | about["versions"]
    now = libraries.installed() | {"python": libraries.python()}
    changes = [f"{name} {then} (now {now[name]})" for name, then in recorded.items() if now.get(name, then) != then]
    if absent := [name for name in needed if name not in now]:
        changes.append(f"{listed(absent, most=3)} (now absent)")
    return ", ".join(changes)


def pinned(requires: Iterable[str], modules: Iterable[str]) -> dict[str, str]:
    """Give the installed versions of the distributions that are named, and of those that supply the modules."""
    names = {*_FOR_LOADING, *requires}
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    packages |= {name for name in names if not libraries.matching([name])}  # `requires` may name a module.
    if packages:
        suppliers = packages_distributions()
        names.update(name for package in packages for name in suppliers.get(package, ()))
    return {name: version for name, version in libraries.matching(names).items() if name != OWN_DISTRIBUTION}


def requirements_file(requirements: Mapping[str, str]) -> str:
    """Write out the text of `requirements.txt`."""
    command = libraries.matching(_FOR_THE_COMMAND)
    lines = [
        f"# What this pipeline needs. Install {OWN_DISTRIBUTION} itself with --no-deps.",
        # A build's mark, as in 2.9.0+cpu, is left out, since PyPI has no such release.
        *(f"{name}=={version.partition('+')[0]}" for name, version in requirements.items()),
        "",
        "# Only for the command `benchbox predict`, which reads files.",
        *(f"{name}=={version}" for name, version in command.items() if name not in requirements),
    ]
    return "\n".join(lines) + "\n"
