"""Reads Benchbox's settings from the environment: where it keeps things, and whether it may use the network."""

import os
from pathlib import Path

import platformdirs

_NO_TELEMETRY = {
    "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime reads this when it is imported.
    "HF_HUB_DISABLE_TELEMETRY": "1",  # The Hugging Face client, and its downloader hf-xet.
    "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0",  # TensorFlow turns this on unless it is set.
}


def data_folder() -> Path:
    """The folder with a sub-folder per corpus. It may be read-only."""
    return Path(os.environ.get("BENCHBOX_DATA") or platformdirs.user_data_path("benchbox")).expanduser().absolute()


def cache_folder() -> Path:
    """The folder for what can be computed again."""
    return Path(os.environ.get("BENCHBOX_CACHE") or platformdirs.user_cache_path("benchbox")).expanduser().absolute()


def offline() -> bool:
    """Whether `BENCHBOX_OFFLINE` forbids downloads, of corpora and models alike."""
    return os.environ.get("BENCHBOX_OFFLINE", "") not in ("", "0")


def private_environment() -> dict[str, str]:
    """The variables to set before libraries are imported. A user's own setting for telemetry stands."""
    variables = {name: os.environ.get(name) or value for name, value in _NO_TELEMETRY.items()}
    if offline():
        variables["HF_HUB_OFFLINE"] = "1"
    return variables
