"""CLINC150 in its full form, with the official split. Queries that are out of scope are the class `oos`."""

import json
from collections.abc import Iterator
from pathlib import Path

import benchbox
from benchbox_datasets.downloads import Download
from benchbox_datasets.official_split import COLUMNS, noting_other_sizes
from benchbox_datasets.reading import Frame, Omissions, Row, open_file, table

DOWNLOAD = Download(
    "clinc150",
    "data_full.json",
    "https://raw.githubusercontent.com/clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/data/data_full.json",
    sha256="36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0",
)
KEYS = {"train": ("train", "oos_train"), "validation": ("val", "oos_val"), "test": ("test", "oos_test")}
OFFICIAL_ROWS = {"train": 15_100, "validation": 3_100, "test": 5_500}


def load() -> Frame:
    """CLINC150: 23,700 requests to an assistant, each with one of 150 intents or out of scope."""
    return noting_other_sizes(table("clinc150", COLUMNS, _rows(*files()), Omissions()), OFFICIAL_ROWS)


def files() -> list[Path]:
    return [DOWNLOAD.require()]


def fetch() -> None:
    DOWNLOAD.fetch()


def _rows(file: Path) -> Iterator[Row]:
    with open_file(file) as stream:
        content = stream.read()
    try:
        lists = json.loads(content)
        for split, keys in KEYS.items():
            for key in keys:
                yield from ((str(text), str(intent), split) for text, intent in lists[key])
    except (ValueError, KeyError, TypeError):
        problem = f"{file} is damaged, or is not CLINC150's data_full.json. Delete it and fetch it again."
        raise benchbox.BenchboxError(problem) from None
