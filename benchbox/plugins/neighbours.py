"""The Python files that lie beside a plugin, and that it may import."""

import re
from pathlib import Path


def neighbours_of(folder: Path, source: bytes, seen: set[Path]) -> dict[str, bytes]:
    """The Python files in `folder` that the source names, and those that they name.

    Matching on names rather than on import statements also finds what is imported late or dynamically.
    """
    words = {word.decode() for word in re.findall(rb"[A-Za-z_]\w*", source)} - {"benchbox"}
    found: dict[str, bytes] = {}
    for path in sorted(folder.glob("*")):
        if path.name.removesuffix(".py") in words and path not in seen and (files := python_files(path)):
            seen.add(path)
            found |= files | neighbours_of(folder, b"\n".join(files.values()), seen)
    return found


def python_files(path: Path) -> dict[str, bytes]:
    is_package = path.is_dir() and any(path.glob("*.py"))
    files = sorted(path.rglob("*.py")) if is_package else [path] if path.suffix == ".py" else []
    return {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in files}
