"""The built-in studies: every TOML file beside this one."""

from pathlib import Path

import benchbox


@benchbox.hookimpl
def benchbox_studies() -> list[benchbox.Study]:
    return [benchbox.Study(path.stem, path) for path in sorted(Path(__file__).parent.glob("*.toml"))]
