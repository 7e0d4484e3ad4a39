"""Collected pages on disk. The `guardian` dataset reads them, and knows them by their first two keys."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchbox import BenchboxError, data_folder
from benchbox.commands import check_format, storage

FORMAT = 1
RETENTION_SECONDS = 24 * 60 * 60
_PAGES = "-".join(["[0-9a-f]" * 12, "[0-9]" * 6, "[0-9a-f]" * 12]) + ".json"  # No file of a user's is named so.


@dataclass(frozen=True)
class Page:
    """The articles of one reply."""

    expires: int
    last: bool
    results: list[dict[str, Any]]


class Store:
    """A file for each page, so that an interrupted collection keeps all that it finished."""

    def __init__(self) -> None:
        self.folder = data_folder() / "guardian" / "collected"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other collectors out, since two would exceed the rate between them."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with storage.locked(self.folder / ".lock", wait=False):
                yield
        except BlockingIOError:
            raise BenchboxError(f"Another collector is using {self.folder}. Wait for it to finish.") from None
        except OSError as error:
            raise BenchboxError(f"Cannot write to {self.folder} ({error}). Set BENCHBOX_DATA elsewhere.") from None

    def read(self, name: str) -> Page | None:
        """The page, unless it is absent or damaged."""
        try:
            stored = read_versioned(self.folder / f"{name}.json")
            return Page(int(stored["expires"]), stored["last"], stored["results"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def write(self, name: str, page: Page) -> None:
        write_versioned(self.folder / f"{name}.json", asdict(page))

    def keep_only(self, names: set[str], among: str) -> None:
        """Delete a search's superseded pages: a withdrawn article shifts all those after it."""
        for file in list(self.folder.glob(f"{among}-*.json")):
            if file.stem not in names:
                file.unlink()

    def prune(self, everything: bool = False) -> int:
        """Delete the pages that are past retention or damaged, and count their articles."""
        deleted = 0
        for file in [*self.folder.glob(_PAGES), *self.folder.glob(".*.draft")]:
            page = self.read(file.stem) if file.suffix == ".json" else None
            if everything or page is None or page.expires <= time.time():
                file.unlink()
                deleted += len(page.results) if page else 0
        return deleted


def read_versioned(file: Path) -> dict[str, Any]:
    stored: dict[str, Any] = json.loads(file.read_bytes())
    check_format(file, stored["benchbox_format"], FORMAT)
    return stored


def write_versioned(file: Path, values: dict[str, Any]) -> None:
    storage.write_json(file, {"benchbox_format": FORMAT} | values)
