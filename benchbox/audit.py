"""What is in a dataset, and what in it could flatter or spoil a score."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchbox.files.strings import STRING, count, from_series

_SLICE_BYTES = 8 << 20
_PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~‘’“”«»…–—"


@dataclass(frozen=True)
class Audit:
    """Texts count as the same when they differ only by case or spacing. Empty texts are copies of nothing."""

    rows: int
    class_counts: dict[str, int]
    """Largest first."""
    unlabelled: int
    split_counts: dict[str, int]
    min_words: int
    median_words: float
    mean_words: float
    max_words: int
    mean_characters: float
    stop_word_share: float
    empty_texts: int
    duplicates: int
    """Rows that repeat an earlier row's text."""
    conflicting_texts: int
    """Distinct texts that have more than one label."""
    conflicting_rows: int
    overlap: dict[str, int]
    """For each of the validation and test splits, its rows whose text is also in a training row."""


def audit(frame: pd.DataFrame) -> Audit:
    """Measure a frame that `benchbox.files.tidy` returned."""
    texts = from_series(frame["text"])
    measures = _measure(texts)
    rows = frame.reset_index(drop=True).reindex(columns=["label", "split"]).assign(text=measures["identity"])
    words = measures["words"]
    written = rows[words > 0]
    conflicts = written[written.groupby("text")["label"].transform("nunique") > 1]
    return Audit(
        rows=len(rows),
        class_counts=_tally(rows["label"]),
        unlabelled=int(rows["label"].isna().sum()),
        split_counts=_tally(rows["split"]),
        min_words=int(words.min()),
        median_words=float(words.median()),
        mean_words=float(words.mean()),
        max_words=int(words.max()),
        mean_characters=float(pc.mean(pc.utf8_length(texts)).as_py()),
        stop_word_share=_stop_word_share(texts),
        empty_texts=len(rows) - len(written),
        duplicates=int(written["text"].duplicated().sum()),
        conflicting_texts=int(conflicts["text"].nunique()),
        conflicting_rows=len(conflicts),
        overlap=_overlap(written),
    )


def _stop_word_share(texts: pa.ChunkedArray) -> float:
    """Of the words, those on scikit-learn's English list, ignoring case and outer punctuation."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    stop_words, stopped, total = pa.array(list(ENGLISH_STOP_WORDS), STRING), 0, 0
    for _, split in _lowered_words(texts):
        words = pc.utf8_trim(pc.list_flatten(split), _PUNCTUATION)
        stopped += count(pc.is_in(words, stop_words))
        total += count(pc.not_equal(words, ""))
    return stopped / total if total else 0.0


def _lowered_words(texts: pa.ChunkedArray) -> Iterator[tuple[pa.ChunkedArray, pa.ChunkedArray]]:
    """Slices of the texts in lower case, with their words. Slicing keeps memory small beside the corpus."""
    step = max(1, len(texts) * _SLICE_BYTES // max(texts.nbytes, 1))
    for start in range(0, len(texts), step):
        lowered = pc.utf8_lower(pc.utf8_trim_whitespace(texts.slice(start, step).fill_null("")))
        yield lowered, pc.utf8_split_whitespace(lowered)


def _measure(texts: pa.ChunkedArray) -> pd.DataFrame:
    """Each text's number of words, and a 64-bit hash of them."""
    parts = []
    for lowered, split in _lowered_words(texts):
        words = pc.if_else(pc.equal(lowered, ""), 0, pc.list_value_length(split))
        joined = pc.binary_join(split, pa.scalar(" ", STRING))
        identities = pd.util.hash_array(np.asarray(joined), categorize=False)
        parts.append(pd.DataFrame({"words": np.asarray(words), "identity": identities}))
    return pd.concat(parts, ignore_index=True)


def _tally(column: pd.Series) -> dict[str, int]:
    return {str(name): int(rows) for name, rows in column.value_counts().items()}


def _overlap(rows: pd.DataFrame) -> dict[str, int]:
    seen = rows["text"].isin(rows["text"][rows["split"] == "train"])
    return {str(split): int(n) for split, n in seen.groupby(rows["split"]).sum().items() if split != "train"}
