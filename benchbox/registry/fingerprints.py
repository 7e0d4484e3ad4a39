"""All the code behind a declaration, so that no edit can leave a stale result."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchbox._utils.digests import digest, digest_files
from benchbox._utils.errors import BenchboxError, Unavailable, describe
from benchbox.registry import libraries
from benchbox.registry.inputs import Inputs, Scope, observing, state_of
from benchbox.registry.loose_files import FILE_PREFIX, neighbours_of, python_files
from benchbox.spec.declarations import Buildable, Dataset, Declaration

if TYPE_CHECKING:
    from benchbox.registry.pickling import State

_LIVE = "<objects>"
"""Stands for a path, for code that has no file."""
# A module stays in memory as it was imported, however its files change after that.
_FIRST_READ: dict[object, str] = {}
_READ_WHILE_LOADING: dict[str, Inputs] = {}


@dataclass(frozen=True)
class Code:
    """The code behind a declaration."""

    digest: str = ""
    """Of the plugin's source, its libraries' versions, and what it read while it was loaded."""
    helpers: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The modules beside an unpackaged plugin that it uses. No installer knows them, so they travel with it."""
    scope: Scope = field(default=Scope(), repr=False)
    module_state: "State" = field(default_factory=dict, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """The rest is for the scheduler, and would put this machine's paths into exports."""
        return {"digest": self.digest, "helpers": self.helpers}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Code()) | state)


@contextmanager
def loading(source: str, location: str) -> Iterator[None]:
    """Observe a plugin's import and its hooks, since what they read may be built into its declarations."""
    with observing(Scope(plugins=frozenset([location]))) as observation:
        yield
    _READ_WHILE_LOADING.setdefault(source, {}).update(observation.lasting)


class CodeReader:
    """Reads each plugin's source once in a run."""

    def __init__(self) -> None:
        self._modules: dict[str, Code] = {}
        self._objects: dict[int, tuple[object, Code]] = {}
        self._loaded: dict[str, str] = {}
        self._home = Path.cwd()  # Where workers will look for a file, whichever folder a study is planned in.

    def of(self, declaration: Declaration, hook_module: str | None, source: str | None) -> Code:
        """Fingerprint a declaration's code.

        `source` is the distribution or file that offered the declaration, or None for a built-in.
        """
        function = getattr(declaration, "factory", None) or getattr(declaration, "function", None)
        home = getattr(function.func if isinstance(function, partial) else function, "__module__", None) or ""
        names = {name.partition(".")[0] for name in (home, hook_module) if name} - {"__main__", "benchbox"}
        parts = [self._module(name) for name in sorted(names)]
        if source and not hook_module:
            parts.append(self._object(declaration.name, function))
        digests = [part.digest for part in parts]
        return Code(
            digest(digests, libraries.versions(declaration.requires), source and self._loading_digest(source)),
            helpers={name: content for part in parts for name, content in part.helpers.items()},
            scope=Scope(frozenset(path for part in parts for path in part.scope.plugins)) if source else Scope(),
            module_state={place: value for part in parts for place, value in part.module_state.items()},
        )

    def given(self, code: Code, declaration: Buildable, params: Mapping[str, Any]) -> Code:
        """Add to the code the files and folders that its parameters name, and those that it declares."""
        if isinstance(declaration, Dataset):  # Its `files` are in the key of the stage that loads it.
            return code
        declared = self._declared(declaration, params)
        named = [path for value in params.values() for path in self._named_by(value)]
        scope = code.scope | Scope(named=frozenset(map(str, named)))
        return replace(code, digest=digest(code.digest, digest_files(declared)), scope=scope)

    def _declared(self, declaration: Buildable, params: Mapping[str, Any]) -> list[Path]:
        if declaration.extra and libraries.lack(declaration):  # Its rows will be skipped.
            return []
        try:
            files = declaration.files(**params) if callable(declaration.files) else declaration.files
        except Unavailable:  # Its factory will say so too, and its rows will be skipped.
            return []
        paths = [self._home / Path(file).expanduser() for file in files or ()]
        if absent := [str(path) for path in paths if not path.exists()]:
            raise BenchboxError(f"The {declaration.kind} {declaration.name} reads {absent[0]!r}, which is not there.")
        return paths

    def _named_by(self, value: Any) -> list[Path]:
        """The paths within a parameter. A separator such as `/` is none, nor is a folder above the project."""
        if isinstance(value, tuple | list | dict):
            items = value.values() if isinstance(value, dict) else value
            return [path for item in items for path in self._named_by(item)]
        if isinstance(value, str) and any(map(str.isalnum, value)):
            with suppress(OSError, ValueError):
                path = self._home / os.path.expanduser(value)  # noqa: PTH111
                if path.exists() and not self._home.is_relative_to(path.resolve()):
                    return [path]
        return []

    def _object(self, name: str, function: object) -> Code:
        if id(function) not in self._objects:  # The object is kept too, so that no other can take its id.
            self._objects[id(function)] = function, _live(name, function)
        return self._objects[id(function)][1]

    def _module(self, name: str) -> Code:
        if name not in self._modules:
            self._modules[name] = _read_module(name)
        return self._modules[name]

    def _loading_digest(self, source: str) -> str:
        """Digest what the plugin read while it was loaded, as it was then and as it is now. Paths play no part."""
        if source not in self._loaded:
            inputs = _READ_WHILE_LOADING.get(source, {})
            self._loaded[source] = digest([(then, state_of(name)) for name, then in inputs.items()])
        return self._loaded[source]


