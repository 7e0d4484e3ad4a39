"""Pickles whose arrays are memory-mapped when they are read, and so shared between processes."""

import mmap
import pickle
from pathlib import Path
from typing import Any

_ALIGNMENT = 64


def dump(value: object, folder: Path) -> None:
    import cloudpickle

    buffers: list[pickle.PickleBuffer] = []
    skeleton, spans = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append), []
    with (folder / "arrays").open("wb") as stream:
        for buffer in buffers:
            spans.append((stream.tell(), stream.tell() + stream.write(buffer.raw())))
            stream.write(bytes(_ALIGNMENT - stream.tell() % _ALIGNMENT))
    (folder / "skeleton").write_bytes(pickle.dumps((skeleton, spans)))


def load(folder: Path) -> Any:
    """Copy-on-write rather than read-only, because compiled code often refuses read-only arrays."""
    skeleton, spans = pickle.loads((folder / "skeleton").read_bytes())
    with (folder / "arrays").open("rb") as stream:
        memory = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(skeleton, buffers=[memory[start:end] for start, end in spans])
