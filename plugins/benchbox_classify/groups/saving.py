"""The files that `benchbox groups` leaves."""

from collections.abc import Iterator
from pathlib import Path

from benchbox.commands import GROUPS_FORMAT, ownership, spreadsheet, storage
from benchbox.tasks import Score
from benchbox_classify.groups import class_map
from benchbox_classify.groups.curve import CURVE_FORMAT
from benchbox_classify.groups.finding import Finding
from benchbox_classify.groups.scoring import Worth

Row = dict[str, object]
_OWN_FILES = {
    "groups.csv": ownership.has_columns("label", "group", "format"),
    "curve.csv": ownership.has_columns("grouping", "groups", "information_kept", "row", "format"),
    "classes.svg": ownership.has_marks(b"Principal components of the correlations. Lines join a group"),
}


def check_own_groups(folder: Path) -> None:
    """Refuse a folder in which `save` would replace a file of the user's."""
    ownership.check_folders([folder])
    for name, is_ours in _OWN_FILES.items():
        ownership.check_replaceable(folder / name, is_ours, "a file of label groups")


def save(finding: Finding, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    _write(folder / "groups.csv", list(_mapping(finding)))
    _write(folder / "curve.csv", list(_curve(finding)))
    class_map.save(finding, folder / "classes.svg")


def _mapping(finding: Finding) -> Iterator[Row]:
    for labels in map(finding.labels, finding.members):
        name = " + ".join(labels if len(labels) <= 3 else [*labels[:2], f"{len(labels) - 2} more"])
        yield from ({"label": label, "group": name, "format": GROUPS_FORMAT} for label in labels)


def _curve(finding: Finding) -> Iterator[Row]:
    yield from (_point(finding, "found", worth) for worth in finding.curve.values())
    yield _point(finding, "chosen", finding.chosen_worth)
    if finding.rival_worth:
        yield _point(finding, "given", finding.rival_worth)


def _point(finding: Finding, grouping: str, worth: Worth) -> Row:
    return {
        "grouping": grouping,
        "groups": worth.groups,
        **_with_interval("accuracy", worth.accuracy),
        **_with_interval("bits", worth.bits),
        "information_kept": finding.share_kept(worth),
        "majority": worth.majority,
        "row": finding.test.id,
        "format": CURVE_FORMAT,
    }


def _with_interval(name: str, score: Score) -> Row:
    return {name: score.value, f"{name}_low": score.interval[0], f"{name}_high": score.interval[1]}


def _write(path: Path, rows: list[Row]) -> None:
    with storage.replacing(path) as stream:
        spreadsheet.write_rows(stream, list(rows[0]), rows)
