"""How the report spells figures and the names of columns."""

from collections.abc import Iterator
from typing import Any

_TITLES = {
    "macro_f1": "macro-F1",
    "small_class_f1": "small-class F1",
    "precision_at_k": "precision at k",
    "ndcg_at_k": "nDCG at k",
    "nmi": "NMI",
    "ari": "ARI",
    "fit_s": "training, s",
    "predict_s": "prediction, s",
    "latency_mean_ms": "latency, ms",
    "peak_mb": "peak MB",
    "n_eval": "rows scored",
    "p_vs_best": "p vs best",
    "loss": "training loss",
    "val_loss": "held-back loss",
    "val_accuracy": "held-back accuracy",
}
SOURCES = {
    "sample": "Invented data: these scores only show that things run.",
    "stand-in": "Not the corpus that the publication used.",
}


def title(column: str) -> str:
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
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def findings(audit: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Words a text", f"{audit['min_words']:,} to {audit['max_words']:,}, median {audit['median_words']:,g}"
    yield "Stop words", f"{audit['stop_word_share']:.1%}"
    yield "Empty texts", amount(audit["empty_texts"])
    yield "Duplicates", amount(audit["duplicates"])
    yield "Conflicting rows", amount(audit["conflicting_rows"])
    yield "Unlabelled rows", amount(audit["unlabelled"])
    for split, rows in audit["split_counts"].items():
        seen = f", {audit['overlap'][split]:,} also in train" if split in audit["overlap"] else ""
        yield f"Its own {split} rows", f"{rows:,}{seen}"
