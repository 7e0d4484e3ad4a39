"""Loads a dataset into a table, and fingerprints it."""

import contextlib
import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox import files
from benchbox.digests import digest
from benchbox.errors import PluginError
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Dataset
from benchbox.stages.given_splits import remarks, without_placeholders
from benchbox.stages.near_copies import near_copy_ids
from benchbox.stages.relabelling import regrouped
from benchbox.stages.stage import Facts
from benchbox.stages.table import UNLABELLED, chunks, first_rows, folded, slices, write_table
from benchbox.stages.word_hashes import read_words
from benchbox.words import is_unspaced

_REPLY = re.compile(r"\s*(?:(?:re|fwd?|aw|wg)\s*:\s*)+(?=\S)")
_CACHED_BYTES = 1 << 18  # Work on this much text stays in a processor's cache.


def load(folder: Path, dataset: Component[Dataset], seed: int, base: Path, keep_blank: bool) -> Facts:
    import pandas as pd
    import pyarrow as pa

    with contextlib.chdir(base):
        frame = dataset.build(seed)
    if not isinstance(frame, pd.DataFrame):
        raise PluginError(f"The dataset {dataset.name} returned {type(frame).__name__}, not a DataFrame.")
    if keep_blank:
        frame.attrs["empty_texts"] = "keep"
    frame = without_placeholders(files.tidy(frame))
    if dataset.groups and "label" in frame:
        frame["label"] = regrouped(frame["label"], base / Path(dataset.groups).expanduser())
    table = pa.table({str(name): pa.array(frame[name].astype("str"), pa.large_string()) for name in frame})
    write_table(folder, [table], table.schema)
    class_counts = _index_labels(folder, frame)
    texts = _index_texts(folder, table["text"], np.load(folder / "labels.npy"))
    columns = {name: _digest_column(table[name]) for name in table.column_names if name != "text"}
    return {
        "rows": len(frame),
        "class_counts": class_counts,
        "texts": texts,
        "content": digest(texts, columns),
        "fingerprint": digest(texts, columns.get("label"), columns.get("split"))[:16],
        "notes": [*map(str, frame.attrs.get("notes", ())), *remarks(frame)],
        "unspaced": is_unspaced(_openings(table["text"])),
        "text_columns": frame.attrs.get("text_columns", []),
        "no_label": frame.attrs.get("no_label"),
        "expires": frame.attrs.get("expires"),
    }


def _openings(column: Any) -> list[str]:
    """The start of some hundreds of texts, from all over the column."""
    return [column[row].as_py()[:200] for row in range(0, len(column), 1 + len(column) // 500)]


def _index_labels(folder: Path, frame: Any) -> dict[str, int]:
    codes, classes = frame["label"].factorize(sort=True) if "label" in frame else (np.full(len(frame), UNLABELLED), ())
    np.save(folder / "labels.npy", codes.astype(np.int32))
    return dict(zip(classes, np.bincount(codes[codes != UNLABELLED]).tolist(), strict=True))


def _index_texts(folder: Path, column: Any, labels: NDArray[np.int32]) -> str:
    """Number the distinct texts, their copies and their near-copies, and return a digest of them all."""
    hashes = b"".join(_hashes(part) for part in slices(column))
    short_hashes = np.frombuffer(hashes, "<u8")[::4]
    words = read_words((list(map(_without_reply, chunk)) for chunk in chunks(column, _CACHED_BYTES)), len(column))
    copies = _copy_ids(column, first_rows(words.fingerprints))
    np.save(folder / "text_hashes.npy", short_hashes)
    np.save(folder / "texts.npy", first_rows(short_hashes))
    np.save(folder / "copies.npy", copies)
    np.save(folder / "near_copies.npy", near_copy_ids(words, copies, labels))
    return hashlib.sha256(hashes).hexdigest()


def _copy_ids(column: Any, same_words: NDArray[np.int32]) -> NDArray[np.int32]:
    """Copies differ only by case, spacing, or the mark of a reply or a forward. So they have the same words."""
    is_repeated = np.bincount(same_words)[same_words] > 1
    rows = np.flatnonzero(is_repeated)
    texts = (folded(_without_reply(text)) for chunk in chunks(column.filter(is_repeated)) for text in chunk)
    ids = np.arange(len(column), dtype=np.int32)
    ids[rows] = rows[first_rows(np.array([hashlib.sha256(text.encode()).digest() for text in texts], object))]
    return ids


def _without_reply(text: str) -> str:
    lowered = text.casefold()
    reply = _REPLY.match(lowered)
    return lowered[reply.end() :] if reply else lowered


def _hashes(texts: Any) -> bytes:
    return b"".join([hashlib.sha256(text).digest() for text in texts.cast("large_binary").to_pylist()])


def _digest_column(column: Any) -> str:
    """Of the values end to end, each followed by a byte 0, with a byte 1 for a missing one."""
    import pyarrow as pa
    import pyarrow.compute as pc

    whole = hashlib.sha256()
    nothing, end = pa.scalar("", column.type), pa.scalar("\0", column.type)
    for part in slices(column):
        values = pc.binary_join_element_wise(part, nothing, end).fill_null("\1").combine_chunks()
        as_one_list = pa.LargeListArray.from_arrays([0, len(values)], values)
        whole.update(pc.binary_join(as_one_list, nothing)[0].as_buffer())
    return whole.hexdigest()