def pack_helpers(codes: Iterable[Code]) -> bytes:
    """Pack the helper modules as a zip file to put on `sys.path`, or as nothing if there are none."""
    import zipfile

    helpers = {name: source for code in codes for name, source in code.helpers.items()}
    buffer = io.BytesIO()
    if helpers:
        with zipfile.ZipFile(buffer, "w") as archive:
            for folder in sorted({str(parent) for name in helpers for parent in Path(name).parents} - {"."}):
                archive.mkdir(folder)
            for name, source in sorted(helpers.items()):
                archive.writestr(zipfile.ZipInfo(name), source)
    return buffer.getvalue()


def _read_module(name: str) -> Code:
    """Fingerprint a package's whole folder, or a lone module; and the neighbours that either may import."""
    module = sys.modules.get(name)
    places = list(getattr(module, "__path__", ())) or [getattr(module, "__file__", None)]
    paths = [Path(place) for place in places if place and Path(place).exists()]
    neighbours: dict[str, bytes] = {}
    hashed = set(paths)
    for path in paths:
        if path.parent.name not in ("site-packages", "dist-packages"):  # There, versions stand for the neighbours.
            beside = neighbours_of(path.parent, b"\n".join(python_files(path).values()), {path})
            neighbours |= beside
            hashed |= {path.parent / neighbour for neighbour in beside}
    scope = Scope(plugins=frozenset(map(str, hashed)))
    now = digest(digest_files(paths), sorted(neighbours.items()))
    if name.startswith(FILE_PREFIX):  # It has just been run afresh.
        return Code(now, neighbours, scope)
    return Code(digest(now, _FIRST_READ.setdefault((name, *paths), now)), scope=scope)


def _live(name: str, function: object) -> Code:
    """Fingerprint by its state what no plugin module declared: a closure, an estimator, a notebook's cell."""
    import cloudpickle

    from benchbox.registry.pickling import state_behind

    try:
        pickled = cloudpickle.dumps(function)
    except Exception as error:
        raise BenchboxError(f"{name} cannot be sent to a worker process. {describe(error)}") from error
    script = getattr(sys.modules["__main__"], "__file__", None)
    folder, seen = (Path(script).absolute().parent, {Path(script).absolute()}) if script else (Path.cwd(), set())
    neighbours = neighbours_of(folder, pickled, seen)
    state = state_behind(pickled)
    fingerprints = [(place, value.fingerprint) for place, value in state.items()]
    scope = Scope(plugins=frozenset([_LIVE, *(str(folder / neighbour) for neighbour in neighbours)]))
    return Code(digest(pickled, sorted(neighbours.items()), fingerprints), neighbours, scope, state)
