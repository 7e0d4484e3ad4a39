"""Which column is the text, which the label, and so on."""

import re
import shlex
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from benchbox._utils.errors import BenchboxError, nearest
from benchbox._utils.numbers import read_numbers
from benchbox._utils.wording import listed
from benchbox.data.labels import are_numbers, why_not_labels
from benchbox.data.readers.formats import one_hot
from benchbox.data.readers.options import LABEL_NAMES, SPLITS, TEXT_NAMES, Options, fold
from benchbox.data.readers.strings import present
from benchbox.data.side_columns import own_role
from benchbox.spec.selectors import Selector, write_value

_EXTRAS = {
    "split": ("split",),
    "date": ("date", "published", "published at", "created", "created at", "timestamp", "datetime"),
    "title": ("title", "headline"),
}
_SAMPLE_ROWS = 1_000
# Thai, Japanese and Chinese have no spaces.
_WORD = re.compile(r"(?<!\S)[^\W\d_][^\s\d]|[\u0e00-\u0eff\u3040-\u9fff]{2}")
_LIST_NAMES = {"tags", "topics", "categories", "classes", "intents", "genres", "emotions"}
_IDENTIFIER = re.compile(r"(.* )?(id|index|key|uuid|url|file|row)|unnamed: \d+|index level \d+")


Columns = tuple[str, ...]


@dataclass(frozen=True)
class Roles:
    """The columns that hold the text, the label and the rest."""

    text: Columns
    label: Columns = ()
    """One column of classes, or a column for each class."""
    others: dict[str, str] = field(default_factory=dict)
    """The column for each of split, date and title that has one."""
    no_label: str | None = None
    """Why there is no label, and what to do about it."""
    side: Columns = ()
    """The columns that models get beside the text."""


class _ColumnProblems:
    """Everything that is wrong or unclear about a table's columns, and the options that would settle it all."""

    def __init__(self, table: pa.Table, path: Path | None, options: Options) -> None:
        self.table = table
        self.path = path
        self.source = path.name if path else "the DataFrame"
        self.problems: list[str] = []
        self._given = options.given
        self._advice: dict[str, object] = {}
        self._footnote = ""

    def add(self, problem: str, **advice: object) -> None:
        """Record a problem, with the option that settles it. An option set to None is to be left out."""
        self.problems.append(problem)
        self._advice |= advice

    def named(self, role: str, names: Columns) -> Columns:
        """The columns that the user means. One that does not exist is a problem."""
        columns = self.table.column_names
        missing = [name for name in names if not _named(self.table, name)]
        for name in missing:
            self.add(_no_such_column(self.table, name, self.source))
        found = [_named(self.table, name) or _closest(name, columns) for name in names]
        meant = tuple(each[0] for each in found) if all(found) else ()
        if missing:
            self._advice[role] = _as_option(meant)
        return meant

    def undecided(self, role: str, candidates: list[Columns]) -> None:
        names = [name for candidate in candidates for name in candidate]
        self.add(f"Cannot tell which column of {self.source} is the {role}. It could be {listed(names)}.")
        self._advice[role] = _as_option(candidates[0])
        several = tuple(names[:2]) if role == "text" else candidates[-1]
        if len(several) > 1 and not self._footnote:
            self._footnote = f", or join several with {role}={write_value(several) if self.path else several}"

    def message(self) -> str:
        if not self._advice:
            return " ".join(self.problems)
        settings = self._given | self._advice
        subject = "it" if len(self._advice) == 1 else "them"
        return f"{' '.join(self.problems)} Name {subject}, as in {self.example(settings)}{self._footnote}."

    def example(self, settings: dict[str, object]) -> str:
        """Write out the dataset with these options, ready to paste. One that is None is left out."""
        settings = {name: value for name, value in settings.items() if value is not None}
        if not self.path:
            arguments = "".join(f", {name}={value!r}" for name, value in settings.items())
            return f"benchbox.read_dataset(frame{arguments})"
        path = self.path.relative_to(Path.cwd()) if self.path.is_relative_to(Path.cwd()) else self.path
        typed = str(Selector(str(path), {name: write_value(value) for name, value in settings.items()}))
        return f'"{typed}"' if "'" in typed and not re.search(r'["$`\\!]', typed) else shlex.quote(typed)


