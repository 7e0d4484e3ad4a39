"""Reads leaderboards and baselines, and refuses any that could be misjudged."""

from collections import Counter
from pathlib import Path

from benchbox import spreadsheet
from benchbox.errors import BenchboxError, check_format
from benchbox.gate.rows import IDENTITY, Row
from benchbox.recipe import AXES
from benchbox.redacting import without_long_quotations
from benchbox.results import leaderboard
from benchbox.shareable import shareable_message, shareable_selector

BASELINE_FORMAT = 2
RULES = ("tolerance", "floor")
"""The ids of a baseline's lines that hold a rule instead of a result. The amount is in the column of that name."""
_FORMATS = {"format": leaderboard.FORMAT, "baseline_format": BASELINE_FORMAT}
_REQUIRED = (*IDENTITY, "status", "metric", "data_fingerprint")
_WORDS = {"status": ("ok", "failed", "timeout", "skipped"), "latest": ("true", "false", "")}


def read(path: Path) -> tuple[list[Row], list[Row]]:
    """Its results, and its lines of rules."""
    rows = [
        Row(_shareable(_tidied(cells))) for cells in spreadsheet.read_rows(path) if any(map(str.strip, cells.values()))
    ]
    for row in rows:
        _check_format(row, path)
    _check_columns(path)
    results = [row for row in rows if row["id"] not in RULES]
    for row in results:
        _check_result(row, path)
    _check_distinct(results, path)
    return results, [row for row in rows if row["id"] in RULES]


def damaged(path: Path, problem: str) -> BenchboxError:
    return BenchboxError(f"{path}: {problem}. Correct the file, or restore it.")


def _tidied(cells: dict[str, str]) -> dict[str, str]:
    """Spreadsheets write `FALSE`, and pandas writes `199.0` in a column that has gaps."""
    tidy = {name: cell.strip() for name, cell in cells.items()}
    tidy |= {name: tidy[name].casefold() for name in _WORDS if name in tidy}
    counts = ("seed", "n_eval", "n_train", "epochs")
    return tidy | {name: tidy[name].removesuffix(".0") for name in counts if name in tidy}


def _shareable(cells: dict[str, str]) -> dict[str, str]:
    """All that the gate writes is committed or published, so nothing private gets past its reading."""
    selectors = {name: shareable_selector(cells.get(name, "")) for name in ("dataset", *AXES)}
    return cells | selectors | {"error": shareable_message(without_long_quotations(cells.get("error", "")))}


def _check_format(row: Row, path: Path) -> None:
    for column, known in _FORMATS.items():
        check_format(path, row.number(column) or 1, known)


def _check_columns(path: Path) -> None:
    header = spreadsheet.read_header(path)
    if path.stat().st_size and (absent := [column for column in _REQUIRED if column not in header]):
        raise BenchboxError(
            f"{path} is not a baseline or a leaderboard: its first line lacks {', '.join(absent)}. Check the path."
        )


def _check_result(row: Row, path: Path) -> None:
    if not row["id"]:
        raise damaged(path, "a row has no id")
    for column, words in _WORDS.items():
        if row[column] not in words:
            raise damaged(
                path, f"row {row['id']!r} has {column} {row[column]!r}, not {' or '.join(filter(None, words))}"
            )


def _check_distinct(rows: list[Row], path: Path) -> None:
    counts = Counter(row.place for row in rows if row.latest)
    if twice := [row["id"] for row in rows if row.latest and counts[row.place] > 1]:
        raise damaged(path, f"the rows {', '.join(twice[:6])} repeat one another")
