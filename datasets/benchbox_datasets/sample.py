"""Invented news items in HuffPost's shape, which ship in the wheel."""

from pathlib import Path
from typing import Literal

from benchbox_datasets.huffpost import COLUMNS, TOPIC_OF, Item, rows
from benchbox_datasets.reading import Frame, Omissions, table

FILE = Path(__file__).with_name("sample.tsv")


def load(
    text: Literal["headline", "both"] = "both", labels: Literal["categories", "groups", "topics"] = "categories"
) -> Frame:
    """Model-written news items that need no download. Scores on them only show that things run."""
    _header, *lines = FILE.read_text(encoding="utf-8").splitlines()
    items = [Item(*line.split("\t")) for line in lines]
    kept = [item for item in items if labels != "topics" or item.category in TOPIC_OF]
    frame = table("sample", COLUMNS, rows(kept, text, labels), Omissions())
    if len(kept) < len(items):
        frame.attrs["notes"].append(f"Left out {len(items) - len(kept):,} items that fit none of the four topics.")
    return frame


def files(**_options: object) -> list[Path]:
    return [FILE]
