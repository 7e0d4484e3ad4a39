"""Writes one fitted object to a folder as data, and reads it back.

The folder has `state.json`, a `.npy` file for each array, and a folder for each fitted object within. The object's
class is not recorded: the plugin that declares the class is. What no plugin declares goes into `state.pickle`.
"""

import dis
import json
import pickle
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

import benchbox
from benchbox._utils.errors import BenchboxError, MissingExtra, PluginError
from benchbox.registry.discovery import Registry
from benchbox.registry.fingerprints import Code
from benchbox.registry.libraries import OWN_DISTRIBUTION, lack, missing
from benchbox.spec.declarations import Buildable, Saving
from benchbox.spec.estimator import SavedFolder
from benchbox.spec.features import is_sparse

_STATE = "state.json"
_PICKLE = "state.pickle"
_PUBLIC_MODULES = ("benchbox.features", "benchbox.tasks")
_JSON_TYPES = {str, int, float, bool, type(None)}


@dataclass(frozen=True)
class SavedObject:
    """Where an object was written, and which plugin reads it. Without a plugin it is pickled."""

    folder: str
    kind: str | None = None
    plugin: str | None = None
    version: int | None = None


@dataclass
class StateWriter:
    """Writes one step of a pipeline, and notes what loading it will need."""

    registry: Registry
    selector: str = ""
    pickles: list[Path] = field(default_factory=list)
    requires: set[str] = field(default_factory=set)
    """The distributions that the plugins declare."""
    modules: set[str] = field(default_factory=set)
    """The modules that the pickles refer to."""
    tolerances: list[float | None] = field(default_factory=list)
    """The `probe_tolerance` of each object that has one."""
    _savers: dict[type, tuple[Buildable, Saving] | None] = field(default_factory=dict)

    def write(self, folder: Path, fitted: Any) -> SavedObject:
        """Write an object to a new folder, as data if a plugin knows how."""
        folder.mkdir()
        if hasattr(fitted, "probe_tolerance"):
            self.tolerances.append(fitted.probe_tolerance)
        if saver := self._saver(type(fitted)):
            declaration, saving = saver
            saveable = resolve_name(saving.stand_in).replacing(fitted) if saving.stand_in else fitted
            if saveable is not None:
                self.write_state(folder, saveable.get_state())
                self.requires |= {*(declaration.requires or () if saving.requires is None else saving.requires)}
                self.requires.add(self.registry.offers[declaration.kind, declaration.name].source)
                return SavedObject(folder.name, declaration.kind, declaration.name, saveable.state_version)
        self._pickle(folder, fitted)
        return SavedObject(folder.name)

    def write_state(self, folder: Path, state: dict[str, Any]) -> None:
        if not isinstance(state, dict):
            raise PluginError(f"`get_state` should return a dict, not {type(state).__name__}.")
        encoded = {name: self._encode(folder, name, value) for name, value in state.items()}
        (folder / _STATE).write_text(json.dumps(encoded, separators=(",", ":")), encoding="ascii")

    def _encode(self, folder: Path, name: str, value: Any) -> Any:
        """Turn a value into JSON, in which every object has one key that says what it stands for."""
        if type(value) in _JSON_TYPES:
            return value
        if isinstance(value, np.number | np.bool_ | np.str_):
            return value.item()
        if type(value) is list:
            is_flat = set(map(type, value)) <= _JSON_TYPES  # A vocabulary may have millions of items.
            return value if is_flat else [self._encode(folder, name, item) for item in value]
        if type(value) in (tuple, set, frozenset):
            items = list(value) if type(value) is tuple else sorted(value, key=repr)
            return {type(value).__name__: self._encode(folder, name, items)}
        if type(value) is dict:
            return {"dict": [self._encode(folder, name, list(part)) for part in (value, value.values())]}
        if type(value) is np.ndarray and value.dtype == object:
            return {"objects": [value.shape, self._encode(folder, name, value.ravel().tolist())]}
        if type(value) is np.ndarray:
            file = _unused_path(folder, name, ".npy")
            np.save(file, value, allow_pickle=False)
            return {"array": file.name}
        if is_sparse(value):
            from scipy.sparse import save_npz

            file = _unused_path(folder, name, ".npz")
            save_npz(file, value, compressed=False)
            return {"sparse": file.name}
        if isinstance(value, SavedFolder):
            inner = _unused_path(folder, name)
            inner.mkdir()
            value.write(inner)
            return {"folder": inner.name}
        return {"object": asdict(self.write(_unused_path(folder, name), value))}

    def _saver(self, built: type) -> tuple[Buildable, Saving] | None:
        """Find the plugin that saves this class. Of several, one that the selector names, or else a built-in."""
        if built not in self._savers:
            named = re.findall(r"[^\[\](),=\s]+", self.selector)
            offers = sorted(
                self.registry.offers.values(),
                key=lambda offer: (offer.declaration.name not in named, offer.source != OWN_DISTRIBUTION),
            )
            buildables = (offer.declaration for offer in offers if isinstance(offer.declaration, Buildable))
            found = ((each, each.saving) for each in buildables if each.saving and _is_named(built, each.saving.built))
            self._savers[built] = next(found, None)
        return self._savers[built]

    def _pickle(self, folder: Path, fitted: Any) -> None:
        from benchbox.registry.pickling import PortablePickler

        written: dict[int, tuple[Any, SavedObject]] = {}  # It keeps each object, so that no other can get the same id.
        reference = self._reference

        class Pickler(PortablePickler):
            def persistent_id(self, value: Any) -> Any:
                return None if type(value) in _JSON_TYPES else reference(folder, value, written)

        with (folder / _PICKLE).open("wb") as stream:
            Pickler(stream, protocol=5).dump(fitted)
        self.pickles.append(folder / _PICKLE)

    def _reference(
        self, folder: Path, value: Any, written: dict[int, tuple[Any, SavedObject]]
    ) -> tuple[Any, ...] | None:
        """Give a pickle a lasting name for anything of Benchbox's, whose modules and classes may be renamed."""
        saver = self._saver(type(value))
        if saver and not saver[1].stand_in:  # Another library's estimator stays whole, for the wrapper that holds it.
            if id(value) not in written:
                written[id(value)] = value, self.write(_unused_path(folder, saver[0].name), value)
            return "object", json.dumps(asdict(written[id(value)][1]))
        if isinstance(value, Code):
            return ("code",)
        if isinstance(value, Buildable) and (offer := self.registry.offers.get((value.kind, value.name))):
            if offer.source == OWN_DISTRIBUTION and offer.module == value.factory.__module__:
                return "declaration", value.kind, value.name
        elif isinstance(value, type | FunctionType):
            if value.__name__ in benchbox.__all__ and getattr(benchbox, value.__name__) is value:
                return "public", value.__name__
            for module in map(import_module, _PUBLIC_MODULES):
                if value.__name__ in module.__all__ and getattr(module, value.__name__) is value:
                    return "public in", module.__name__, value.__name__
            self.modules.add(value.__module__ or "")
        elif isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, CodeType):
            self.modules.update(imports_in(value))
        elif hasattr(type(value), "probe_tolerance"):
            self.tolerances.append(value.probe_tolerance)
        return None


