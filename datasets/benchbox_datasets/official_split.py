"""Corpora whose publisher gives a file for each part of the split."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchbox_datasets.downloads import Download
from benchbox_datasets.reading import Frame, Omissions, table

COLUMNS = ("text", "label", "split")


class SplitFile(NamedTuple):
    name: str
    sha256: str
    rows: int


class OfficialSplit:
    """The files of one corpus, by the part of the split that each holds."""

    def __init__(self, corpus: str, source: str, **parts: SplitFile) -> None:
        self.corpus = corpus
        self.rows = {split: part.rows for split, part in parts.items()}
        self.downloads = {
            split: Download(corpus, part.name, f"{source}/{part.name}", part.sha256) for split, part in parts.items()
        }

    def files(self) -> list[Path]:
        return [download.require() for download in self.downloads.values()]

    def fetch(self) -> None:
        for download in self.downloads.values():
            download.fetch()

    def read(self, examples_in: Callable[[Path, Omissions], Iterable[tuple[str, str]]]) -> Frame:
        """Read every file with a function that yields its texts and labels."""
        omissions = Omissions()

        def rows() -> Iterator[tuple[str, str, str]]:
            for split, file in zip(self.downloads, self.files(), strict=True):
                for text, label in examples_in(file, omissions):
                    yield text, label, split

        return noting_other_sizes(table(self.corpus, COLUMNS, rows(), omissions), self.rows)


def noting_other_sizes(frame: Frame, official_rows: dict[str, int]) -> Frame:
    """Add a note to the frame for each part of the split that is not of its official size."""
    for split, official in official_rows.items():
        if (found := (frame["split"] == split).sum()) != official:
            frame.attrs["notes"].append(f"This copy has {found:,} {split} rows, not the official {official:,}.")
    return frame
