"""Runs calls in a new Python process, which has only what one that opens an export would have."""

import io
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from benchbox._utils.errors import PluginError, describe
from benchbox.pipeline.state import SavedObject, StateReader, StateWriter
from benchbox.registry.discovery import Registry


def pickled_through_export(call: Callable[[], object], steps: Iterable[tuple[str, object]], folder: Path) -> bytes:
    """Pickle a call, but save the fitted steps within it to a folder as an export would. Unpickling loads them."""
    registry = Registry.discover()
    stored = {
        id(step): StateWriter(registry, selector).write(folder / f"step-{number}", step)
        for number, (selector, step) in enumerate(steps)
    }

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: object) -> Any:
            if id(value) in stored:
                return _load_step, (folder, stored[id(value)])
            return super().reducer_override(value)

    stream = io.BytesIO()
    Pickler(stream).dump(call)
    return stream.getvalue()


def _load_step(folder: Path, stored: SavedObject) -> Any:
    return StateReader(Registry.discover(), allow_pickle=True).read(folder, stored)


def call_all(calls: Sequence[bytes], helpers: bytes, hidden: Collection[Path]) -> list[Any]:
    """Return each pickled call's result, or its error as a `PluginError`. No `hidden` folder is importable."""
    results: list[Any] = []
    while len(results) < len(calls):  # A call that kills the process costs only its own result.
        with tempfile.TemporaryDirectory() as scratch:
            results += _call_until_death(Path(scratch), calls[len(results) :], helpers, hidden)
    return results


def _call_until_death(folder: Path, calls: Sequence[bytes], helpers: bytes, hidden: Collection[Path]) -> list[Any]:
    (folder / "calls").write_bytes(pickle.dumps(calls))
    (folder / "helpers.zip").write_bytes(helpers)
    path = [*(place for place in map(Path.resolve, map(Path, sys.path)) if place not in hidden), folder / "helpers.zip"]
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path)), "PYTHONHASHSEED": hash_seed}
    command = [sys.executable, "-P", "-m", __name__, str(folder)]
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    results = [pickle.loads(file.read_bytes()) for file in sorted(folder.glob("*.result"))]
    died = PluginError(f"The process ended with status {done.returncode}.")
    return results if len(results) == len(calls) else [*results, died]


def _serve(folder: Path) -> None:
    for number, pickled in enumerate(pickle.loads((folder / "calls").read_bytes())):
        try:
            call: Callable[[], Any] = pickle.loads(pickled)
            result = call()
        except (Exception, SystemExit) as error:
            result = PluginError(describe(error))
        (folder / f"{number:09}.result").write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
