"""The articles' headlines, in arrays that can be memory-mapped: finding a row by one, and which rows repeat which."""

import difflib
import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox import BenchboxError
from benchbox.tasks import chunks, folded

_COMPARED = 200
"""How many characters of a headline count towards a suggestion."""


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


class UnknownHeadline(BenchboxError, LookupError):
    """No article has the headline. `closest` holds those most like it."""

    def __init__(self, headline: str, closest: Iterable[str] = ()) -> None:
        super().__init__(headline)
        self.headline, self.closest = headline, list(closest)

    def __str__(self) -> str:
        offers = "".join(f"\n  {title[:_COMPARED]!r}" for title in self.closest)
        remedy = "To search by free text, use --text or recommend_text()."
        return f"The headline {self.headline!r} was not found. {remedy}" + (offers and f" The closest are:{offers}")


@dataclass(frozen=True)
class Catalogue:
    """The articles' headlines and texts, as arrays. Case and spacing never tell two of them apart."""

    titles: Strings
    """An article without a title goes by its text."""
    texts: Any
    """An Arrow column."""
    by_title: Groups
    by_text: Groups

    @classmethod
    def of(cls, arrow: Any) -> "Catalogue":
        import pyarrow.compute as pc

        titles = texts = arrow["text"]
        if "title" in arrow.column_names:
            titled = pc.not_equal(pc.utf8_trim_whitespace(arrow["title"]), "").fill_null(False)
            titles = pc.if_else(titled, arrow["title"], texts)
        return cls(Strings.of(titles), texts, Groups.of(titles), Groups.of(texts))

    def __len__(self) -> int:
        return len(self.titles)

    def title(self, row: int) -> str:
        return self.titles.take([row])[0]

    def find(self, headline: str) -> int:
        """The first row with the headline, spelt just so if there is one."""
        rows = self.by_title.matching(headline) if headline.strip() else []
        if not rows:
            raise UnknownHeadline(headline, self._closest(headline))
        return rows[0] if len(rows) == 1 else next((row for row in rows if self.title(row) == headline), rows[0])

    def copies(self, row: int) -> set[int]:
        """The row itself, and all that have its headline or its text."""
        return {*self.by_title.beside(row), *self.by_text.beside(row)}

    def copies_of_text(self, text: str) -> set[int]:
        matches = {row for groups in (self.by_title, self.by_text) for row in groups.matching(text)}
        return matches.union(*map(self.by_text.beside, matches))

    def _closest(self, headline: str) -> list[str]:
        """Suggest the headlines most like this one.

        difflib is too slow for a whole corpus, so it sees only the titles with the rarest parts of these words.
        """
        import pyarrow.compute as pc

        wanted = folded(headline)[:_COMPARED]
        titles = pc.utf8_lower(pc.utf8_slice_codeunits(self.titles.arrow(), 0, _COMPARED))
        evidence = np.zeros(len(self))
        for part in sorted({part for word in wanted.split()[:12] for part in (word[:4], word[-4:])}):
            present = pc.match_substring(titles, part).to_numpy(zero_copy_only=False)
            evidence += present * math.log((1 + len(self)) / (1 + present.sum()))
        likely = np.argsort(-evidence, kind="stable")[:300].tolist()
        rows = {titles[row].as_py(): row for row in reversed(likely)}
        return [self.title(rows[title]) for title in difflib.get_close_matches(wanted, rows, n=3, cutoff=0.3) if title]
