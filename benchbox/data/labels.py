"""Gives each label one spelling, and puts labels in the groups of a `groups=FILE` option."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from benchbox._utils import spreadsheet
from benchbox._utils.errors import BenchboxError, check_format
from benchbox._utils.numbers import is_placeholder, read_numbers
from benchbox._utils.wording import counted, listed
from benchbox.data.readers.strings import marked_positions, one_label, present, respelt
from benchbox.data.table import folded

_MAX_CLASSES = 10_000
_MAX_LABEL_LENGTH = 500
_FEW_ROWS = 10
_REMEDY = "If that column is an id or a text, name the right one with label=."
_WHOLE_NUMBER = re.compile(r"[+-]?\d+([.,]00?)?")
_DECIMAL = re.compile(r"\d+,\d+")
_PLACEHOLDER = re.compile(r"[-?]+|#?n/a|\(blank\)|#[A-Z/0]+[!?]", re.IGNORECASE)
# doccano joins labels with `#`. One that ends a label, as in `C#` or `C##Java`, separates nothing.
_SEPARATORS = tuple(map(re.compile, (r"\s*\|\s*", r"\s*[;|]\s*", r"\s*[,;|]\s*", r"#(?=[^#])")))
_RARE_SEPARATORS = tuple(map(re.compile, (r" [/&] ", r"\s*/\s*", r"\s*\+\s*(?=[^+\s])", " ")))
_LINE_BREAK = re.compile(r"[\t\r\n]+")
_BRACKETED = re.compile(r"\[.*\]|\{.*\}|\(.*\)|<.*>", re.DOTALL)
_ITEM = r"""'([^']*)'|"([^"]*)"|(-?\d++)"""
_PRINTED_LIST = re.compile(rf"\[(?:[ ,]*+(?:{_ITEM}))*[ ,]*+\]")
_PRINTED_VECTOR = re.compile(r"\s*\[(?:[\s,]*+[01](?:\.0*+)?(?![\d.]))++\s*\]\s*")
_SPACE = re.compile(r"(?<!\d) | (?!\d)")
GROUPS_FORMAT = 1


def tidy_labels(labels: pa.ChunkedArray, notes: list[str], merge: bool) -> pa.ChunkedArray:
    """Give each label one spelling, and add to `notes` what was merged. What any task could need is kept."""
    rows = _tally(labels)
    are_whole = all(map(_WHOLE_NUMBER.fullmatch, filter(None, map(_clean, rows))))
    if (not are_whole and are_numbers(labels)) or why_not_labels(labels):  # `3,5` is no list, and an id no spelling.
        return respelt(labels, lambda label: _clean(label) or None)
    return respelt(labels, _classes(rows, notes, merge).get)


def spelt_as(classes: Iterable[str], cells: Iterable[str]) -> dict[str, str]:
    """Map labels from elsewhere, such as a model's, to the dataset's spelling. One that it lacks is only cleaned."""
    exact = set(classes)
    by_key = {_normalised(name): name for name in sorted(exact)}

    def find(label: str) -> str | None:
        whole = re.split("[.,]", label)[0] if _WHOLE_NUMBER.fullmatch(label) else label
        return label if label in exact else by_key.get(_normalised(label)) or by_key.get(whole)

    def respell(cell: str) -> str:
        listed_classes = [find(part) for part in _SEPARATORS[2].split(cell)]
        parts = listed_classes if all(listed_classes) else [find(part) or part for part in _SEPARATORS[0].split(cell)]
        return find(cell) or one_label(parts) or ""

    return {cell: respell(_clean(cell)) for cell in cells}


def _tally(labels: pa.ChunkedArray) -> dict[str, int]:
    tally = labels.drop_null().value_counts()
    return dict(zip(tally.field("values").to_pylist(), tally.field("counts").to_pylist(), strict=True))


def are_numbers(labels: pa.ChunkedArray) -> bool:
    """Whether a column holds numbers, but for blanks and marks such as `N/A`."""
    cells = [cell for cell in present(labels).unique().to_pylist() if not is_placeholder(cell)]
    return bool(cells) and not any(map(math.isnan, read_numbers(cells)))


def why_not_labels(labels: pa.ChunkedArray) -> str | None:
    """Why a column holds neither classes, nor numbers, nor lists of classes, if it does not."""
    objection = why_not_classes(labels)
    if not objection or are_numbers(labels):
        return None
    items = pc.list_flatten(pc.split_pattern_regex(labels, r"[,;|#\t\n]|><|__label__"))
    return why_not_classes(present(pc.utf8_trim(items, "[]{}()<>'\" "))) and objection


