"""The `groups=FILE` option, which any dataset takes: a CSV file that puts each label in a group."""

from pathlib import Path
from typing import Any

from benchbox import spreadsheet
from benchbox.errors import BenchboxError

FORMAT = 1


def regrouped(labels: Any, path: Path) -> Any:
    """A pandas column of labels, as their groups."""
    groups = _read(path)
    found = {label: groups.get(_folded(label)) for label in labels.dropna().unique()}
    if homeless := sorted(label for label, group in found.items() if not group):
        raise BenchboxError(f"{path.name} gives no group for {len(homeless):,} labels, such as {homeless[0]!r}.")
    return labels.map(found)


def _read(path: Path) -> dict[str, str]:
    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line in spreadsheet.read_rows(path):
        row = {_folded(name): value.strip() for name, value in line.items()}
        if not {"label", "group"} <= row.keys():
            raise BenchboxError(f"{path.name} needs the columns `label` and `group`.")
        if row.get("format", "") not in ("", str(FORMAT)):
            raise BenchboxError(f"{path.name} has format {row['format']}, from a later Benchbox. Upgrade to read it.")
        group = spellings.setdefault(_folded(row["group"]), row["group"])
        if groups.setdefault(_folded(row["label"]), group) != group:
            raise BenchboxError(f"{path.name} puts the label {row['label']!r} in two groups.")
    return groups


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
