"""Where Benchbox keeps things."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """The folder with a sub-folder per corpus. It may be read-only."""
    return Path(os.environ.get("BENCHBOX_DATA") or platformdirs.user_data_path("benchbox")).expanduser().absolute()


def cache_folder() -> Path:
    """The folder for what can be computed again."""
    return Path(os.environ.get("BENCHBOX_CACHE") or platformdirs.user_cache_path("benchbox")).expanduser().absolute()
