"""The sizes past which a file is refused, before it can exhaust memory."""

from benchbox.errors import BenchboxError

MAX_TEXT_BYTES = 50_000_000
MAX_COLUMNS = 5_000
_ALWAYS_UNPACKED_BYTES = 250_000_000
_MAX_COMPRESSION = 100  # Real text reaches about 20.
_ALWAYS_READ_CELLS = 5_000_000
_MAX_CELLS_PER_VALUE = 50


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, _MAX_COMPRESSION * packed):
        raise BenchboxError(
            f"{name} unpacks to more than the limit: {_ALWAYS_UNPACKED_BYTES // 10**6} MB, or {_MAX_COMPRESSION} times "
            "its own size if that is more. If it really holds that much text, give it as an uncompressed CSV file."
        )


def check_shape(name: str, *, rows: int, columns: int, values: int, remedy: str) -> None:
    """Refuse a table that is too wide, or is vast and nearly empty."""
    if columns > MAX_COLUMNS:
        raise BenchboxError(f"{name} has more columns than the limit of {MAX_COLUMNS:,}. {remedy}")
    if rows * columns > max(_ALWAYS_READ_CELLS, _MAX_CELLS_PER_VALUE * values):
        raise BenchboxError(
            f"{name} spreads {values:,} values over {rows * columns:,} cells. The limit is {_ALWAYS_READ_CELLS:,} "
            f"cells, or {_MAX_CELLS_PER_VALUE} for each value if that is more. {remedy}"
        )
