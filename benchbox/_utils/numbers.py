"""Reads numbers as people write them: `3.5`, `3,5`, `1 234,50 €`, `$1,200`, `12%`."""

import math
import re
from collections.abc import Collection, Iterable

_UNITS = "$€£¥₹₩₽% \t\u00a0\u202f"
_SPACERS = " '’\u00a0\u202f"
# A leading zero marks a code, such as 007.
_SPELLINGS = {
    decimal: re.compile(
        rf"[-+]?(?=[{decimal}]?\d)(0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{other}{_SPACERS}]\d{{2,3}})*[{other}{_SPACERS}]\d{{3}})?"
        rf"([{decimal}]\d*)?([eE][-+]?\d+)?"
    )
    for decimal, other in (".,", ",.")
}
_AS_ASCII = {ord("−"): ord("-")} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # Full-width forms.
_AS_PYTHON = {
    ".": str.maketrans("", "", f",{_SPACERS}"),
    ",": str.maketrans(",", ".", f".{_SPACERS}"),
}
_PLAIN_LINES = re.compile(r"(?:-?(?:0|[1-9]\d{0,99})(?:\.\d+)?(?:e-\d+)?\n)*+")
_LIST = re.compile(r"\d+(?:,\d+)+")
_USUAL_FRACTIONS = {"0", "00", "25", "5", "50", "75"}
_PLACEHOLDER = re.compile(r"[-?.]+|#?n/?a|nan|null|none|\(blank\)|#[A-Z/0]+[!?]", re.IGNORECASE)


def read_numbers(cells: Collection[str]) -> list[float]:
    """Give the value of each of a column's cells, or NaN if it is no number. Together they tell what a comma means."""
    lines = "".join(f"{cell}\n" for cell in cells)
    if _PLAIN_LINES.fullmatch(lines) and lines.count("\n") == len(cells):  # The usual case, and ten times as quick.
        return list(map(float, cells))
    if _are_lists(cells):
        cells = ["" if "," in cell else cell for cell in cells]
    decimal = "," if _have_three_places(cells) else decimal_mark(cells)
    return [math.nan if (number := read_number(cell, decimal)) is None else number for cell in cells]


def is_placeholder(cell: str) -> bool:
    """Whether a cell among numbers stands for a missing one, as `N/A` does."""
    return bool(_PLACEHOLDER.fullmatch(cell.strip()))


def _are_lists(cells: Collection[str]) -> bool:
    """Whether cells such as `3,12` list numbered labels: their items differ, and most are used alone too."""
    lists = [cell.split(",") for cell in cells if _LIST.fullmatch(cell)]
    if any(len(items) > 2 and len(items[-1]) != 3 for items in lists):
        return True
    later = {item for items in lists for item in items[1:]}
    if later <= _USUAL_FRACTIONS or any(items[0] == items[1] or re.match(r"0\d", items[1]) for items in lists):
        return False
    return len(later.intersection(cells)) > len(later) / 2


def _have_three_places(cells: Collection[str]) -> bool:
    """Whether all are like `3,142`. Thousands would have some smaller numbers among them, or be round."""
    numbers = [cell for cell in cells if not is_placeholder(cell)]
    are_alike = all("," in cell and reads_both_ways(cell) for cell in numbers)
    return are_alike and sum(cell.endswith("0") for cell in numbers) < len(numbers) / 2


def decimal_mark(cells: Iterable[str]) -> str:
    """Find a column's decimal mark: the one by which more of its cells are numbers, and a point if they tie."""
    lead = sum((_read(cell, ",") is not None) - (_read(cell, ".") is not None) for cell in cells)
    return "," if lead > 0 else "."


def read_number(cell: str, decimal: str) -> float | None:
    """Read a cell, or return None if it is no number. `decimal` settles one such as `1,234`, which reads both ways."""
    number = _read(cell, decimal)
    return _read(cell, "." if decimal == "," else ",") if number is None else number


def reads_both_ways(cell: str) -> bool:
    return len({_read(cell, "."), _read(cell, ",")} - {None}) == 2


def _read(cell: str, decimal: str) -> float | None:
    bare = cell.strip().translate(_AS_ASCII)
    sign = "-" if bare.startswith("-") else ""
    bare = sign + bare.removeprefix("-").strip(_UNITS)
    if not _SPELLINGS[decimal].fullmatch(bare):
        return None
    number = float(bare.translate(_AS_PYTHON[decimal]))
    return number if math.isfinite(number) else None