@dataclass
class StateReader:
    """Reads what a `StateWriter` wrote."""

    registry: Registry
    allow_pickle: bool

    def read(self, parent: Path, stored: SavedObject) -> Any:
        folder = parent / stored.folder
        if stored.kind and stored.plugin and stored.version is not None:
            return restore(self.registry, stored.kind, stored.plugin, self.read_state(folder), stored.version)
        if not self.allow_pickle:
            raise BenchboxError(f"{folder} is pickled, though the export says that nothing is")
        return self._unpickle(folder)

    def read_state(self, folder: Path) -> dict[str, Any]:
        return {name: self._decode(folder, value) for name, value in json.loads((folder / _STATE).read_bytes()).items()}

    def _decode(self, folder: Path, value: Any) -> Any:
        match value:
            case list():
                return value if set(map(type, value)) <= _JSON_TYPES else [self._decode(folder, each) for each in value]
            case {"tuple": items}:
                return tuple(self._decode(folder, items))
            case {"set": items}:
                return set(self._decode(folder, items))
            case {"frozenset": items}:
                return frozenset(self._decode(folder, items))
            case {"dict": [keys, values]}:
                return dict(zip(self._decode(folder, keys), self._decode(folder, values), strict=True))
            case {"objects": [shape, items]}:
                return np.fromiter(self._decode(folder, items), object).reshape(shape)
            case {"array": name}:
                return np.load(folder / name, allow_pickle=False)
            case {"sparse": name}:
                from scipy.sparse import load_npz

                return load_npz(folder / name)
            case {"folder": name}:
                return (folder / name).absolute()
            case {"object": stored}:
                return self.read(folder, SavedObject(**stored))
        return value

    def _unpickle(self, folder: Path) -> Any:
        objects: dict[str, Any] = {}
        reader = self

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, reference: tuple[str, ...]) -> Any:
                match reference:
                    case "object", stored:
                        if stored not in objects:
                            objects[stored] = reader.read(folder, SavedObject(**json.loads(stored)))
                        return objects[stored]
                    case "declaration", kind, name:
                        return reader.registry.offers[kind, name].declaration
                    case "public", name:
                        return getattr(benchbox, name)
                    case "public in", module, name:
                        return resolve_name(f"{module}:{name}")
                return Code()

        with (folder / _PICKLE).open("rb") as stream:
            return Unpickler(stream).load()


def restore(registry: Registry, kind: str, plugin: str, state: dict[str, Any], version: int) -> Any:
    """Have a plugin rebuild an object from its state. Its factory is not called, so its parameters play no part."""
    offer = registry.offers.get((kind, plugin))
    saving = offer.declaration.saving if offer and isinstance(offer.declaration, Buildable) else None
    if saving is None:
        raise BenchboxError(" ".join([f"No installed plugin loads the {kind} {plugin!r}", *registry.problems]))
    if offer and offer.declaration.extra and missing(saving.requires or offer.declaration.requires or ()):
        raise MissingExtra(f"The {kind} {plugin} {lack(offer.declaration)}.")
    saveable = resolve_name(saving.stand_in or saving.built)
    if version > saveable.state_version:
        raise BenchboxError(f"The {kind} {plugin!r} was saved by a later version of its plugin, so upgrade that")
    return saveable.from_state(state, version)


def imports_in(code: CodeType) -> Iterator[str]:
    """List the modules that compiled code imports, at any depth."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from imports_in(constant)


def _is_named(built: type, name: str) -> bool:
    """Tell whether `module:Class` is this class, importing nothing: if it is, its module is loaded already."""
    module, _, attribute = name.partition(":")
    return attribute == built.__name__ and getattr(sys.modules.get(module), attribute, None) is built


def _unused_path(folder: Path, name: str, suffix: str = "") -> Path:
    stem = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-") or "value"
    path, number = folder / f"{stem}{suffix}", 1
    while path.exists():
        number += 1
        path = folder / f"{stem}-{number}{suffix}"
    return path