def why_not_classes(labels: pa.ChunkedArray) -> str | None:
    """Why a column cannot be classes, if it cannot."""
    distinct = labels.unique().drop_null()
    rows = len(labels) - labels.null_count
    if len(distinct) > _MAX_CLASSES:
        return f"There are {len(distinct):,} classes, over the limit of {_MAX_CLASSES:,}. {_REMEDY}"
    if rows >= 20 and len(distinct) > 0.9 * rows:
        return f"Nearly every row has its own label ({len(distinct):,} in {rows:,} rows). {_REMEDY}"
    if (longest := pc.max(pc.utf8_length(distinct)).as_py() or 0) > _MAX_LABEL_LENGTH:
        return f"A label has {longest:,} characters, over the limit of {_MAX_LABEL_LENGTH}. {_REMEDY}"
    return None


def _classes(rows: dict[str, int], notes: list[str], merge: bool) -> dict[str, str]:
    """The class of each label that is not blank, named by its commonest spelling."""
    commonest_first = sorted(rows, key=lambda label: (-rows[label], label))
    spellings = _as_vectors(commonest_first) or _as_plain_lists(commonest_first)
    cleaned = {label: clean for label, clean in spellings.items() if clean}
    if all(_WHOLE_NUMBER.fullmatch(clean) for clean in cleaned.values()):
        cleaned = {label: re.split("[.,]", clean)[0] for label, clean in cleaned.items()}
    key = _normalised if merge else str
    parts = _parts(list(cleaned.values()), key)
    names: dict[str, str] = {}
    for clean in sorted(cleaned.values(), key=lambda clean: len(parts[clean]) > 1):
        for part in parts[clean]:
            names.setdefault(key(part), part)
    classes = {label: one_label(names[key(part)] for part in parts[clean]) or clean for label, clean in cleaned.items()}
    _note_merges({label: name for label, name in classes.items() if len(parts[cleaned[label]]) == 1}, notes)
    return classes


def _as_vectors(labels: list[str]) -> dict[str, str | None]:
    """The class of each label, if all are printed vectors such as `[0, 1, 0]`."""
    printed = [label for label in labels if label.strip()]
    if not all(map(_PRINTED_VECTOR.fullmatch, printed)):
        return {}
    classes = marked_positions([re.findall(r"([01])(?:\.0*)?", label) for label in printed])
    return dict(zip(printed, classes, strict=True)) if classes else {}


def _as_plain_lists(labels: list[str]) -> dict[str, str]:
    """Clean each label, first undoing a column's way of writing lists: `{a,b}`, `<a><b>`, or a label to a line."""
    cells = {label: label.strip() for label in labels}
    written = [cell for cell in cells.values() if cell not in ("", "set()")]
    unread = (cell for cell in written if not _PRINTED_LIST.fullmatch(" ".join(cell.split())))
    if all(map(_BRACKETED.fullmatch, written)) and any(re.search(",|><", cell) for cell in unread):
        return {label: _unbracketed(cell) for label, cell in cells.items()}
    if any(map(_LINE_BREAK.search, written)):
        joined = {label: _clean(_LINE_BREAK.sub("|", cell)) for label, cell in cells.items()}
        if _column_separator(list(filter(None, joined.values())), _normalised) is _SEPARATORS[0]:
            return joined
    return {label: _clean(label) for label in labels}


def _unbracketed(cell: str) -> str:
    inside = _clean(cell.removeprefix("set")[1:-1])
    if _PRINTED_LIST.fullmatch(f"[{inside}]"):
        return _clean(f"[{inside}]")
    return inside.replace("><", "|").replace('"', "")


def _note_merges(classes: dict[str, str], notes: list[str]) -> None:
    spellings = defaultdict(list)
    for label, name in classes.items():
        spellings[name].append(label)
    merged = [f"{listed(each, most=4)} as {listed([name])}" for name, each in spellings.items() if len(each) > 1]
    if merged:
        more = f"; and {len(merged) - 5:,} more" if len(merged) > 5 else ""
        are_distinct = any(len(set(map(_clean, each))) > 1 for each in spellings.values())
        remedy = " To keep apart those that differ by case, set merge_labels=false." if are_distinct else ""
        notes.append(f"Merged labels that differ only by case, spaces or form: {'; '.join(merged[:5])}{more}.{remedy}")


def _clean(label: str) -> str:
    """A label without what cannot be seen. A list, as `['a', 'b']` or `__label__a __label__b`, is its items."""
    clean = " ".join(unicodedata.normalize("NFC", re.sub("[\ufeff\u200b\0]", "", label)).split())
    if _PRINTED_LIST.fullmatch(clean):
        return one_label("".join(item).strip() for item in re.findall(_ITEM, clean)) or ""
    if clean.startswith("__label__"):
        return one_label(map(str.strip, clean.split("__label__"))) or ""
    return clean


