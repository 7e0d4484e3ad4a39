"""Parquet and Arrow files."""

import io
from collections.abc import Iterable, Iterator

import pyarrow as pa

from benchbox.data.readers.formats import chat
from benchbox.data.readers.formats.json_records import tables_of
from benchbox.data.readers.grids import unique_names
from benchbox.data.readers.options import Options
from benchbox.data.readers.sources import Entry, check_shape, check_unpacked, explaining, open_seekable
from benchbox.data.readers.strings import BATCH_ROWS, from_arrow


def read_parquet(file: Entry, options: Options) -> Iterator[pa.Table]:
    from pyarrow.parquet import ParquetFile

    with explaining(file.name, pa.ArrowException), open_seekable(file) as stream:
        size = stream.seek(0, io.SEEK_END)
        parquet = ParquetFile(stream)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_unpacked(file.name, sum(group.total_byte_size for group in groups), size)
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


def _tables(batches: Iterable[pa.RecordBatch], source: str, size: int, options: Options) -> Iterator[pa.Table]:
    unpacked = 0
    for batch in batches:
        batch.validate(full=True)
        unpacked += batch.nbytes
        check_unpacked(source, unpacked, size)
        if any(map(chat.recognises, batch.slice(0, 1).to_pylist())):
            yield from tables_of(iter(batch.to_pylist()), source, options)
            continue
        table = pa.table(batch).flatten()
        names = unique_names(table.column_names)
        check_shape(source, rows=1, columns=len(names), values=1, remedy="Save only the columns that you need.")
        columns = [from_arrow(column, options.is_text(name)) for name, column in zip(names, table.columns, strict=True)]
        yield pa.table(columns, names, metadata=batch.schema.metadata)
