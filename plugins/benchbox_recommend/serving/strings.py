"""Many strings, held in arrays that can be memory-mapped and read in a microsecond."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.tasks import chunks, folded


@dataclass(frozen=True)
class Strings:
    """The buffers of an Arrow string array, read directly: Arrow's own scalars take twice as long."""

    offsets: NDArray[np.int64]
    utf8: NDArray[np.uint8]

    @classmethod
    def of(cls, column: Any) -> "Strings":
        array = column.combine_chunks()
        _, offsets, utf8 = array.buffers()
        return cls(np.frombuffer(offsets, np.int64)[array.offset :][: len(array) + 1], np.frombuffer(utf8, np.uint8))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: list[int]) -> list[str]:
        offsets, utf8 = self.offsets.data, self.utf8.data
        return [str(utf8[offsets[row] : offsets[row + 1]], "utf-8") for row in rows]

    def arrow(self) -> Any:
        import pyarrow as pa

        return pa.LargeStringArray.from_buffers(len(self), pa.py_buffer(self.offsets), pa.py_buffer(self.utf8))


@dataclass(frozen=True)
class Groups:
    """Rows grouped by a hash of their strings."""

    keys: NDArray[np.int64]
    """Each group's hash, in order."""
    starts: NDArray[np.int64]
    members: NDArray[np.int64]
    shared_group: NDArray[np.int32]
    """Each row's group, or -1 if it is alone there."""

    @classmethod
    def of(cls, column: Any) -> "Groups":
        hashes = np.fromiter((_hash(string) for chunk in chunks(column) for string in chunk), np.int64)
        keys, group_of_row, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        shared_group = np.where(sizes[group_of_row] > 1, group_of_row, -1).astype(np.int32)
        return cls(keys, np.append(0, sizes.cumsum()), group_of_row.argsort(kind="stable"), shared_group)

    def matching(self, string: str) -> list[int]:
        key = _hash(string)
        group = int(self.keys.searchsorted(key))
        return self._members(group) if group < len(self.keys) and self.keys.item(group) == key else []

    def beside(self, row: int) -> list[int]:
        group = self.shared_group.item(row)
        return [row] if group < 0 else self._members(group)

    def _members(self, group: int) -> list[int]:
        rows: list[int] = self.members[self.starts.item(group) : self.starts.item(group + 1)].tolist()
        return rows


def _hash(string: str) -> int:
    return int.from_bytes(hashlib.blake2b(folded(string).encode(errors="replace"), digest_size=8).digest(), signed=True)
