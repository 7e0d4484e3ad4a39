"""Reads numbers as people write them: `3.5`, `3,5`, `1 234,50 €`, `$1,200`, `12%`."""

import math
import re
from collections.abc import Iterable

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
_AS_PYTHON = {
    ".": str.maketrans("", "", f",{_SPACERS}"),
    ",": str.maketrans(",", ".", f".{_SPACERS}"),
}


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
    bare = cell.strip().replace("−", "-")
    sign = "-" if bare.startswith("-") else ""
    bare = sign + bare.removeprefix("-").strip(_UNITS)
    if not _SPELLINGS[decimal].fullmatch(bare):
        return None
    number = float(bare.translate(_AS_PYTHON[decimal]))
    return number if math.isfinite(number) else None