def choose_roles(table: pa.Table, path: Path | None, options: Options) -> Roles:
    """Give each role its column, or refuse with every problem at once. `path` is None for a DataFrame."""
    doubts = _ColumnProblems(table, path, options)
    label = doubts.named("label", options.label_columns)
    side = doubts.named("columns", options.side_columns)
    text = _text(doubts, options, taken=label, side=side)
    others = _others(doubts, options, taken=label)
    if shared := set(label) & set(text):
        doubts.add(f"The column {listed(shared)} is the label, so it cannot be part of the text too.")
    is_refused = bool(doubts.problems)
    if text and not label:
        label = _label(doubts, options, taken={*text, *others.values()}, side=side)
    if not is_refused:
        _refuse_own_roles(side, {"text": text, "label": label, "split": (others.get("split", ""),)}, options)
    if doubts.problems and "split" in others and not _says_splits(table[others["split"]]):
        doubts.add(f"The column {listed([others['split']])} does not say train, validation or test.", split=False)
    if is_refused:
        raise BenchboxError(doubts.message())
    return Roles(text, label, others, no_label=None if label else doubts.message(), side=side)


def _refuse_own_roles(side: Columns, roles: dict[str, Columns], options: Options) -> None:
    for role, names in roles.items():
        if shared := [name for name in side if name in names]:
            was_guessed = role not in options.given
            raise BenchboxError(own_role(shared[0], role) + f" Or name another {role} with {role}=." * was_guessed)


def ignored_prose(table: pa.Table, path: Path | None, options: Options, roles: Roles) -> list[str]:
    """Name the columns of prose that no model reads as text, with the options that join them to it."""
    sample = table.slice(0, _SAMPLE_ROWS)
    unread = [name for name in table.column_names if name not in (*roles.text, *roles.label)]
    prose = [name for name in unread if _is_further_text(name, sample[name])]
    if not prose:
        return []
    text = tuple(name for name in table.column_names if name in (*roles.text, *prose))
    side = tuple(name for name in roles.side if name not in prose)
    settings = options.given | {"text": text, "columns": side or None}
    example = _ColumnProblems(table, path, options).example(settings)
    return [f"No model reads the prose in {listed(prose)}. To join it to the text, use {example}."]


def _is_further_text(name: str, column: pa.ChunkedArray) -> bool:
    """Whether a column holds prose, and not a few long categories."""
    has_usual_name = fold(name) in (*TEXT_NAMES, "subject", "summary") and _words_per_cell(column) > 1
    return (has_usual_name or _is_prose(column)) and len(present(column).unique()) > max(len(present(column)) / 5, 5)


def text_columns(table: pa.Table, path: Path, options: Options) -> Columns:
    """Choose the text's columns alone, as predicting needs."""
    doubts = _ColumnProblems(table, path, options)
    text = _text(doubts, options, taken=(), side=doubts.named("columns", options.side_columns))
    if doubts.problems:
        raise BenchboxError(doubts.message())
    return text


def find(table: pa.Table, name: str, source: str) -> str:
    """The column that a user means by a name."""
    matches = _named(table, name)
    if not matches:
        raise BenchboxError(_no_such_column(table, name, source))
    return matches[0]


def _no_such_column(table: pa.Table, name: str, source: str) -> str:
    short_names = [each for each in table.column_names if len(each) <= 40]
    return (
        f"Unknown column of {source}: {listed([name])}.{nearest(name, short_names)} "
        f"Choices: {listed(table.column_names, most=20)}."
    )


def _named(table: pa.Table, name: str) -> list[str]:
    return [name] if name in table.column_names else [each for each in table.column_names if fold(each) == fold(name)]


def _closest(name: str, columns: list[str]) -> list[str]:
    by_folded = {fold(column): column for column in columns}
    return [by_folded[match] for match in get_close_matches(fold(name), by_folded, n=1)]


def _as_option(columns: Columns) -> str | Columns | None:
    return columns[0] if len(columns) == 1 else columns or None


def _text(doubts: _ColumnProblems, options: Options, taken: Columns, side: Columns) -> Columns:
    """The text's columns. If they are unclear, the likeliest is returned, so that the label can still be judged."""
    if named := doubts.named("text", options.text_columns):
        return named
    free = [name for name in doubts.table.column_names if name not in (*taken, *options.declared_labels)]
    if not free:
        doubts.add(f"{doubts.source} has no column left for the text. Add one beside the labels.")
        return ()
    candidates = _text_candidates(doubts.table.select(free).slice(0, _SAMPLE_ROWS))
    candidates = [name for name in candidates if name not in side] or candidates
    if len(candidates) > 1:
        doubts.undecided("text", [(name,) for name in candidates])
    return (candidates[0],)


def _text_candidates(table: pa.Table) -> list[str]:
    names = table.column_names
    if named := _named(table, "text"):
        return named
    likely = [name for name in names if fold(name) in TEXT_NAMES or _is_prose(table[name])]
    likely = [name for name in likely if not one_hot.is_flag(table[name])]
    wordy = [name for name in names if fold(name) not in LABEL_NAMES and _words_per_cell(table[name]) > 0]
    varied = [name for name in wordy if not is_categorical(table[name])]
    return likely or varied or wordy or names


def _others(doubts: _ColumnProblems, options: Options, taken: Columns) -> dict[str, str]:
    others = {}
    for role, usual in _EXTRAS.items():
        asked = getattr(options, role)
        found = [each for name in usual for each in _named(doubts.table, name) if each not in taken]
        chosen = found if asked is None else doubts.named(role, (asked,) if asked else ())
        if chosen:
            others[role] = chosen[0]
    return others


def _label(doubts: _ColumnProblems, options: Options, taken: set[str], side: Columns) -> Columns:
    """The label's columns if they are clear. Otherwise there are none, and the doubts say why."""
    table = doubts.table.drop_columns(list(taken))
    candidates = _label_candidates(table, options)
    if not all(set(each) <= set(side) for each in candidates):  # Else the user has named the label as a side column.
        candidates = _label_candidates(table.drop_columns([name for name in side if name not in taken]), options)
    objections = {each: why_not_labels(table[each[0]]) for each in candidates}
    usable = [each for each in candidates if not objections[each]]
    if len(candidates) == len(usable) == 1:
        return usable[0]
    if usable:
        doubts.undecided("label", usable)
    elif candidates:
        doubts.add(f"Did not take {listed(candidates[0])} as the label. {objections[candidates[0]]}")
    elif doubts.table.num_columns == 1:
        doubts.add(
            f"Found no label in {doubts.source}, which has only one column. Add a column of labels beside the texts."
        )
    else:
        rest = [name for name in table.column_names if not _IDENTIFIER.fullmatch(fold(name))]
        possible = [name for name in rest if not why_not_labels(table[name]) and len(table[name].unique()) > 1]
        problem = (
            f"Cannot tell which column of {doubts.source} is the label, since none repeats a few values. "
            f"Its columns are {listed(doubts.table.column_names)}."
        )
        if possible:
            doubts.add(problem, label=possible[0])
        else:
            doubts.add(f"{problem} Add a column of labels.")
    return ()


def _label_candidates(table: pa.Table, options: Options) -> list[Columns]:
    declared = [name for name in dict.fromkeys(options.declared_labels) if name in table.column_names]
    names = [name for name in table.column_names if not _IDENTIFIER.fullmatch(fold(name))]
    if named := declared or _named(table, "label") or [name for name in names if fold(name) in LABEL_NAMES]:
        return [(name,) for name in named]
    flags = [name for name in names if one_hot.is_flag(table[name])]
    if not one_hot.recognises(table, flags):
        flags = []
    repeating = [name for name in names if name not in flags and is_categorical(table[name])]
    repeating.sort(key=lambda name: len(table[name].unique()))
    candidates: list[Columns] = [*((name,) for name in repeating), *([tuple(flags)] if flags else [])]
    lists: list[Columns] = [(name,) for name in names if fold(name) in _LIST_NAMES]
    if candidates or lists:
        return candidates or lists
    return [(name,) for name in names if _is_continuous(table[name])]


def _is_continuous(column: pa.ChunkedArray) -> bool:
    """Whether it holds numbers with fractions. Whole numbers that do not repeat may be ids."""
    cells = present(column).slice(0, _SAMPLE_ROWS)
    return are_numbers(cells) and any(number % 1 > 0 for number in read_numbers(cells.to_pylist()))


def _says_splits(column: pa.ChunkedArray) -> bool:
    return all(fold(value or "") in SPLITS for value in column.unique()[:10].to_pylist())


def _words_per_cell(column: pa.ChunkedArray) -> float:
    starts = pc.utf8_slice_codeunits(present(column), 0, 100).to_pylist()
    return sum(len(_WORD.findall(start)) for start in starts) / max(len(starts), 1)


def _is_prose(column: pa.ChunkedArray) -> bool:
    words = _words_per_cell(column)
    cells = present(column)
    return len(cells) > len(column) / 10 and (words >= 5 or (words > 2.5 and len(cells.unique()) > len(cells) / 2))


def is_categorical(column: pa.ChunkedArray) -> bool:
    """Whether a column repeats a few values, as labels do."""
    cells = present(column)
    return 1 < len(cells.unique()) <= len(cells) * 0.7 and len(cells) > len(column) / 10 and not _says_splits(cells)
