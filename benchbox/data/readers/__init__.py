"""Users' own files, as people save them. pandas and Arrow are imported only when something is read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from benchbox.data.readers.options import Options
from benchbox.data.readers.parts import dataset_files

if TYPE_CHECKING:
    from numpy import datetime64
    from numpy.typing import NDArray
    from pandas import DataFrame
    from pyarrow import Table
else:
    DataFrame = Any  # Selectors are checked against these annotations at run time.

__all__ = ["dataset_files", "parse_dates", "read_dataset", "stream_tables", "stream_texts"]

DateOrder = Literal["dmy", "mdy", "ymd"]


def read_dataset(
    path: str | Path | DataFrame,
    text: str | tuple[str, ...] | None = None,
    label: str | tuple[str, ...] | None = None,
    test: str | Path | None = None,
    split: str | Literal[False] | None = None,
    date: str | None = None,
    title: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    date_order: DateOrder | None = None,
    quotes: bool | None = None,
    merge_labels: bool | None = None,
    columns: str | Sequence[str] | None = None,
) -> DataFrame:
    """Your own texts: a table, an annotation tool's export, plain text, a folder per class or a DataFrame.

    `text`, `label`, `split`, `date` and `title` name columns, and `test` a second file of test rows.
    `columns` names the numbers and categories that models get beside the text.
    Whatever is left out is worked out from the file, and what was chosen is listed in `attrs["notes"]`.
    """
    from benchbox.data.readers.reading import read_frame

    options = Options(
        text=text,
        label=label,
        test=str(test) if test else None,
        split=split,
        date=date,
        title=title,
        encoding=encoding,
        sheet=sheet,
        separator=separator,
        header=header,
        date_order=date_order,
        quotes=quotes,
        merge_labels=merge_labels,
        columns=columns if isinstance(columns, str | None) else tuple(columns),
    )
    return read_frame(path, options)


def stream_texts(
    path: str | Path,
    text: str | tuple[str, ...] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    quotes: bool | None = None,
    usual: Sequence[str] = (),
    side: Sequence[str] = (),
    keep: Sequence[str] = (),
    note: Callable[[str], object] = lambda _: None,
) -> Iterator[list[list[str]]]:
    """In batches, a file's texts, then each `side` column, then each to `keep`.

    Blank texts stay, so that answers line up.
    Without `text`, the `usual` columns are taken if the file has them. `note` is told what was chosen.
    """
    from benchbox.data.readers.reading import read_texts

    options = Options(
        text=text,
        encoding=encoding,
        sheet=sheet,
        separator=separator,
        header=header,
        quotes=quotes,
        predicting=True,
        columns=tuple(side),
        expected=(*usual, *keep),
    )
    return read_texts(path, options, usual, keep, note)


def stream_tables(path: str | Path, expected: Sequence[str] = (), **layout: Any) -> Iterator["Table"]:
    """Yield a file's rows as Arrow tables of strings, with no column taken for the text or the label.

    The `expected` names help to find its header. `layout` takes options such as `sheet` and `encoding`.
    """
    from benchbox.data.readers.reading import read_tables

    return read_tables(path, Options(**layout, expected=tuple(expected)))


def parse_dates(strings: Iterable[str | None], order: DateOrder | None = None) -> "NDArray[datetime64]":
    """Dates in their usual spellings as UTC times, with NaT for blanks. An unclear day and month is refused."""
    from benchbox.data.readers.dates import to_times

    return to_times(strings, order)
