"""Remembers what was worked out from a folder's records, so that a run opens only those that have changed.

It is a cache. If it is missing, damaged or from other code, everything is worked out again.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic_core import from_json

from benchbox._utils import ownership
from benchbox._utils.storage import replacing, to_json
from benchbox.engine.graph import core_digest

T = TypeVar("T")
FORMAT = 1
_HEADING = "Benchbox index"


class Index:
    """Values by key, kept in a file. A key must cover all that its value depends on, bar the core's code."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._heading = f"{_HEADING}, format {FORMAT}, code {core_digest()}"
        self._values: dict[str, Any] = {}
        self._texts: dict[str, str] = {}
        """The JSON of each value that may be saved."""
        self._saved: set[str] = set()
        self._used: set[str] = set()
        with suppress(OSError, ValueError):
            heading, *lines = path.read_text("utf-8").splitlines()
            if heading == self._heading:
                self._texts = dict(line.split("\t") for line in lines)
                self._saved = set(self._texts)

    def find(self, key: str) -> Any:
        """Return the value that was kept under a key, or None."""
        if key not in self._values:
            try:
                self._values[key] = from_json(self._texts[key])  # Twice as quick as the standard library.
            except (KeyError, ValueError):
                return None
        self._used.add(key)
        return self._values[key]

    def keep(self, key: str, value: T, private: bool = False) -> T:
        """Keep a value, and return it as JSON gives it back. A private one is never written to the file."""
        text = to_json(value)
        self._values[key] = json.loads(text)
        self._used.add(key)
        self._saved.discard(key)
        if not private:
            self._texts[key] = text
        return cast(T, self._values[key])

    def remembered(self, key: str, work_out: Callable[[], T]) -> T:
        value = self.find(key)
        return self.keep(key, work_out()) if value is None else cast(T, value)

    def save(self) -> None:
        """Write the values that were used since the last time, and no others."""
        used, self._used = self._used & self._texts.keys(), set()
        if used != self._saved and ownership.is_replaceable(self._path, ownership.starts_with(_HEADING.encode())):
            with replacing(self._path) as stream:
                stream.write(f"{self._heading}\n")
                stream.writelines(f"{key}\t{self._texts[key]}\n" for key in used)
            self._saved = used
