"""Lets an export recognise the texts that it trained on, without holding them: it keeps a short hash of each."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.folds import Rows
from benchbox._utils.spreadsheet import unguarded
from benchbox.data.table import Table

FILE = "trained-on.npy"


def write(folder: Path, table: Table, rows: Rows) -> None:
    """Save the first eight bytes of each text's SHA-256. They are sorted, so that none can be matched to a label."""
    np.save(folder / FILE, np.sort(np.load(table.entry.folder / "text_hashes.npy")[rows]))


def was_trained_on(export: Path, texts: Sequence[str]) -> NDArray[np.bool_] | None:
    """Mark the texts that an export trained on, or return None if it does not record them."""
    if not (export / FILE).exists():
        return None
    known = np.load(export / FILE)
    # A file that Benchbox wrote has an apostrophe before a text such as `@help`.
    return np.isin(_hashes(texts), known) | np.isin(_hashes(list(map(unguarded, texts))), known)


def _hashes(texts: Sequence[str]) -> NDArray[np.uint64]:
    return np.frombuffer(b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts), "<u8")
