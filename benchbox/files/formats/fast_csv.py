"""Arrow's CSV parser, for the files on which it agrees with the `csv` module."""

import codecs
import mmap
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchbox.files.grids import Row
from benchbox.files.limits import MAX_COLUMNS
from benchbox.files.opening import TextFile, is_on_disk, open_bytes
from benchbox.files.strings import STRING

_QUOTE = ord('"')
_STEP_BYTES = 1 << 18  # Small enough for the comparison's result to stay in the processor's cache.


def parse_at_once(file: TextFile, separator: str, width: int) -> tuple[pa.Table, Iterator[Row]] | None:
    """Every row, the header's included, and then those with a line break and a separator in one cell.

    It is None if the file has uneven rows, stray quotes or another encoding than UTF-8.
    """
    if codecs.lookup(file.encoding).name not in ("utf-8", "utf-8-sig") or width > MAX_COLUMNS:
        return None
    content = _content(file)
    start = len(codecs.BOM_UTF8) if content[:3].to_pybytes() == codecs.BOM_UTF8 else 0
    if not _are_quotes_paired(np.frombuffer(content, np.uint8, offset=start), separator):
        return None
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, STRING)),
        )
    except pa.ArrowInvalid:
        return None
    batches = [_with_line_feeds(batch, separator) for batch in table.to_batches()]
    rows = (list(row.values()) for _, broken in batches for row in broken.to_pylist())
    return pa.Table.from_batches([batch for batch, _ in batches]), rows


def _content(file: TextFile) -> pa.Buffer:
    with open_bytes(file.file) as stream:
        if is_on_disk(file.file):
            return pa.py_buffer(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
        return pa.py_buffer(stream.read())


def _with_line_feeds(batch: pa.RecordBatch, separator: str) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """The batch with every line break as a line feed, and its rows with a line break and a separator in one cell."""
    suspects: set[int] = set()
    for index, column in enumerate(batch.columns):
        _, offsets, data = column.buffers()
        characters = np.frombuffer(data or b"", np.uint8)
        if characters.min(initial=255) > ord("\r"):
            continue
        breaks = np.flatnonzero(characters <= ord("\r"))
        rows = np.unique(np.searchsorted(np.frombuffer(offsets, np.int64, len(column) + 1), breaks, "right") - 1)
        rows = rows[rows < len(column)]
        suspects.update(rows[pc.match_substring(column.take(rows), separator).to_numpy(zero_copy_only=False)].tolist())
        if ord("\r") in characters[breaks]:
            batch = batch.set_column(index, str(index), pc.replace_substring_regex(column, "\r\n?", "\n"))
    return batch, batch.take(pa.array(sorted(suspects), pa.int64()))


def _are_quotes_paired(content: np.ndarray, separator: str) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled. Arrow forgives any other, and swallows rows."""
    starts = range(0, len(content), _STEP_BYTES)
    quotes = np.concatenate(
        [start + np.flatnonzero(content[start : start + _STEP_BYTES] == _QUOTE) for start in starts]
    )
    is_boundary = np.zeros(256, bool)
    is_boundary[list(f'{separator}\r\n"'.encode())] = True
    before_opening = content.take(quotes[::2] - 1, mode="clip")  # At either end of the file, this is the quote itself.
    after_closing = content.take(quotes[1::2] + 1, mode="clip")
    return len(quotes) % 2 == 0 and bool(is_boundary[before_opening].all() and is_boundary[after_closing].all())
