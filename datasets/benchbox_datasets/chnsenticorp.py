"""ChnSentiCorp, with the split that papers on Chinese BERT use."""

from collections.abc import Iterator
from pathlib import Path

from benchbox_datasets.official_split import OfficialSplit, SplitFile
from benchbox_datasets.reading import Frame, Omissions, text_lines

SPLIT = OfficialSplit(
    "chnsenticorp",
    "https://raw.githubusercontent.com/pengming617/bert_classification/c155e73ee9272aa61589116aebd762204c3e4c83/data",
    train=SplitFile("train.tsv", "0b2653c23e5c79f539472e90cb10522f0ada4b80d3da95572d8b48fda47d5b33", 9_600),
    validation=SplitFile("dev.tsv", "d129e443eac08ce7643013dad496a8edf282be39cac1a4f2ad080818b296b331", 1_200),
    test=SplitFile("test.tsv", "34f9d71eba6096cd8689e18913d28cf9a5f3c18a6c2804cd13304a321738c4bc", 1_200),
)
files, fetch = SPLIT.files, SPLIT.fetch
LABELS = {"0": "negative", "1": "positive"}


def load() -> Frame:
    """ChnSentiCorp: 12,000 reviews in Chinese, negative or positive."""
    return SPLIT.read(_examples)


def _examples(file: Path, omissions: Omissions) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(text_lines(file), 1):
        label, _, text = line.partition("\t")
        if label in LABELS:
            yield text, LABELS[label]
        elif line.strip() and (number, label) != (1, "label"):
            omissions.add(file, number, "a label other than 0 or 1")
