"""The `groups=FILE` option, which any dataset takes: a CSV file that puts each label in a group."""

from pathlib import Path
from typing import Any

from benchbox import spreadsheet
from benchbox.errors import BenchboxError, check_format
from benchbox.stages.table import folded

FORMAT = 1


def regrouped(labels: Any, path: Path) -> Any:
    """A pandas column of labels, as their groups."""
    groups = _read(path)
    found = {label: groups.get(folded(label)) for label in labels.dropna().unique()}
    if homeless := sorted(label for label, group in found.items() if not group):
        raise BenchboxError(f"{path.name} gives no group for {len(homeless):,} labels, such as {homeless[0]!r}.")
    return labels.map(found)


def _read(path: Path) -> dict[str, str]:
    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line in spreadsheet.read_rows(path):
        row = {folded(name): value.strip() for name, value in line.items()}
        if not {"label", "group"} <= row.keys():
            raise BenchboxError(f"{path.name} needs the columns `label` and `group`.")
        check_format(path.name, spreadsheet.number(row.get("format") or "1") or 0, FORMAT)
        group = spellings.setdefault(folded(row["group"]), row["group"])
        if groups.setdefault(folded(row["label"]), group) != group:
            raise BenchboxError(f"{path.name} puts the label {row['label']!r} in two groups.")
    return groups
