"""The curve that `benchbox groups` saves: what merging classes gains in accuracy and loses in information."""

from benchbox.errors import BenchboxError
from benchbox.report import charts
from benchbox.report.charts import Chart, Point
from benchbox.report.contents import Contents
from benchbox.results.folder import ResultsFolder
from benchbox.results.leaderboard import Row
from benchbox.spreadsheet import read_rows

CURVE_FORMAT = 1


def group_curve(folder: ResultsFolder, contents: Contents) -> tuple[Row, Chart] | None:
    """With the row that it was measured on. None if there is no curve, or that row no longer has the same score."""
    if not (path := folder.path / "groups" / "curve.csv").exists():
        return None
    try:
        saved = read_rows(path)
        if {each["format"] for each in saved} != {str(CURVE_FORMAT)}:
            raise ValueError("another format")
        row = next((row for row in contents.rows if row["id"] == saved[0]["row"]), {})
        unmerged = max(saved, key=lambda each: int(each["groups"]))
        return (row, _chart(saved, row)) if abs(row.get("accuracy", -1) - float(unmerged["accuracy"])) < 1e-5 else None
    except (BenchboxError, KeyError, ValueError):
        folder.note(f"{path} cannot be read, so the report leaves it out. Run `benchbox groups` again.")
        return None


def _chart(saved: list[dict[str, str]], row: Row) -> Chart:
    found = [each for each in saved if each["grouping"] == "found"]
    others = [each for each in saved if each["grouping"] != "found"]
    points = [_point(each, "accuracy", each["groups"]) for each in found]
    marked = [_point(each, "accuracy", f"{each['grouping']}: {each['groups']} groups") for each in others]
    floor = [_point(each, "majority", "always the largest group") for each in found]
    drawing = charts.trail(points, marked, floor, "information that the labels keep, bits", "accuracy")
    drawing.caption("Numbers along the line count the groups.")
    return Chart("label-groups", "Accuracy against information", f"{row['n_eval']:,} test rows", drawing)


def _point(saved: dict[str, str], score: str, label: str) -> Point:
    return Point(label, float(saved["bits"]), float(saved[score]))
