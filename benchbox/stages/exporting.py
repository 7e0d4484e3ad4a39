"""The stage that turns the cache's pickles of a fitted pipeline into its saved form."""

import pickle
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from benchbox.errors import describe
from benchbox.stages.stage import Facts


def save_pipeline(folder: Path, pickles: Mapping[str, Path], selectors: Mapping[str, str], averages: bool) -> Facts:
    """Write the saved form, and return its fields as `form`, or else why the pickles are `unreadable`."""
    from benchbox.pipeline import saved

    for name in saved.HELPERS, saved.MODULE_CHANGES:
        for file in pickles["model"].parent.glob(name):
            shutil.copyfile(file, folder / name)
    saved.add_helpers(folder)
    try:
        import_path = pickle.loads(pickles["model"].with_name("import-path.pickle").read_bytes())
        sys.path.extend(place for place in import_path if place not in sys.path)
        steps = {role: pickle.loads(file.read_bytes()) for role, file in pickles.items()}
    except Exception as error:
        return {"unreadable": describe(error)}
    return {"form": saved.write_steps(folder, steps, selectors, averages)}
