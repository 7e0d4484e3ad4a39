"""Pickles plugins' code: for a worker on this run, or to be kept and exported."""

import io
import marshal
from types import CodeType, FunctionType
from typing import Any

import cloudpickle


class _WorkerPickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """cloudpickle drops file names, without which a plugin's traceback shows neither its file nor its lines."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    _WorkerPickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


class PortablePickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """Leave out the path of a function's module. One that uses `__file__` still gets it, with its other globals."""
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            self.globals_ref[id(value.__globals__)].pop("__file__", None)
        return reduced
