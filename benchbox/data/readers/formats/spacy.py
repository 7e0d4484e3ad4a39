"""spaCy's text categories, in JSON: a score for each under `cats`."""

import math
from typing import Any

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import listed
from benchbox.data.readers.formats.annotations import Record, records_in, without
from benchbox.data.readers.options import Options
from benchbox.data.readers.strings import one_label


def recognises(record: Record) -> bool:
    return isinstance(record.get("cats"), dict) or any("cats" in each for each in records_in(record.get("paragraphs")))


def as_record(value: Any) -> Any:
    """A pair such as `["text", {"cats": ...}]`, the form in spaCy's examples, as one record."""
    match value:
        case [str(text), {"cats": dict(cats)}]:
            return {"text": text, "cats": cats}
    return value


def convert(records: list[Record], options: Options) -> list[Record]:
    if any(name.startswith("cats.") for name in options.label_columns):
        return records
    documents = [document for record in records for document in _documents(record)]
    scores = [_scores(document.get("cats")) for document in documents]
    is_yes_or_no = len({name for each in scores for name in each}) == 1
    if not options.predicting and any(0 < score < 1 for each in scores for score in each.values()):
        options.notes.append(
            "Some cats are scores between 0 and 1. Took those over 0.5, or the top one if they sum to 1."
        )
    return [
        {"label": _label(each, is_yes_or_no)} | without(document, "cats", "tokens", "ents", "sents")
        for document, each in zip(documents, scores, strict=True)
    ]


def _documents(record: Record) -> list[Record]:
    """The record itself, or its paragraphs if it is in spaCy 2's training format."""
    if "paragraphs" not in record:
        return [record]
    return [
        {
            "text": each.get("raw"),
            "cats": {str(cat.get("label")): cat.get("value") for cat in records_in(each.get("cats"))},
        }
        for each in records_in(record["paragraphs"])
    ]


def _scores(cats: Any) -> dict[str, float]:
    try:
        return {name: float(score) for name, score in dict(cats or {}).items() if score is not None}
    except (TypeError, ValueError):
        raise BenchboxError(f"cats should give each category a number, unlike {listed([str(cats)])}.") from None


def _label(scores: dict[str, float], is_yes_or_no: bool) -> str | None:
    chosen = [name for name, score in scores.items() if score > 0.5]
    if chosen or not scores:
        return one_label(chosen)
    if is_yes_or_no:
        return f"not {next(iter(scores))}"
    top = max(scores.values())
    best = [name for name, score in scores.items() if score == top]
    return best[0] if len(best) == 1 and math.isclose(sum(scores.values()), 1, abs_tol=0.02) else None
