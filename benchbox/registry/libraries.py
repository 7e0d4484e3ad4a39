"""Finds the installed distributions without importing them, and tells their files from the user's."""

import contextlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from benchbox.spec.declarations import Declaration

# Every stage's data passes through these.
CORE = ("benchbox-text", "cloudpickle", "numpy", "pandas", "pyarrow", "scipy")
OWN_DISTRIBUTION = "benchbox-text"


def installed() -> dict[str, str]:
    """Every distribution on the path, with its version."""
    stamps = []
    for folder in sys.path:
        with contextlib.suppress(OSError):
            stamps.append((folder or ".", os.stat(folder or ".").st_mtime_ns))  # noqa: PTH116
    return _scan(tuple(stamps))


def versions(requires: Iterable[str] | None) -> dict[str, str]:
    """The versions behind a declaration's `requires`. Where they cannot be told apart, those of everything."""
    if requires is None:
        return installed()
    present = installed()
    found: dict[str, str] = {}
    for name in (*CORE, *requires):
        matches = _matches(_canonical(name), present)
        if not matches and name not in CORE:
            return present
        found |= matches
    return dict(sorted(found.items()))


def matching(names: Iterable[str]) -> dict[str, str]:
    """The versions of just these distributions, as far as they are installed."""
    present = installed()
    return dict(sorted(pair for name in names for pair in _matches(_canonical(name), present).items()))


def missing(requires: Iterable[str]) -> list[str]:
    """The requirements that name neither an installed distribution nor an importable module."""
    return [name for name in requires if _canonical(name) not in installed() and not _importable(name)]


def lack(declaration: Declaration) -> str | None:
    """Say what must be installed for a plugin, as the end of a sentence, if anything must."""
    absent = missing(declaration.requires or ())
    if absent and declaration.extra:
        return f"needs an extra (pip install '{OWN_DISTRIBUTION}[{declaration.extra}]')"
    return f"needs {', '.join(absent)}" if absent else None


def same(name: str, other: str) -> bool:
    """Compare distributions' names, ignoring case and whether dots, dashes or underscores join them."""
    return _normalised(name) == _normalised(other)


def python() -> str:
    """The part of Python's version that pickles and bytecode depend on."""
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def _matches(name: str, present: dict[str, str]) -> dict[str, str]:
    """The distribution itself, or its builds, such as tensorflow-cpu for tensorflow."""
    if name in present:
        return {name: present[name]}
    return {each: version for each, version in present.items() if each.startswith(f"{name}-")}


def _importable(name: str) -> bool:
    return find_spec(_canonical(name).replace("-", "_")) is not None or find_spec(name.partition(".")[0]) is not None


def _canonical(requirement: str) -> str:
    return _normalised(re.split(r"[^\w.-]", requirement)[0])


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@lru_cache(maxsize=1)
def _scan(stamps: tuple[tuple[str, int], ...]) -> dict[str, str]:
    """Read versions from folder names, which is far quicker than parsing the metadata."""
    found = {}
    for folder, _ in reversed(stamps):
        with contextlib.suppress(OSError):
            for entry in sorted(os.listdir(folder)):  # noqa: PTH208
                if match := re.fullmatch(r"(.+?)-(\d[^-]*).*\.(?:dist|egg)-info", entry):
                    found[_canonical(match[1])] = match[2]
    return dict(sorted(found.items()))


def is_installed(path: str) -> bool:
    """Whether an absolute path is within Python, an installed library or Benchbox."""
    return "/site-packages/" in path or "/dist-packages/" in path or f"{path}/".startswith(_installed_folders())


@cache
def _installed_folders() -> tuple[str, ...]:
    """List the folders of Python and of Benchbox, which an editable install leaves outside site-packages."""
    from importlib.metadata import distribution

    packages = {point.module.partition(".")[0] for point in distribution(OWN_DISTRIBUTION).entry_points}
    specs = filter(None, map(find_spec, packages))
    own = [Path(spec.origin).parent for spec in specs if spec.origin]
    python = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    return tuple(f"{folder}/" for folder in (*own, *python))
