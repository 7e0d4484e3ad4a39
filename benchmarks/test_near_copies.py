"""What the search for near-copies adds to loading and splitting, and how it grows."""

import hashlib
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from benchbox.data.near_copies import near_copy_ids, read_words
from benchbox.data.table import chunks, folded
from benchbox.engine import data_stages
from benchbox.engine.stage import Entry
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from benchbox.spec.declarations import Dataset
from harness import split_for_classifying

REPLY = re.compile(r"\A(?:(?:re|fwd?|aw|wg) ?: ?)+(?=.)")


def index_plain_copies(folder, column, labels):
    """Numbers texts and their copies by a digest of each, and seeks no near-copies."""
    exact, copies = [], []
    for chunk in chunks(column):
        exact += [hashlib.sha256(text.encode()).digest() for text in chunk]
        copies += [hashlib.sha256(REPLY.sub("", folded(text)).encode()).digest() for text in chunk]
    for names, hashes in (["texts"], exact), (["copies", "near_copies"], copies):
        first = {}
        ids = np.array([first.setdefault(each, row) for row, each in enumerate(hashes)], np.int32)
        for name in names:
            np.save(folder / f"{name}.npy", ids)
    np.save(folder / "text_hashes.npy", np.frombuffer(b"".join(exact), "<u8")[::4])
    return hashlib.sha256(b"".join(exact)).hexdigest()


@pytest.mark.parametrize("side", ["benchbox", "plain copies only"])
def test_loading_and_splitting(race, corpus, monkeypatch, tmp_path, side):
    corpus("huffpost")  # Skips without it.
    dataset = resolve_one(Registry.discover(()), Dataset, "huffpost")
    if side != "benchbox":
        monkeypatch.setattr(data_stages, "_index_texts", index_plain_copies)

    def load_and_split():
        facts = data_stages.load(tmp_path, dataset, seed=0, base=Path.cwd(), keep_blank=False)
        split_for_classifying(tmp_path, Entry(tmp_path, facts), "select")
        return facts["fingerprint"]

    race("load and split huffpost", side, load_and_split, agree=str.__eq__, rounds=5)


@pytest.mark.parametrize("rows", [25_000, 50_000, 100_000, 200_000])
@pytest.mark.parametrize("copies", [1, 5])
def test_the_search_alone(race, corpus, rows, copies):
    (texts,) = corpus("huffpost", "text")
    names = ["", " Thanks, Ada", " Regards, Bo", " Cheers, Cy", " Yours, Di"]
    column = pa.array([texts[row // copies].casefold() + names[row % copies] for row in range(rows)])

    def search():
        words = read_words(chunks(column, 1 << 18), rows)
        return near_copy_ids(words, copies=np.arange(rows), labels=np.zeros(rows, np.int32))

    race(f"near-copies in huffpost, each text {copies} times", f"{rows:,} rows", search)
