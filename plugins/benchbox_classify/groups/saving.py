"""Writes the files of `benchbox groups`: the mapping, the curve and the map of the classes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.commands import GROUPS_FORMAT, as_svg, charts, ownership, spreadsheet, storage
from benchbox.tasks import Score
from benchbox_classify.groups.curve import CURVE_FORMAT
from benchbox_classify.groups.grouping import GroupingScores, LabelGroups

_CsvRow = dict[str, object]
_OWN_FILES = {
    "groups.csv": ownership.has_columns("label", "group", "format"),
    "curve.csv": ownership.has_columns("grouping", "groups", "information_kept", "row", "format"),
    "classes.svg": ownership.has_marks(b"Principal components of the correlations. Lines join a group"),
}
_MOST_CLASSES = 60


def check_own_groups(folder: Path) -> None:
    """Refuse a folder in which `save` would replace a file of the user's."""
    ownership.check_folders([folder])
    for name, is_ours in _OWN_FILES.items():
        ownership.check_replaceable(folder / name, is_ours, "a file of label groups")


def save(found: LabelGroups, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    _write(folder / "groups.csv", list(_mapping(found)))
    _write(folder / "curve.csv", list(_curve(found)))
    _save_map(found, folder / "classes.svg")


def _mapping(found: LabelGroups) -> Iterator[_CsvRow]:
    for labels in map(found.labels, found.members):
        name = " + ".join(labels if len(labels) <= 3 else [*labels[:2], f"{len(labels) - 2} more"])
        yield from ({"label": label, "group": name, "format": GROUPS_FORMAT} for label in labels)


def _curve(found: LabelGroups) -> Iterator[_CsvRow]:
    yield from (_point(found, "found", scores) for scores in found.curve.values())
    yield _point(found, "chosen", found.chosen_scores)
    if found.rival_scores:
        yield _point(found, "given", found.rival_scores)


def _point(found: LabelGroups, grouping: str, scores: GroupingScores) -> _CsvRow:
    return {
        "grouping": grouping,
        "groups": scores.groups,
        **_with_interval("accuracy", scores.accuracy),
        **_with_interval("bits", scores.bits),
        "information_kept": found.share_kept(scores),
        "majority": scores.majority,
        "row": found.test.id,
        "format": CURVE_FORMAT,
    }


def _with_interval(name: str, score: Score) -> _CsvRow:
    return {name: score.value, f"{name}_low": score.interval[0], f"{name}_high": score.interval[1]}


def _write(path: Path, rows: list[_CsvRow]) -> None:
    with storage.replacing(path) as stream:
        spreadsheet.write_rows(stream, list(rows[0]), rows)


def _save_map(found: LabelGroups, path: Path) -> None:
    largest = set(np.argsort(-found.predictions.support, kind="stable")[:_MOST_CLASSES].tolist())
    groups = [shown for members in found.members if (shown := [each for each in members if each in largest])]
    order, sizes = [member for members in groups for member in members], list(map(len, groups))
    correlation, names = _correlation(found.predictions.confusion()[order]), found.labels(order)
    drawing = charts.correlations(names, correlation.tolist(), sizes)
    drawing.caption("Blue: mistaken alike. Orange: the opposite. Boxes are groups.")
    vectors, lengths, _ = np.linalg.svd(correlation - correlation.mean(axis=0))
    places, shares = vectors[:, :2] * lengths[:2], lengths**2 / (lengths @ lengths or 1)
    points = iter(charts.Point(name, x, y) for name, (x, y) in zip(names, places.tolist(), strict=True))
    titles = f"first component ({shares[0]:.0%})", f"second component ({shares[1]:.0%})"
    drawing.append(charts.clusters([[next(points) for _ in range(size)] for size in sizes], *titles))
    drawing.caption("Principal components of the correlations. Lines join a group.")
    part = f"the {len(order)} largest classes, " if len(order) < len(found.predictions.classes) else ""
    chart = charts.Chart("classes", "What the classes are taken for", f"{part}on validation rows", drawing)
    with storage.replacing(path) as stream:
        stream.write(as_svg(chart, path.stem, chart.setting))


def _correlation(confusion: NDArray[Any]) -> NDArray[Any]:
    """Between classes, in what their rows are taken for. Roots keep the right answers from drowning the errors."""
    profiles = np.sqrt(confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1))
    with np.errstate(invalid="ignore", divide="ignore"):  # A class with no validation rows is like no other.
        return np.asarray(np.nan_to_num(np.corrcoef(profiles)))
