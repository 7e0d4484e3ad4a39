"""Writing that survives a kill, and locks that die with their holder."""

import json
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from benchbox._utils.errors import BenchboxError


@contextmanager
def replacing(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """A stream that takes the place of `path` when it is whole, so that a reader sees the old file or the new."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    text_options: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": "", "errors": "replace"}
    try:
        with draft.open(mode, **text_options) as stream:
            yield stream
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    with replacing(path) as stream:
        stream.write(to_json(value, indent))


def to_json(value: object, indent: int | None = None) -> str:
    """JSON, with NumPy's numbers as plain ones."""
    return json.dumps(value, indent=indent, default=lambda number: number.tolist())


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold a lock on a file. Without `wait`, raise BlockingIOError if another process holds it."""
    if sys.platform == "win32":
        raise BenchboxError("Benchbox needs Linux or macOS to run. On Windows, use WSL.")
    import fcntl

    with path.open("a") as stream:
        fcntl.flock(stream, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield
