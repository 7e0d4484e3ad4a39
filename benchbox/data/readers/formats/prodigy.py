"""Prodigy's `db-out`, from its choice interface or its binary one."""

from collections import defaultdict

from benchbox.data.readers.formats import spacy
from benchbox.data.readers.formats.annotations import Record, Votes, only_spans, records_in, without
from benchbox.data.readers.options import Options
from benchbox.data.readers.strings import one_label, spell

_ANSWERS = {"accept": "accepted", "reject": "rejected", "ignore": "ignored"}


def recognises(record: Record) -> bool:
    return _answer(record) in _ANSWERS and bool(record.keys() & {"_input_hash", "label", "accept", "cats", "spans"})


def convert(records: list[Record], options: Options) -> list[Record]:
    """One row for each text that has an accepted label.

    To reject a label does not say which is right, unless every question was about the same one.
    """
    if options.predicting or options.label not in (None, "label"):
        return records
    if any(_answer(each) not in (*_ANSWERS, "") for each in records):  # It is another kind of answer.
        return records
    if any(map(spacy.recognises, records)):
        records = _with_cats_as_choices(records, options)
    records = [each | {"answer": _answer(each)} for each in records]
    if any("spans" in each for each in records) and not any(each.keys() & {"label", "accept"} for each in records):
        raise only_spans("Prodigy")
    is_yes_or_no = len({spell(each.get("label")) for each in records}) == 1 and "accept" not in records[0]
    by_text = defaultdict(list)
    for number, record in enumerate(records):
        by_text[str(record.get("_input_hash", number)), str(record.get("text"))].append(record)
    positions = {id(record): position for position, record in enumerate(records)}
    votes = Votes()
    rows = []
    for group in by_text.values():
        answered = [each for each in group if each["answer"] in ("accept", "reject")]
        useful = [each for each in answered if is_yes_or_no or each["answer"] == "accept"]
        for answer in "reject", "ignore":
            unused = [each for each in group if each["answer"] == answer and each not in useful]
            options.dropped[f"that annotators {_ANSWERS[answer]}"] += len(unused)
        options.dropped["with no answer"] += sum(not each["answer"] for each in group)
        if useful:
            options.dropped["merged with another annotation of the same text"] += len(useful) - 1
            options.kept_records.append(positions[id(useful[0])])
            label = _label(answered, votes, is_yes_or_no)
            rows.append(without(useful[0], "answer", "accept", "options", "config", "tokens") | {"label": label})
    votes.report(options)
    return rows


def _answer(record: Record) -> str:
    return str(record.get("answer") or "").strip().lower()


def _with_cats_as_choices(records: list[Record], options: Options) -> list[Record]:
    """spaCy's `cats` stand for the choice in a record that has none of its own."""
    if any(each.keys() & {"label", "accept"} for each in records):
        return records
    return [without(each, "label") | {"accept": each["label"]} for each in spacy.convert(records, options)]


def _chosen(record: Record) -> str | None:
    """The options that were ticked. One that is only numbered goes by its text."""
    numbered = [each for each in records_in(record.get("options")) if str(each.get("id")).isdecimal()]
    names = {spell(each["id"]): spell(each.get("text")) for each in numbered}
    ticked = record.get("accept")
    return one_label(names.get(each) or each for each in map(spell, ticked if isinstance(ticked, list) else [ticked]))


def _label(answered: list[Record], votes: Votes, is_yes_or_no: bool) -> str | None:
    if any("accept" in each for each in answered):
        return votes.winner(_chosen(each) for each in answered if each["answer"] == "accept")
    answers = defaultdict(list)
    for each in answered:
        answers[spell(each.get("label"))].append(each["answer"])
    verdicts = {label: votes.winner(each) for label, each in answers.items()}
    accepted = [label for label, verdict in verdicts.items() if verdict == "accept"]
    rejected = [f"not {label}" for label, verdict in verdicts.items() if verdict == "reject" and label]
    return one_label(accepted + rejected if is_yes_or_no else accepted)
