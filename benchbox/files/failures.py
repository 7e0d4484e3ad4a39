"""A library's failure to read a file, as a message that names the file."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from benchbox.errors import BenchboxError
from benchbox.wording import clipped, printable

_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,  # A zip file's password or unknown compression, and nesting that is too deep.
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    tarfile.TarError,
)


@contextmanager
def explaining(name: str, *also: type[Exception]) -> Iterator[None]:
    failures: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except failures as error:
        cause = clipped(printable(str(getattr(error, "strerror", None) or error)), 80).rstrip(".:")
        raise BenchboxError(
            f"Cannot read {name}: {cause}. Check that it is whole and is what its name says."
        ) from error
