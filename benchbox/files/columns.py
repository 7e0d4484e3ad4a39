"""Which column is the text, which the label, and so on."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from benchbox.errors import BenchboxError, unknown
from benchbox.files.labels import flaw_as_classes
from benchbox.files.layout import SPLITS
from benchbox.files.options import LABEL_NAMES, TEXT_NAMES, Options, fold
from benchbox.files.strings import is_blank
from benchbox.plugins.selectors import Selector, write_value
from benchbox.wording import listed

_EXTRAS = {
    "split": ("split",),
    "date": ("date", "published", "published at", "created", "created at", "timestamp", "datetime"),
    "title": ("title", "headline"),
}
_SAMPLE_ROWS = 1_000
_WORD = re.compile(
    r"(?<!\S)[^\W\d_][^\s\d]|[\u0e00-\u0eff\u3040-\u9fff]{2}"
)  # Thai, Japanese and Chinese have no spaces.
_IDENTIFIER = re.compile(r"(.* )?(id|index|key|uuid|url|file|row)|unnamed: \d+|index level \d+")


@dataclass(frozen=True)
class Roles:
    text: tuple[str, ...]
    others: dict[str, str] = field(default_factory=dict)
    """The column for each of label, split, date and title that has one."""
    no_label: str | None = None
    """Why there is no label column, and what to do about it."""


def choose_roles(table: pa.Table, source: str, options: Options) -> Roles:
    text, others = text_columns(table, source, options), {}
    for role, usual in _EXTRAS.items():
        asked = getattr(options, role)
        if asked is False:
            continue
        found = [find(table, asked, source)] if asked else [each for name in usual for each in _named(table, name)]
        if found and (asked or fold(found[0]) != fold(options.label or "")):
            others[role] = found[0]
    if options.label:
        if (label := find(table, options.label, source)) in text:
            raise BenchboxError(f"The column {label!r} is the label, so it cannot be part of the text too.")
        return Roles(text, {"label": label} | others)
    candidates = _label_candidates(table.drop_columns(list({*text, *others.values()})))
    if len(candidates) == 1:
        if flaw := flaw_as_classes(table[candidates[0]]):
            return Roles(text, others, f"Did not take {listed(candidates)} as the label. {flaw}")
        return Roles(text, {"label": candidates[0]} | others)
    return Roles(text, others, _undecided("label", candidates, table, source, options))


def text_columns(table: pa.Table, source: str, options: Options) -> tuple[str, ...]:
    if options.text_columns:
        return tuple(find(table, name, source) for name in options.text_columns)
    free = [name for name in table.column_names if fold(name) != fold(options.label or "")]
    candidates = _text_candidates(table.select(free).slice(0, _SAMPLE_ROWS))
    if len(candidates) != 1:
        raise BenchboxError(_undecided("text", candidates, table, source, options))
    return (candidates[0],)


def find(table: pa.Table, name: str, source: str) -> str:
    """The column that a user means by a name."""
    matches = _named(table, name)
    if not matches:
        raise unknown(f"column of {Path(source).name}:", name, table.column_names)
    return matches[0]


def _named(table: pa.Table, name: str) -> list[str]:
    return [name] if name in table.column_names else [each for each in table.column_names if fold(each) == fold(name)]


def _text_candidates(table: pa.Table) -> list[str]:
    names = table.column_names
    likely = [name for name in names if fold(name) in TEXT_NAMES or _is_prose(table[name])]
    wordy = [name for name in names if fold(name) not in LABEL_NAMES and _words_per_cell(table[name]) > 0]
    varied = [name for name in wordy if not _is_categorical(table[name])]
    return _named(table, "text") or likely or varied or (names if len(names) == 1 else wordy)


def _label_candidates(table: pa.Table) -> list[str]:
    names = [name for name in table.column_names if not _IDENTIFIER.fullmatch(fold(name))]
    if named := _named(table, "label") or [name for name in names if fold(name) in LABEL_NAMES]:
        return named
    repeating = (name for name in names if _is_categorical(table[name]))
    return sorted(repeating, key=lambda name: len(table[name].unique()))


def _present(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.filter(pc.invert(is_blank(column)))


def _words_per_cell(column: pa.ChunkedArray) -> float:
    starts = pc.utf8_slice_codeunits(_present(column), 0, 100).to_pylist()
    return sum(len(_WORD.findall(start)) for start in starts) / max(len(starts), 1)


def _is_prose(column: pa.ChunkedArray) -> bool:
    words, present = _words_per_cell(column), _present(column)
    return len(present) > len(column) / 10 and (
        words >= 5 or (words > 2.5 and len(present.unique()) > len(present) / 2)
    )


def _is_categorical(column: pa.ChunkedArray) -> bool:
    present = _present(column)
    values = present.unique()
    is_split = all(fold(value) in SPLITS for value in values[:10].to_pylist())
    return 1 < len(values) <= len(present) * 0.7 and len(present) > len(column) / 10 and not is_split


def _undecided(role: str, candidates: list[str], table: pa.Table, source: str, options: Options) -> str:
    found = f"It could be {listed(candidates)}" if candidates else f"Its columns are {listed(table.column_names)}"
    path = Path(source).relative_to(Path.cwd()) if Path(source).is_relative_to(Path.cwd()) else Path(source)
    given = options.given | {role: candidates[0] if candidates else "COLUMN"}
    typed = str(Selector(str(path), {name: write_value(value) for name, value in given.items()}))
    example = f'"{typed}"' if "'" in typed and not re.search(r'["$`\\!]', typed) else shlex.quote(typed)
    joined = write_value(tuple(candidates[:2]))
    joining = f", or join several with text={joined}" if role == "text" and candidates else ""
    return f"Cannot tell which column of {path.name} is the {role}. {found}. Name it, as in {example}{joining}."