def _normalised(label: str) -> str:
    """A label without case, a final full stop, full-width letters, or spaces other than those between digits."""
    return _SPACE.sub("", unicodedata.normalize("NFKC", label.casefold())).removesuffix(".")


def _parts(labels: list[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    """The labels that each cell lists. It lists several if each is also used alone, or they come in several orders."""
    alone = set(map(key, labels))
    parts = {label: [label] for label in labels}
    separator_of_all = _column_separator(labels, key)
    for separator in _SEPARATORS:
        pieces = {label: separator.split(label) for label in labels}
        keys = {label: tuple(map(key, pieces[label])) for label in labels}
        orders = Counter(frozenset(order) for order in set(keys.values()))
        for label, order in keys.items():
            is_a_list = len(set(order)) == len(order) > 1 and all(order)
            is_reordered = orders[frozenset(order)] > 1 and not _DECIMAL.fullmatch(label)
            if is_a_list and (alone.issuperset(order) or (is_reordered and not separator_of_all)):
                parts[label] = pieces[label]
    if separator_of_all:
        unparted = [label for label in labels if len(parts[label]) == 1]
        parts |= {label: list(filter(None, separator_of_all.split(label))) or [label] for label in unparted}
    return parts


def _column_separator(labels: list[str], key: Callable[[str], str]) -> re.Pattern[str] | None:
    """Find what separates labels throughout a column, where a few labels make many sets of differing sizes."""
    for separator in *_SEPARATORS, *_RARE_SEPARATORS:
        sets = {frozenset(map(key, filter(None, separator.split(label)))) for label in labels}
        uses = Counter(part for each in sets for part in each)
        joined = [each for each in sets if len(each) > 1]
        alone = {part for each in sets if len(each) == 1 for part in each}
        # Where most labels are rare, few sets recombine them. The common ones still show what separates.
        if separator in _SEPARATORS and sum(each <= alone for each in joined) >= max(3, len(joined) / 20):
            return separator
        recombined = sum(all(uses[part] > 1 for part in each) for each in joined)
        if recombined < max(3, len(joined) / 2) or len(sets) <= len(uses) or len(set(map(len, sets))) == 1:
            continue
        # Names have spaces and slashes too, as in `very good`. So parts must also be used alone: nearly all of them,
        # unless the sets far outnumber them.
        if separator in _SEPARATORS or len(alone) >= (0.5 if len(sets) >= 2 * len(uses) else 0.9) * len(uses):
            return separator
    return None


def class_notes(labels: pa.ChunkedArray) -> list[str]:
    """Say what a user should know about tidy labels that are taken for classes."""
    sizes, missing = _tally(labels), labels.null_count
    remarks = []
    if missing:
        remarks.append(f"Left {counted(missing, 'row')} with no label out of classification.")
    if combined := sum(size for name, size in sizes.items() if "|" in name):
        remarks.append(f"Found several labels in {counted(combined, 'row')}. Each combination is a class of its own.")
    if rare := sorted((name for name, size in sizes.items() if size < _FEW_ROWS), key=lambda name: (sizes[name], name)):
        remarks.append(
            f"Classes with under {_FEW_ROWS} rows make macro-F1 unsteady: {listed(rare, most=5)}. "
            "Pool them with groups=, or rank by --metric accuracy."
        )
    if placeholders := sorted(filter(_PLACEHOLDER.fullmatch, sizes)):
        remarks.append(f"Kept {listed(placeholders)} among the classes. To mean no label, leave the cell empty.")
    return remarks


def regrouped(labels: Any, path: Path) -> Any:
    """Replace a pandas column of labels with their groups, from the file at `path`."""
    groups = _read_groups(path)
    found = {label: _group_of(label, groups) for label in labels.dropna().unique()}
    if ungrouped := sorted(label for label, group in found.items() if not group):
        raise BenchboxError(f"{path.name} gives no group for {len(ungrouped):,} labels, such as {ungrouped[0]!r}.")
    return labels.map(found)


def _group_of(label: str, groups: dict[str, str]) -> str | None:
    """Look a label up. Several labels that have no group together each get their own."""
    each = [groups.get(folded(part)) for part in label.split("|")]
    return groups.get(folded(label)) or (one_label(each) if all(each) else None)


def _read_groups(path: Path) -> dict[str, str]:
    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line in spreadsheet.read_rows(path):
        row = {folded(name): value.strip() for name, value in line.items()}
        if not {"label", "group"} <= row.keys():
            raise BenchboxError(f"{path.name} needs the columns `label` and `group`.")
        check_format(path.name, spreadsheet.number(row.get("format") or "1") or 0, GROUPS_FORMAT)
        group = spellings.setdefault(folded(row["group"]), row["group"])
        if groups.setdefault(folded(row["label"]), group) != group:
            raise BenchboxError(f"{path.name} puts the label {row['label']!r} in two groups.")
    return groups
