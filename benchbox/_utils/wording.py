"""Spells figures, names and sizes, the same in the terminal, the report and messages."""

import re
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any

from benchbox._utils.errors import BenchboxError

if TYPE_CHECKING:
    from benchbox._utils.statistics import Score

_TITLES = {
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "exact_match": "exact match",
    "small_class_f1": "small-class F1",
    "precision_at_k": "precision at k",
    "ndcg_at_k": "nDCG at k",
    "roc_auc": "ROC-AUC",
    "pr_auc": "PR-AUC",
    "log_loss": "log loss",
    "ece": "ECE",
    "mae": "MAE",
    "rmse": "RMSE",
    "spearman": "Spearman",
    "weighted_kappa": "weighted kappa",
    "nmi": "NMI",
    "ari": "ARI",
    "fit_s": "training, s",
    "predict_s": "prediction, s",
    "latency_mean_ms": "latency, ms",
    "latency_median_ms": "one text, ms",
    "texts_per_s": "texts a second",
    "model_bytes": "size, bytes",
    "input_tokens": "tokens in",
    "output_tokens": "tokens out",
    "cost_per_1k": "cost of 1,000 texts",
    "peak_mb": "peak MB",
    "p_vs_best": "p vs best",
    "loss": "training loss",
    "val_loss": "held-back loss",
    "val_accuracy": "held-back accuracy",
}
SOURCES = {
    "sample": "Invented data: these scores only show that things run.",
    "stand-in": "Not the corpus that the publication used.",
}
_UNITS = "BKMGT"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def title(column: str) -> str:
    """Return the heading for a leaderboard column."""
    return _TITLES.get(column, column)


def score(value: Any) -> str:
    return "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)


def amount(value: Any) -> str:
    """A count in full, and a measurement to about three figures."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return score(value)
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"


def p_value(value: float | None) -> str:
    return "" if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{low:.3f} to {high:.3f}"


def clipped(text: str, most: int) -> str:
    """Cut a text to `most` characters, ending in an ellipsis."""
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def printable(text: str) -> str:
    """Put a text on one line, without the control characters that drive a terminal and that XML cannot hold."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, cut short if they are many or long."""
    shown = [repr(clipped(name, 41)) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def findings(audit: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """A dataset's audit, as headings with their figures."""
    rows = audit["rows"]
    splits = audit["split_counts"]
    by_split = ", ".join(f"{size:,} {split}" for split, size in splits.items())
    yield "Rows", f"{rows:,} ({by_split})" if splits else f"{rows:,}"
    spread = f"median {audit['median_words']:,.1f}, mean {audit['mean_words']:,.1f}"
    yield "Length in words", f"{audit['min_words']:,} to {audit['max_words']:,}, {spread}"
    yield "Characters", f"mean {audit['mean_characters']:,.1f}"
    yield "Stop words", f"{audit['stop_word_share']:.1%} of words (English list)"
    yield "Empty texts kept", _share(audit["empty_texts"], rows)
    yield "Duplicates", _share(audit["duplicates"], rows)
    if "near_copies" in audit:  # An earlier Benchbox's results have neither this nor `near_overlap`.
        yield "Near-copies", f"{_share(audit['near_copies'], rows)} more"
    yield "Conflicting labels", f"{_share(audit['conflicting_rows'], rows)}; texts: {audit['conflicting_texts']:,}"
    for split, size in audit["overlap"].items():
        yield "Overlap", f"{_share(size, splits[split])} of {split} rows are also in train"
    for split, size in audit.get("near_overlap", {}).items():
        yield "Near overlap", f"{_share(size, splits[split])} of {split} rows have a copy or near-copy in train"
    if not audit["overlap"]:
        yield "Overlap", "the data has no validation or test rows of its own"
    yield "Unlabelled", _share(audit["unlabelled"], rows)
    yield ("Labels", audit["labels"]) if "labels" in audit else ("Classes", f"{len(audit['class_counts']):,}")


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.1%})"


def difference_cells(first: "Score", second: "Score") -> list[str]:
    """Two scores, their paired difference, its interval and its p-value."""
    difference = first.minus(second)
    low, high = difference.interval
    figures = f"{first.value:.4f}", f"{second.value:.4f}", f"{difference.value:+.4f}"
    return [*figures, f"{low:+.4f} to {high:+.4f}", p_value(difference.p_value)]


def parse_size(text: str | int) -> int:
    """Read a number of bytes from `512MB`, `1.5G` or `2GiB`. Units are powers of 1,024."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([KMGT])I?)?B?", str(text).strip().upper())
    if not match:
        raise BenchboxError(f"{text!r} is not a size. Write it like 500MB or 4GB.")
    return int(float(match[1]) * 1024 ** _UNITS.index(match[2] or "B"))


def show_size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{size / 1024**power:,.1f} {_UNITS[power]}B" if power else f"{size:.0f} B"


def without_escapes(text: str) -> str:
    """The text with a space for each control character, other than tabs and line breaks."""
    return _CONTROL.sub(" ", text)


class EscapeFilter:
    """A text stream that passes on what is written to it, without control characters."""

    def __init__(self, unfiltered: IO[str]) -> None:
        self.unfiltered = unfiltered

    def write(self, text: str) -> int:
        return self.unfiltered.write(without_escapes(text))

    def writelines(self, lines: Iterable[str]) -> None:
        self.unfiltered.writelines(map(without_escapes, lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unfiltered, name)


def pipeline_name(steps: Iterable[str]) -> str:
    """Join the selectors or names of a pipeline's steps into the name that people read."""
    return " · ".join(steps)
