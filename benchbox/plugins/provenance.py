"""All the code behind a declaration, so that no edit can leave a stale result."""

import io
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchbox.digests import digest, digest_files
from benchbox.errors import BenchboxError, describe
from benchbox.plugins import data_files, libraries
from benchbox.plugins.declarations import Buildable, Dataset, Declaration
from benchbox.plugins.neighbours import neighbours_of, python_files

FILE_PREFIX = "benchbox_file_"
# A module stays in memory as it was imported, however its files change after that.
_FIRST_READ: dict[object, str] = {}


@dataclass(frozen=True)
class Code:
    digest: str = ""
    """Of the plugin's source and its libraries' versions."""
    helpers: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The modules beside an unpackaged plugin that it uses. No installer knows them, so they travel with it."""


class CodeReader:
    """Reads each plugin's source once in a run."""

    def __init__(self) -> None:
        self._modules: dict[str, Code] = {}
        self._home = Path.cwd()  # Where workers will look for a file, whichever folder a study is planned in.

    def of(self, declaration: Declaration, hook_module: str | None) -> Code:
        function = getattr(declaration, "factory", None) or getattr(declaration, "function", None)
        home = getattr(function.func if isinstance(function, partial) else function, "__module__", None) or ""
        names = {name.partition(".")[0] for name in (home, hook_module) if name} - {"__main__", "benchbox"}
        parts = [self._module(name) for name in sorted(names)]
        if not hook_module and not home.startswith(("benchbox.files", "benchbox.protocols")):
            parts.append(_live(declaration.name, function))
        helpers = {name: source for part in parts for name, source in part.helpers.items()}
        return Code(digest([part.digest for part in parts], libraries.versions(declaration.requires)), helpers)

    def given(self, code: Code, declaration: Buildable, params: Mapping[str, Any]) -> Code:
        """With the contents of the files that its parameters name. A dataset declares its own."""
        module = getattr(sys.modules.get(getattr(declaration.factory, "__module__", "")), "__file__", None)
        files = [] if isinstance(declaration, Dataset) else data_files.given_in(params, module, self._home)
        return replace(code, digest=digest(code.digest, digest_files(files))) if files else code

    def _module(self, name: str) -> Code:
        if name not in self._modules:
            self._modules[name] = _read_module(name, self._home)
        return self._modules[name]


def pack_helpers(codes: Iterable[Code]) -> bytes:
    """A zip file to put on `sys.path`, or nothing if there are no helpers."""
    import zipfile

    helpers, buffer = {name: source for code in codes for name, source in code.helpers.items()}, io.BytesIO()
    if helpers:
        with zipfile.ZipFile(buffer, "w") as archive:
            for folder in sorted({str(parent) for name in helpers for parent in Path(name).parents} - {"."}):
                archive.mkdir(folder)
            for name, source in sorted(helpers.items()):
                archive.writestr(zipfile.ZipInfo(name), source)
    return buffer.getvalue()


def _read_module(name: str, home: Path) -> Code:
    """A package's whole folder, or a lone module; and the neighbours of either that it may import."""
    module = sys.modules.get(name)
    places = list(getattr(module, "__path__", ())) or [getattr(module, "__file__", None)]
    paths = [Path(place) for place in places if place and Path(place).exists()]
    neighbours: dict[str, bytes] = {}
    for path in paths:
        if path.parent.name not in ("site-packages", "dist-packages"):  # There, versions stand for the neighbours.
            neighbours |= neighbours_of(path.parent, b"\n".join(python_files(path).values()), {path})
    now = digest(digest_files(paths), sorted(neighbours.items()))
    if name.startswith(FILE_PREFIX):  # It has just been run afresh.
        read = data_files.named_in([paths[0].read_bytes(), *neighbours.values()], paths[0], home)
        return Code(digest(now, digest_files(read)), neighbours)
    return Code(digest(now, _FIRST_READ.setdefault((name, *paths), now)))


def _live(name: str, function: object) -> Code:
    """What no plugin module declared is defined by its state: a closure, an estimator, a notebook's cell."""
    import cloudpickle

    try:
        pickled = cloudpickle.dumps(function)
    except Exception as error:
        raise BenchboxError(f"{name} cannot be sent to a worker process. {describe(error)}") from error
    script = getattr(sys.modules["__main__"], "__file__", None)
    folder, seen = (Path(script).absolute().parent, {Path(script).absolute()}) if script else (Path.cwd(), set())
    neighbours = neighbours_of(folder, pickled, seen)
    return Code(digest(pickled, sorted(neighbours.items())), neighbours)
