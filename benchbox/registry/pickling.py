"""Pickles plugins' code, with what a notebook has changed in its own modules, for workers and exports."""

import hashlib
import io
import marshal
import operator
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from benchbox.registry.libraries import is_installed

Place = tuple[str, ...]
"""A module's name, perhaps one of its classes, and an attribute."""


class _WorkerPickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """cloudpickle drops file names, without which a plugin's traceback shows neither its file nor its lines."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    """Pickle a value for a worker, with its code's file names."""
    buffer = io.BytesIO()
    _WorkerPickler(buffer).dump(value)
    return buffer.getvalue()


class PortablePickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """Leave out the path of a function's module. One that uses `__file__` still gets it, with its other globals."""
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            self.globals_ref[id(value.__globals__)].pop("__file__", None)
        return reduced


@dataclass(frozen=True)
class Value:
    fingerprint: str
    pickled: bytes


State = dict[Place, Value]

_as_imported: dict[Place, str | None] = {}
_changes: State = {}


def state_behind(pickled: bytes) -> State:
    """The attributes of the user's own modules that a pickle names, and of those that their source names."""
    candidates = _own_modules()
    state = {}
    text = pickled
    while named := [name for name in candidates if _mentions(text, name.partition(".")[0])]:
        modules = {name: candidates.pop(name) for name in named}
        text = b"\n".join(Path(module.__file__ or "").read_bytes() for module in modules.values())
        for name, module in modules.items():
            for place, value in _attributes((name,), module):
                with suppress(Exception):  # A lock or a connection is made again when a worker imports the module.
                    state[place] = Value(_fingerprint(value), cloudpickle.dumps(value))
    return dict(sorted(state.items()))


def _own_modules() -> dict[str, ModuleType]:
    found = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.endswith(".py") and not is_installed(file) and Path(file).is_file():
            found[name] = module
    return {name: module for name, module in found.items() if name != "__main__" and module.__name__ == name}


def _mentions(text: bytes, name: str) -> bool:
    return re.search(rb"(?<![A-Za-z_])" + re.escape(name.encode()) + rb"(?!\w)", text) is not None


def _attributes(place: Place, owner: Any) -> Iterator[tuple[Place, Any]]:
    for name, value in list(vars(owner).items()):
        is_descriptor = hasattr(type(value), "__get__") and not isinstance(value, FunctionType)
        if name.startswith("__") or is_descriptor or isinstance(value, ModuleType):
            continue
        yield (*place, name), value
        if isinstance(value, type) and (value.__module__,) == place:
            yield from _attributes((*place, name), value)


class _SteadyPickler(cloudpickle.Pickler):
    """Gives equal values equal bytes in every process, whatever their hash seeds and whichever strings they share."""

    def persistent_id(self, value: object) -> object:
        if type(value) is str:
            return value.encode(errors="surrogatepass")
        if type(value) is set or type(value) is frozenset:
            return sorted(repr(each) if type(each) is str else _fingerprint(each) for each in value)
        return None


def _fingerprint(value: object) -> str:
    buffer = io.BytesIO()
    _SteadyPickler(buffer).dump(value)
    return hashlib.sha256(buffer.getbuffer()).hexdigest()


def restore(state: State) -> None:
    """In a worker, set each attribute that differs from what importing its module gives."""
    _changes.clear()
    owners = {place: _owner(place) for place in state}
    for place, owner in owners.items():
        if owner is not None and place not in _as_imported:
            _as_imported[place] = None
            with suppress(Exception):  # It may be new, or one that cannot be pickled.
                _as_imported[place] = _fingerprint(vars(owner)[place[-1]])
    for place, value in state.items():
        if owners[place] is not None and value.fingerprint != _as_imported[place]:
            setattr(owners[place], place[-1], pickle.loads(value.pickled))
            _changes[place] = value


def _owner(place: Place) -> Any:
    """The module or class that has the attribute, or None if this process has no such thing."""
    with suppress(ImportError, AttributeError):
        return reduce(getattr, place[1:-1], import_module(place[0]))
    return None


# Source rather than a function, since an export must not name ours.
# A module that cannot be imported is used by nothing.
_SET_AGAIN = """
import functools, importlib, pickle
try:
    owner = functools.reduce(getattr, place[1:-1], importlib.import_module(place[0]))
except ModuleNotFoundError:
    pass
else:
    setattr(owner, place[-1], pickle.loads(pickled))
"""


def with_changes(fitted: object) -> object:
    """What to pickle in place of `fitted`, so that loading it first makes the changes that it was fitted with."""
    if not _changes:
        return fitted
    steps = [_Call(exec, (_SET_AGAIN, {"place": place, "pickled": value.pickled})) for place, value in _changes.items()]
    return _Call(operator.getitem, ([*steps, fitted], -1))


@dataclass(frozen=True)
class _Call:
    """Unpickles as the result of a call."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments
