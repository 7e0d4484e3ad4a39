"""The curve that `benchbox groups` saves: what merging classes gains in accuracy and loses in information."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from benchbox import BenchboxError
from benchbox.commands import charts, spreadsheet
from benchbox.tasks import RowChart

CURVE_FORMAT = 1
_REMARK = "Merging the classes that it confuses raises its accuracy, but the labels say less."


def saved_curve(path: Path, rows: Mapping[str, Mapping[str, Any]], note: Callable[[str], None]) -> list[RowChart]:
    """The curve, unless the row that it was measured on no longer has the same score."""
    try:
        saved = spreadsheet.read_rows(path)
        if {each["format"] for each in saved} != {str(CURVE_FORMAT)}:
            raise ValueError("another format")
        row = rows.get(saved[0]["row"], {})
        unmerged = max(saved, key=lambda each: int(each["groups"]))
        if abs(row.get("accuracy", -1) - float(unmerged["accuracy"])) < 1e-5:
            return [RowChart(row["id"], "Label groups", _REMARK, _chart(saved, row))]
    except (BenchboxError, KeyError, ValueError):
        note(f"{path} cannot be read, so the report leaves it out. Run `benchbox groups` again.")
    return []


def _chart(saved: list[dict[str, str]], row: Mapping[str, Any]) -> charts.Chart:
    found = [each for each in saved if each["grouping"] == "found"]
    others = [each for each in saved if each["grouping"] != "found"]
    points = [_point(each, "accuracy", each["groups"]) for each in found]
    marked = [_point(each, "accuracy", f"{each['grouping']}: {each['groups']} groups") for each in others]
    floor = [_point(each, "majority", "always the largest group") for each in found]
    drawing = charts.trail(points, marked, floor, "information that the labels keep, bits", "accuracy")
    drawing.caption("Numbers along the line count the groups.")
    return charts.Chart("label-groups", "Accuracy against information", f"{row['n_eval']:,} test rows", drawing)


def _point(saved: dict[str, str], score: str, label: str) -> charts.Point:
    return charts.Point(label, float(saved["bits"]), float(saved[score]))
