"""Parquet and Arrow files."""

import io
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from benchbox.data.readers.formats import chat
from benchbox.data.readers.formats.json_records import tables_of
from benchbox.data.readers.grids import unique_names
from benchbox.data.readers.options import Options
from benchbox.data.readers.sources import Entry, check_shape, check_unpacked, explaining, open_seekable
from benchbox.data.readers.strings import BATCH_ROWS, from_arrow

# A larger file may unpack to gigabytes anyway, so it is not worth reading twice.
_LARGEST_MEASURED_FILE = 25_000_000
_MEASURED_BYTES_AT_ONCE = 64_000_000


def read_parquet(file: Entry, options: Options) -> Iterator[pa.Table]:
    from pyarrow.parquet import ParquetFile

    with explaining(file.name, pa.ArrowException), open_seekable(file) as stream:
        size = stream.seek(0, io.SEEK_END)
        parquet = ParquetFile(stream)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_unpacked(file.name, sum(group.total_byte_size for group in groups), size)
        if size <= _LARGEST_MEASURED_FILE:
            for unpacked in accumulate(_decoded_text_sizes(stream)):
                check_unpacked(file.name, unpacked, size)
        yield from _tables(parquet.iter_batches(BATCH_ROWS), file.name, size, options)


def read_arrow(file: Entry, options: Options) -> Iterator[pa.Table]:
    with explaining(file.name, pa.ArrowException), open_seekable(file) as stream:
        is_feather = stream.read(6) == b"ARROW1"
        size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        if is_feather:
            feather = pa.ipc.open_file(stream)
            batches = map(feather.get_batch, range(feather.num_record_batches))
        else:
            batches = pa.ipc.open_stream(stream)
        yield from _tables(batches, file.name, size, options)


def _decoded_text_sizes(stream: IO[bytes]) -> Iterator[int]:
    """Measure a Parquet file's texts, part by part. It may store a text once, and repeat it in any number of rows."""
    from pyarrow.parquet import ParquetFile

    plain = ParquetFile(stream)
    metadata = plain.metadata
    encoded = ParquetFile(stream, metadata=metadata, read_dictionary=range(metadata.num_columns))
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        for position in range(group.num_columns):
            column = group.column(position)
            if column.physical_type != "BYTE_ARRAY":
                yield metadata.schema.column(position).length * column.num_values
                continue
            if any(encoding.startswith("DELTA") for encoding in column.encodings):
                # Arrow cannot read these as a dictionary. But no text is longer than all that the column stores.
                reader = plain.reader
                rows = _MEASURED_BYTES_AT_ONCE // max(column.total_uncompressed_size, 1)
            else:
                reader = encoded.reader
                rows = group.num_rows
            for batch in reader.iter_batches(max(rows, 1), [number], column_indices=[position]):
                yield _decoded_bytes(batch.column(0))


def _decoded_bytes(array: pa.Array) -> int:
    """Return the size that an array would have with each dictionary's texts written out."""
    if isinstance(array, pa.DictionaryArray):
        if array.type.value_type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            lengths = pc.binary_length(array.dictionary).take(array.indices)
            return int(pc.sum(lengths, min_count=0).as_py())
    elif isinstance(array, pa.StructArray):
        return sum(map(_decoded_bytes, array.flatten()))
    elif isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return max(int(array.nbytes), _decoded_bytes(array.values))
    return int(array.nbytes)


def _tables(batches: Iterable[pa.RecordBatch], source: str, size: int, options: Options) -> Iterator[pa.Table]:
    unpacked = 0
    for batch in batches:
        batch.validate(full=True)
        unpacked += sum(map(_decoded_bytes, batch.columns))
        check_unpacked(source, unpacked, size)
        if any(map(chat.recognises, batch.slice(0, 1).to_pylist())):
            yield from tables_of(iter(batch.to_pylist()), source, options)
            continue
        table = pa.table(batch).flatten()
        names = unique_names(table.column_names)
        check_shape(source, rows=1, columns=len(names), values=1, remedy="Save only the columns that you need.")
        columns = [from_arrow(column, options.is_text(name)) for name, column in zip(names, table.columns, strict=True)]
        yield pa.table(columns, names, metadata=batch.schema.metadata)
