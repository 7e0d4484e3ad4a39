"""BANKING77, with its official split."""

import csv
from collections.abc import Iterator
from pathlib import Path

import benchbox
from benchbox_datasets.official_split import OfficialSplit, SplitFile
from benchbox_datasets.reading import Frame, Omissions, text_lines

SPLIT = OfficialSplit(
    "banking77",
    "https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/"
    "57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data",
    train=SplitFile("train.csv", "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b", 10_003),
    test=SplitFile("test.csv", "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d", 3_080),
)
files, fetch = SPLIT.files, SPLIT.fetch
HEADER = ["text", "category"]


def load() -> Frame:
    """BANKING77: 13,083 questions to a bank, each with one of 77 intents."""
    return SPLIT.read(_examples)


def _examples(file: Path, omissions: Omissions) -> Iterator[tuple[str, str]]:
    reader = csv.reader((f"{line}\n" for line in text_lines(file)), strict=True)
    try:
        if next(reader, None) != HEADER:
            raise benchbox.BenchboxError(f"{file} must start with `text,category`. Delete it and fetch it again.")
        for fields in reader:
            if len(fields) == 2:
                yield fields[0], fields[1]
            elif fields:
                omissions.add(file, reader.line_num, "other than two fields")
    except csv.Error as error:
        raise benchbox.BenchboxError(f"{file} is damaged: {error}. Delete it and fetch it again.") from error
