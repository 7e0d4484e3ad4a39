"""Plain text, with a text on each line."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from benchbox.data.readers.options import Options
from benchbox.data.readers.sources import TextFile
from benchbox.data.readers.strings import batched, from_values


def recognises(_file: TextFile, _options: Options) -> bool:
    return True


def read(file: TextFile, options: Options) -> Iterator[pa.Table]:
    with file.open() as lines:
        for batch in batched(islice(lines, 1 if options.header else 0, None)):
            yield pa.table({"text": from_values([line.removesuffix("\n") for line in batch])})
