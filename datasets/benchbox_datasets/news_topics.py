"""The private files of the headline-sequences study."""

import os
import re
from pathlib import Path

import benchbox
from benchbox_datasets.downloads import find_file
from benchbox_datasets.reading import Frame

FILES = {"TRAIN_CSV": "Training_data_3.csv", "TEST_CSV": "Test_data.csv"}
LABELS = {
    "business": "Business",
    "science and technology": "SciTech",
    "science technology": "SciTech",
    "sci tech": "SciTech",
    "scitech": "SciTech",
    "sports": "Sports",
    "world news": "World",
    "world": "World",
}


def load() -> Frame:
    """Your copy of the private headlines behind headline-sequences: four topics, each text wrapped in HTML."""
    train, test = files()
    frame = benchbox.read_dataset(train, text="News Headline", label="News Topic", test=test)
    frame["label"] = frame["label"].map({topic: _label(topic) for topic in frame["label"].unique()})
    return frame


def files() -> list[Path]:
    return [_file(variable, name) for variable, name in FILES.items()]


def _file(variable: str, name: str) -> Path:
    if given := os.environ.get(variable):
        if not (path := Path(given).expanduser().absolute()).is_file():
            raise benchbox.Unavailable(f"{variable} names {path}, which is not a file. Point it at your {name}.")
        return path
    home = benchbox.data_folder() / "news-topics"
    if found := find_file([home, home.parent], name):
        return found
    raise benchbox.Unavailable(f"news-topics is not public. If you have {name}, put it in {home} or set {variable}.")


def _label(topic: str) -> str:
    if label := LABELS.get(" ".join(re.findall(r"[^\W_]+", topic.casefold()))):
        return label
    raise benchbox.BenchboxError(
        f"The topic {topic[:40]!r} is not Business, Science and Technology, Sports or World News. "
        "For other topics, give the file's path as the dataset."
    )
