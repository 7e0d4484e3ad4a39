"""Loads a dataset into a table, and fingerprints it."""

import contextlib
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from benchbox import files
from benchbox.digests import digest
from benchbox.errors import PluginError
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Dataset
from benchbox.stages.relabelling import regrouped
from benchbox.stages.stage import Facts
from benchbox.stages.table import UNLABELLED, chunks, folded, write_table

_REPLY = re.compile(r"\A(?:(?:re|fwd?|aw|wg) ?: ?)+(?=.)")


def load(folder: Path, dataset: Component[Dataset], seed: int, base: Path, keep_blank: bool) -> Facts:
    import pandas as pd
    import pyarrow as pa

    with contextlib.chdir(base):
        frame = dataset.build(seed)
    if not isinstance(frame, pd.DataFrame):
        raise PluginError(f"The dataset {dataset.name} returned {type(frame).__name__}, not a DataFrame.")
    if keep_blank:
        frame.attrs["empty_texts"] = "keep"
    frame = files.tidy(frame)
    if dataset.groups and "label" in frame:
        frame["label"] = regrouped(frame["label"], base / Path(dataset.groups).expanduser())
    table = pa.table({str(name): pa.array(frame[name].astype("str"), pa.large_string()) for name in frame})
    write_table(folder, [table], table.schema)
    texts = _index_texts(folder, table["text"])
    columns = {name: _digest_column(table[name]) for name in table.column_names if name != "text"}
    return {
        "rows": len(frame),
        "class_counts": _index_labels(folder, frame),
        "texts": texts,
        "content": digest(texts, columns),
        "fingerprint": digest(texts, columns.get("label"), columns.get("split"))[:16],
        "notes": [str(note) for note in frame.attrs.get("notes", ())],
        "text_columns": frame.attrs.get("text_columns", []),
        "no_label": frame.attrs.get("no_label"),
        "expires": frame.attrs.get("expires"),
    }


def _index_labels(folder: Path, frame: Any) -> dict[str, int]:
    codes, classes = frame["label"].factorize(sort=True) if "label" in frame else (np.full(len(frame), UNLABELLED), ())
    np.save(folder / "labels.npy", codes.astype(np.int32))
    return dict(zip(classes, np.bincount(codes[codes != UNLABELLED]).tolist(), strict=True))


def _index_texts(folder: Path, column: Any) -> str:
    """Number the distinct texts, and return a digest of them all.

    Copies differ only by case, spacing, or the mark of a reply or a forward.
    """
    exact, copies = [], []
    for chunk in chunks(column):
        exact += _hashes(chunk)
        copies += _hashes(_REPLY.sub("", folded(text)) for text in chunk)
    for name, hashes in ("texts", exact), ("copies", copies):
        first_rows: dict[bytes, int] = {}
        ids = [first_rows.setdefault(each, row) for row, each in enumerate(hashes)]
        np.save(folder / f"{name}.npy", np.array(ids, np.int32))
    joined = b"".join(exact)
    np.save(folder / "text_hashes.npy", np.frombuffer(joined, "<u8")[::4])
    return hashlib.sha256(joined).hexdigest()


def _hashes(texts: Iterable[str]) -> list[bytes]:
    return [hashlib.sha256(text.encode()).digest() for text in texts]


def _digest_column(column: Any) -> str:
    whole = hashlib.sha256()
    for chunk in chunks(column):
        whole.update("".join(["\1" if value is None else f"{value}\0" for value in chunk]).encode())
    return whole.hexdigest()
