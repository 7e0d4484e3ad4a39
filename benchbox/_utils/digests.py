"""Digests of values and files, from which cache keys and ids are made."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def digest(*parts: object) -> str:
    """A digest of plain values: those whose `repr` is complete and the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def digest_files(paths: Iterable[str | Path]) -> str:
    """A digest of the files' contents, and of their names within any folder given. Where they lie plays no part."""
    return digest([(name, _digest_file(file)) for path in map(Path, paths) for name, file in _files_in(path)])


def _files_in(path: Path) -> list[tuple[str, Path]]:
    if not path.is_dir():
        return [("".join(path.suffixes), path)]
    files = (file for file in path.rglob("*") if "__pycache__" not in file.parts and file.is_file())
    return sorted((file.relative_to(path).as_posix(), file) for file in files)


def _digest_file(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
