"""What is in a dataset, and what in it could flatter or spoil a score."""

from typing import Any

import numpy as np

from benchbox._utils.words import english_stop_words
from benchbox.data.table import Table, slices

_PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~‘’“”«»…–—"


def measure(table: Table) -> dict[str, Any]:
    """Count a dataset's rows, classes, words and copies.

    Copies of a text count as the same text. Empty texts are copies of nothing.
    """
    import pyarrow.compute as pc

    words, stop_word_share = _words(table.arrow["text"])
    rows = table.arrow.to_pandas().reindex(columns=["label", "split"])
    rows = rows.assign(text=table.ids("copies"), group=table.ids("near_copies"))
    written = rows[words > 0]
    conflicts = written[written.groupby("text")["label"].transform("nunique") > 1]
    return {
        "rows": len(rows),
        "class_counts": _plain(rows["label"].value_counts()),
        "unlabelled": int(rows["label"].isna().sum()),
        "split_counts": _plain(rows["split"].value_counts()),
        "min_words": int(words.min()),
        "median_words": float(np.median(words)),
        "mean_words": float(words.mean()),
        "max_words": int(words.max()),
        "mean_characters": float(pc.mean(pc.utf8_length(table.arrow["text"])).as_py()),
        "stop_word_share": stop_word_share,
        "empty_texts": len(rows) - len(written),
        "duplicates": int(written["text"].duplicated().sum()),
        "near_copies": int(written["text"].nunique() - written["group"].nunique()),
        "conflicting_texts": int(conflicts["text"].nunique()),
        "conflicting_rows": len(conflicts),
        "overlap": _overlap(written, "text"),
        "near_overlap": _overlap(written, "group"),
    }


def _overlap(rows: Any, column: str) -> dict[str, int]:
    """For each other split, how many of its rows have a value that a training row has."""
    seen = rows[column].isin(rows[column][rows["split"] == "train"])
    return _plain(seen.groupby(rows["split"]).sum().drop("train", errors="ignore"))


def _words(texts: Any) -> tuple[Any, float]:
    """Each text's number of words, and the share of all words on scikit-learn's English list of stop words."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from benchbox.data.readers.strings import STRING, count

    stop_words = pa.array(list(english_stop_words()), STRING)
    lengths = []
    stopped = 0
    total = 0
    for part in slices(texts):
        lowered = pc.utf8_lower(pc.utf8_trim_whitespace(part))
        split = pc.utf8_split_whitespace(lowered)
        lengths.append(np.asarray(pc.if_else(pc.equal(lowered, ""), 0, pc.list_value_length(split))))
        words = pc.utf8_trim(pc.list_flatten(split), _PUNCTUATION)
        stopped += count(pc.is_in(words, stop_words))
        total += count(pc.not_equal(words, ""))
    return np.concatenate(lengths), stopped / total if total else 0.0


def _plain(counts: Any) -> dict[str, int]:
    return {str(name): int(rows) for name, rows in counts.items()}
