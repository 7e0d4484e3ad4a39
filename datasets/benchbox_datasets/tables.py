"""Gathers rows into a table, and accounts for those left out."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import benchbox

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pd.DataFrame"
Row: TypeAlias = tuple[str, ...]

CHUNK_ROWS = 2000
PLACES_SHOWN = 20


class Omissions:
    """What was left out of which file, and why. It holds positions, never text."""

    def __init__(self) -> None:
        self._places: dict[tuple[Path, str, str], list[int]] = defaultdict(list)

    def add(self, file: Path, number: int, reason: str, unit: str = "line") -> None:
        self._places[file, unit, reason].append(number)

    def notes(self) -> list[str]:
        return [
            f"{file.name}: left out {len(numbers):,} with {reason} ({_places(unit, numbers)})."
            for (file, unit, reason), numbers in self._places.items()
        ]


def table(corpus: str, columns: tuple[str, ...], rows: Iterable[Row], omissions: Omissions) -> Frame:
    """The rows as Arrow-backed strings. Only one chunk at a time is held as Python objects."""
    import pyarrow as pa

    remaining, batches = iter(rows), []
    while chunk := list(islice(remaining, CHUNK_ROWS)):
        batches.append(pa.record_batch([_strings(column) for column in zip(*chunk, strict=True)], names=columns))
        benchbox.progress(f"read {(len(batches) - 1) * CHUNK_ROWS + len(chunk):,} rows")
    if not batches:
        problem = f"The files of {corpus} hold no usable row: see `benchbox show {corpus}` for their format."
        raise benchbox.BenchboxError(" ".join([problem, *omissions.notes()[:PLACES_SHOWN]]))
    frame = pa.Table.from_batches(batches).to_pandas()
    frame.attrs["notes"] = omissions.notes()
    return frame


def _strings(column: Row) -> Any:
    import pyarrow as pa

    # JSON can spell half a surrogate pair, which UTF-8 cannot hold.
    return pa.array([text.encode(errors="replace") for text in column], pa.large_string())


def _places(unit: str, numbers: list[int]) -> str:
    distinct = list(dict.fromkeys(numbers))
    shown = ", ".join(map(str, distinct[:PLACES_SHOWN]))
    more = f" and {len(distinct) - PLACES_SHOWN:,} more" if len(distinct) > PLACES_SHOWN else ""
    return f"{unit}{'s' * (len(distinct) > 1)} {shown}{more}"
