"""Dates as people write them."""

from __future__ import annotations

import datetime as dt
import re
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from benchbox._utils.errors import BenchboxError

if TYPE_CHECKING:  # Reading texts to predict needs no pandas.
    import pandas as pd

_NUMERIC = re.compile(r"(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d{2})(?!\d)")
_NUMBER = re.compile(r"(\d{5}|\d{9,10}|\d{12,13})(\.\d+)?")
_ISO = re.compile(r"\d{4}-\d\d")
# dateutil reads `GMT+2` as POSIX does, two hours behind. Everyone who writes a date means two hours ahead.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC?) ?([+-]\d[\d:]*)( ?\(.*\))?", re.IGNORECASE)
_REMEDY = "Set date_order=dmy, date_order=mdy or date_order=ymd, or write dates as 2024-01-31."


def to_times(strings: Iterable[str | None], order: str | None) -> NDArray[np.datetime64]:
    """Parse dates as UTC times, with NaT for blanks."""
    import pandas as pd

    codes, distinct = pd.factorize(pd.Series(strings, dtype="str").str.strip().replace("", None))
    times = pd.to_datetime(
        distinct.where(distinct.str.match(_ISO.pattern)), format="ISO8601", utc=True, errors="coerce"
    )
    parsed = np.append(times.tz_localize(None).to_numpy("datetime64[us]"), np.datetime64("NaT", "us"))
    others = distinct[times.isna()].tolist()
    order = order or _evident_order(others)
    with warnings.catch_warnings(action="ignore", category=parser.UnknownTimezoneWarning):
        parsed[np.flatnonzero(times.isna())] = [_parse(value, order) for value in others]
    return np.asarray(parsed[codes])  # A blank has the code -1, which picks the NaT at the end.


def in_iso(strings: pd.Series, order: str) -> pd.Series:
    """Rewrite dates with the year first."""
    import pandas as pd

    return pd.Series(to_times(strings, order)).astype("str")


def _evident_order(values: list[str]) -> str:
    """The order of day and month that the column proves, by a number above 12."""
    pairs = {value: (int(found[1]), int(found[2])) for value in values if (found := _NUMERIC.search(_day_part(value)))}
    day_first = next((value for value, (first, _) in pairs.items() if first > 12), None)
    month_first = next((value for value, (_, second) in pairs.items() if second > 12), None)
    if day_first and month_first:
        raise BenchboxError(f"The dates {day_first[:40]!r} and {month_first[:40]!r} are in different orders. {_REMEDY}")
    unclear = next((value for value, (first, second) in pairs.items() if first != second), None)
    if unclear and not (day_first or month_first):
        raise BenchboxError(f"Cannot tell the day from the month in the date {unclear[:40]!r}. {_REMEDY}")
    return "dmy" if day_first else "mdy"


def _day_part(value: str) -> str:
    """A date in figures, without its weekday or time. It is empty if the year comes first or the month is a word."""
    rest = re.sub(r"\d{1,2}:\d\d\S*", "", value)
    start = re.search(r"\d", rest)
    found = start and _NUMERIC.match(rest, start.start())
    return found[0] if found else ""


def _parse(value: str, order: str) -> dt.datetime:
    try:
        time = _from_number(float(value)) if _NUMBER.fullmatch(value) else _from_words(value, order)
        return time.astimezone(dt.UTC).replace(tzinfo=None) if time.tzinfo else time
    except (ValueError, ArithmeticError):
        raise BenchboxError(f"Cannot read {value[:40]!r} as a date. {_REMEDY}") from None


def _from_number(number: float) -> dt.datetime:
    """A spreadsheet's count of days, or Unix time in seconds or milliseconds."""
    if number < 1e5:
        return dt.datetime(1899, 12, 30) + dt.timedelta(days=number)
    return dt.datetime.fromtimestamp(number if number < 1e10 else number / 1000, dt.UTC)


def _from_words(value: str, order: str) -> dt.datetime:
    value = _NAMED_OFFSET.sub(r"\1", value.replace("−", "-"))
    if figures := _NUMERIC.match(_day_part(value)):
        parts = dict(zip(order, figures.groups(), strict=True))
        day = dt.datetime.strptime("{y} {m} {d}".format(**parts), "%Y %m %d" if len(parts["y"]) > 2 else "%y %m %d")
        value = value.replace(figures[0], day.date().isoformat())
    time: dt.datetime = parser.parse(re.sub("[年月]", "-", value).replace("日", " "), default=dt.datetime(1, 1, 1))
    if time.year == 1:
        raise ValueError("no year")
    return time
