"""Where a corpus's files are, and how they are opened."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import benchbox


def homes(corpus: str) -> list[Path]:
    """The corpus's own folder, then the one that takes downloads when the data folder is read-only."""
    return [benchbox.data_folder() / corpus, benchbox.cache_folder() / "corpora" / corpus]


def find(folders: list[Path], *names: str) -> Path | None:
    """The first of the named files that exists, plain or gzipped."""
    candidates = (folder / f"{name}{suffix}" for folder in folders for name in names for suffix in ("", ".gz"))
    return next((file for file in candidates if file.is_file()), None)


@contextmanager
def reading(file: Path) -> Iterator[BufferedIOBase]:
    """The file's bytes, unpacked if it is gzipped."""
    try:
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise benchbox.BenchboxError(f"Cannot read {file}: {error}. Replace it with a whole, readable copy.") from error
