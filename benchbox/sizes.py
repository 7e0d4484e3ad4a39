"""Amounts of memory and disk, as people write them."""

import re

from benchbox.errors import BenchboxError

_UNITS = "BKMGT"


def parse_size(text: str | int) -> int:
    """Bytes, from `512MB`, `1.5G` or `2GiB`. Units are powers of 1,024."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([KMGT])I?)?B?", str(text).strip().upper())
    if not match:
        raise BenchboxError(f"{text!r} is not a size. Write it like 500MB or 4GB.")
    return int(float(match[1]) * 1024 ** _UNITS.index(match[2] or "B"))


def show_size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{size / 1024**power:,.1f} {_UNITS[power]}B" if power else f"{size:.0f} B"
