"""doccano's JSON Lines. Its CSV is an ordinary table."""

from benchbox.data.readers.formats.annotations import Record, Votes, only_spans, records_in, without
from benchbox.data.readers.options import Options
from benchbox.data.readers.strings import one_label, spell


def recognises(record: Record) -> bool:
    has_text = isinstance(record.get("text", record.get("data")), str)
    has_own_keys = "annotation_approver" in record or ("Comments" in record and isinstance(record.get("label"), list))
    has_annotations = any(each.keys() >= {"label", "user"} for each in records_in(record.get("annotations")))
    return has_text and (has_own_keys or has_annotations or _has_spans(record))


def convert(records: list[Record], options: Options) -> list[Record]:
    if options.predicting or options.label not in (None, "label"):
        return records
    votes = Votes()
    rows = []
    for record in records:
        if _has_spans(record) and "cats" not in record:
            raise only_spans("doccano")
        fields = without(record, "Comments", "annotations", "annotation_approver", "labels", "cats", "entities")
        rows.append(fields | {"label": _label(record, votes)})
    votes.report(options)
    return rows


def _has_spans(record: Record) -> bool:
    match record.get("label") or record.get("labels") or record.get("annotations"):
        case [{"start_offset": _}, *_]:
            return True
        case [[str(start), str(end), str()], *_]:
            return start.isdigit() and end.isdigit()
    return False


def _label(record: Record, votes: Votes) -> str | None:
    """The label under its name in later versions, else what the annotators of an early version chose."""
    for key in "cats", "label", "labels":
        if key in record:
            return spell(record[key])
    by_user: dict[str, list[str | None]] = {}
    for each in records_in(record.get("annotations")):
        by_user.setdefault(str(each.get("user")), []).append(spell(each.get("label")))
    return votes.winner(map(one_label, by_user.values()))
