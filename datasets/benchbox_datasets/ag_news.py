"""AG News, with its official split."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

import benchbox
from benchbox_datasets.downloads import Download
from benchbox_datasets.reading import Frame, Omissions, Row, open_file, table

SOURCE = (
    "https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/"
    "555590db4219b1243abb1918effd6a7425a2d75f/data/ag_news_csv"
)
CHECKSUMS = {
    "train": "76a0a2d2f92b286371fe4d4044640910a04a803fdd2538e0f3f29a5c6f6b672e",
    "test": "521465c2428ed7f02f8d6db6ffdd4b5447c1c701962353eb2c40d548c3c85699",
}
DOWNLOADS = {
    split: Download("ag-news", f"{split}.csv", f"{SOURCE}/{split}.csv", CHECKSUMS[split]) for split in CHECKSUMS
}
OFFICIAL_ROWS = {"train": 120_000, "test": 7_600}
LABELS = {"1": "World", "2": "Sports", "3": "Business", "4": "SciTech"}


def load() -> Frame:
    """AG News titles and descriptions in four topics: 120,000 to train on and 7,600 to test."""
    omissions = Omissions()
    rows = (row for split, file in zip(DOWNLOADS, files(), strict=True) for row in _rows(file, split, omissions))
    frame = table("ag-news", ("text", "label", "split", "title"), rows, omissions)
    for split, official in OFFICIAL_ROWS.items():
        if (found := (frame["split"] == split).sum()) != official:
            frame.attrs["notes"].append(f"This copy has {found:,} {split} rows, not the official {official:,}.")
    return frame


def files() -> list[Path]:
    return [download.require() for download in DOWNLOADS.values()]


def fetch() -> None:
    for download in DOWNLOADS.values():
        download.fetch()


def _rows(file: Path, split: str, omissions: Omissions) -> Iterator[Row]:
    for number, fields in _records(file):
        if len(fields) != 3:
            omissions.add(file, number, "other than three fields")
        elif fields[0] not in LABELS:
            omissions.add(file, number, "no class from 1 to 4")
        else:
            label, title, description = fields
            yield f"{title} {description}".strip(), LABELS[label], split, title or description


def _records(file: Path) -> Iterator[tuple[int, list[str]]]:
    with open_file(file) as stream:
        reader = csv.reader(io.StringIO(stream.read().decode("utf-8-sig", errors="replace"), newline=""))
    try:
        yield from ((reader.line_num, fields) for fields in reader if fields)
    except csv.Error as error:
        raise benchbox.BenchboxError(f"{file} is damaged at line {reader.line_num}: {error}. Replace it.") from error
