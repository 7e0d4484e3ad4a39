"""One spelling for each class. The work is done on the distinct labels, not on the rows."""

import re
import unicodedata
from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from benchbox.errors import BenchboxError
from benchbox.files.strings import STRING
from benchbox.wording import counted, listed

MAX_CLASSES = 10_000
MAX_LABEL_LENGTH = 500
_FEW_ROWS = 10
_REMEDY = "If that column is an id or a text, name the right one with label=."
_WHOLE_NUMBER = re.compile(r"[+-]?\d+([.,]00?)?")
_PLACEHOLDER = re.compile(r"[-?]+|#?n/a|\(blank\)|#[A-Z/0]+[!?]", re.IGNORECASE)
_LIST_SEPARATOR = re.compile(r"\s*[,;|]\s*")


def tidy_labels(labels: pa.ChunkedArray, notes: list[str]) -> pa.ChunkedArray:
    tally = labels.drop_null().value_counts()
    if flaw := flaw_as_classes(labels):
        raise BenchboxError(flaw)
    rows = dict(zip(tally.field("values").to_pylist(), tally.field("counts").to_pylist(), strict=True))
    classes = _classes(rows, notes)
    tidied = pa.array([classes.get(label) for label in rows], STRING).take(pc.index_in(labels, tally.field("values")))
    sizes: Counter[str] = Counter()
    for label, name in classes.items():
        sizes[name] += rows[label]
    notes += _remarks(sizes, tidied.null_count)
    return tidied


def flaw_as_classes(labels: pa.ChunkedArray) -> str | None:
    """Why a column cannot be the label, if it cannot."""
    distinct, rows = labels.unique().drop_null(), len(labels) - labels.null_count
    if len(distinct) > MAX_CLASSES:
        return f"There are {len(distinct):,} classes, over the limit of {MAX_CLASSES:,}. {_REMEDY}"
    if rows >= 20 and len(distinct) > 0.9 * rows:
        return f"Nearly every row has its own label ({len(distinct):,} in {rows:,} rows). {_REMEDY}"
    if (longest := pc.max(pc.utf8_length(distinct)).as_py() or 0) > MAX_LABEL_LENGTH:
        return f"A label has {longest:,} characters, over the limit of {MAX_LABEL_LENGTH}. {_REMEDY}"
    return None


def _classes(rows: dict[str, int], notes: list[str]) -> dict[str, str]:
    """The class of each label that is not blank, named by its commonest spelling."""
    cleaned = {label: clean for label in sorted(rows, key=lambda each: (-rows[each], each)) if (clean := _clean(label))}
    if all(_WHOLE_NUMBER.fullmatch(clean) for clean in cleaned.values()):
        cleaned = {label: re.split("[.,]", clean)[0] for label, clean in cleaned.items()}
    folded = {clean.casefold() for clean in cleaned.values()}
    spellings = defaultdict(list)
    for label, clean in cleaned.items():
        spellings[frozenset(map(_essence, _parts(clean.casefold(), folded)))].append(label)
    if merged := [f"{listed(each, most=4)} as {cleaned[each[0]]!r}" for each in spellings.values() if len(each) > 1]:
        more = f"; and {len(merged) - 5:,} more" if len(merged) > 5 else ""
        notes.append(f"Merged labels that differ only by case, spaces or form: {'; '.join(merged[:5])}{more}.")
    return {label: cleaned[each[0]] for each in spellings.values() for label in each}


def _clean(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", re.sub("[\ufeff\u200b\0]", "", label)).split())


def _essence(label: str) -> str:
    """A label without spaces, a final full stop or full-width letters."""
    return unicodedata.normalize("NFKC", label).replace(" ", "").removesuffix(".")


def _parts(label: str, known: set[str]) -> list[str]:
    """The labels that a cell lists, if each is also used alone, else the cell itself."""
    parts = _LIST_SEPARATOR.split(label)
    return parts if known.issuperset(parts) else [label]


def _remarks(sizes: Counter[str], missing: int) -> list[str]:
    known, remarks = set(sizes), []
    if missing:
        remarks.append(f"Left {counted(missing, 'row')} with no label out of classification.")
    if combined := sum(size for name, size in sizes.items() if len(_parts(name, known)) > 1):
        remarks.append(f"Found several labels in {counted(combined, 'row')}. Each combination is a class of its own.")
    if rare := sorted((name for name, size in sizes.items() if size < _FEW_ROWS), key=lambda name: (sizes[name], name)):
        remarks.append(
            f"Classes with under {_FEW_ROWS} rows make macro-F1 unsteady: {listed(rare, most=5)}. "
            "Pool them with groups=, or rank by --metric accuracy."
        )
    if placeholders := sorted(filter(_PLACEHOLDER.fullmatch, sizes)):
        remarks.append(f"Kept {listed(placeholders)} among the classes. To mean no label, leave the cell empty.")
    return remarks
