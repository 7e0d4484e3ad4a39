"""Tells installed libraries, for which version numbers stand, from the user's own files."""

import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

OWN_DISTRIBUTION = "benchbox-text"


def is_installed(path: str) -> bool:
    """Whether an absolute path is within Python, an installed library or Benchbox."""
    return "/site-packages/" in path or "/dist-packages/" in path or f"{path}/".startswith(_installed_folders())


@cache
def _installed_folders() -> tuple[str, ...]:
    """Benchbox's own packages are looked up, since an editable install leaves them outside site-packages."""
    from importlib.metadata import distribution

    packages = {point.module.partition(".")[0] for point in distribution(OWN_DISTRIBUTION).entry_points}
    specs = filter(None, map(find_spec, packages))
    own = [Path(spec.origin).parent for spec in specs if spec.origin]
    python = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    return tuple(f"{folder}/" for folder in (*own, *python))
