"""Reads a column's cells as numbers, in the spellings of any country."""

import math
import re
from collections.abc import Collection, Iterable

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d+)*\.?|[.,]\d+)(?:e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}
_SPACE_IN_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_UNIT = re.compile(r"\s*([$€£¥%])\s*")
_USUAL_FRACTIONS = {"0", "00", "25", "5", "50", "75"}
_PLACEHOLDER = re.compile(r"[-?.]+|#?n/?a|nan|null|none|\(blank\)|#[A-Z/0]+[!?]", re.IGNORECASE)


def is_placeholder(cell: str) -> bool:
    """Whether a cell among numbers stands for a missing one, as `N/A` does."""
    return bool(_PLACEHOLDER.fullmatch(cell.strip()))


def read_numbers(cells: Collection[str]) -> list[float]:
    """Give each cell's value, or NaN if it is no number. The cells together decide what a comma means."""
    plain = [_SPACE_IN_THOUSANDS.sub("", cell.replace("−", "-").strip()) for cell in _without_unit(cells)]
    numbers = [cell for cell in plain if _NUMBER.fullmatch(cell)]
    if _are_lists(numbers):
        return [math.nan if "," in cell else _value(cell, thousands=",") for cell in plain]
    thousands = _thousands_mark(numbers)
    return [_value(cell, thousands) for cell in plain]


def _without_unit(cells: Collection[str]) -> Iterable[str]:
    """Drop a currency or percent sign, if it is the only one that the column uses."""
    units = set(_UNIT.findall("\n".join(cells)))
    return (_UNIT.sub("", cell) for cell in cells) if len(units) == 1 else cells


def _thousands_mark(numbers: list[str]) -> str | None:
    """Find the mark between thousands. Any other mark is the decimal one."""
    for number in numbers:
        marks = re.findall("[.,]", number)
        if len(marks) > 1 and _GROUPED[marks[0]].match(number):
            return str(marks[0])
    with_comma = [number for number in numbers if "," in number]
    # Beside 950, 1,200 is whole: unpadded decimals would not all have three places.
    return "," if len(with_comma) < len(numbers) and all(map(_GROUPED[","].fullmatch, with_comma)) else None


def _are_lists(numbers: list[str]) -> bool:
    """Whether cells such as `3,12` list numbered labels."""
    if any(sign in number for number in numbers for sign in ".-"):
        return False
    lists = [number.split(",") for number in numbers if "," in number]
    if any(len(items) > 2 and len(items[-1]) != 3 for items in lists):
        return True
    later = {item for items in lists for item in items[1:]}
    if later <= _USUAL_FRACTIONS or any(items[0] == items[1] or re.match(r"0\d", items[1]) for items in lists):
        return False
    return len(later.intersection(numbers)) > len(later) / 2


def _value(cell: str, thousands: str | None) -> float:
    if not _NUMBER.fullmatch(cell):
        return math.nan
    if thousands and thousands in cell:
        if not _GROUPED[thousands].fullmatch(cell.partition("," if thousands == "." else ".")[0]):
            return math.nan
        cell = cell.replace(thousands, "")
    try:
        value = float(cell.replace(",", "."))
    except ValueError:  # It has two decimal marks.
        return math.nan
    return value if math.isfinite(value) else math.nan
