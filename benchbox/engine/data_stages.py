"""The stages that load a dataset into a table, fingerprint it, and divide its rows into folds."""

import contextlib
import hashlib
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.digests import digest
from benchbox._utils.errors import BenchboxError, PluginError, blaming
from benchbox._utils.folds import Rows
from benchbox._utils.words import is_unspaced
from benchbox.data import row_numbers
from benchbox.data.attrs import attrs_of
from benchbox.data.audit import measure
from benchbox.data.near_copies import near_copy_ids, read_words
from benchbox.data.readers import read_dataset
from benchbox.data.side_columns import located
from benchbox.data.splitting import Procedure, Sides, Splitter
from benchbox.data.table import UNLABELLED, Table, chunks, first_rows, folded, slices, write_table
from benchbox.engine.stage import Entry, Facts, save
from benchbox.pipeline.evaluator import SupervisedEvaluator, Target, build_evaluator
from benchbox.pipeline.giveaways import describe_columns, giveaways
from benchbox.registry.component import Component
from benchbox.spec.declarations import Dataset, Protocol, Task

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_REPLY = re.compile(r"\s*(?:(?:re|fwd?|aw|wg)\s*:\s*)+(?=\S)")
_CACHED_BYTES = 1 << 18  # Work on this much text stays in a processor's cache.
EVERYTHING = "everything"
"""The fold that trains on all the labelled rows, for a final export."""


class TableFacts(TypedDict):
    """What is known of a loaded table without opening it."""

    rows: int
    class_counts: dict[str, int]
    texts: str
    """A digest of the texts."""
    content: str
    """A digest of every column, and of the part that side columns play."""
    fingerprint: str
    """A short digest of the texts, labels, given splits and side columns, which records show."""
    examples: str
    """The same without the side columns. Rows that share it can be paired."""
    notes: list[str]
    unspaced: bool
    """Its script puts no spaces between words."""
    text_columns: list[str]
    column_names: dict[str, str]
    files: list[str]
    """The names of the user's files that it was read from."""
    numbering: str
    """A digest of where each row lies in them."""
    side_columns: dict[str, str]
    """Each one's name in the user's data, and in the table."""
    column_weight: float | None
    no_label: str | None
    """Why it has no labels, if a reader could tell."""
    not_classes: str | None
    class_notes: list[str]
    expires: float | None


def load(folder: Path, dataset: Component[Dataset], seed: int, base: Path, keep_blank: bool) -> TableFacts:
    """Build the dataset, and write it as a table with its labels and copies numbered."""
    import pandas as pd
    import pyarrow as pa

    from benchbox.data.labels import regrouped
    from benchbox.data.tidying import classes_by_split, tidy, unlabelled_splits, without_placeholders

    with contextlib.chdir(base):
        frame = dataset.build(seed)
    if not isinstance(frame, pd.DataFrame):
        raise PluginError(f"The dataset {dataset.name} returned {type(frame).__name__}, not a DataFrame.")
    if keep_blank:
        attrs_of(frame)["empty_texts"] = "keep"
    # Another plugin may have read a file and then moved its rows.
    files = attrs_of(frame)["row_numbers"] if _reads_a_file(dataset) else []
    frame = tidy(frame)
    places = row_numbers.locate(files, frame.index.to_numpy())
    np.save(folder / "places.npy", places)
    frame = without_placeholders(frame)
    if dataset.groups and "label" in frame:
        frame["label"] = regrouped(frame["label"], base / Path(dataset.groups).expanduser())
    table = pa.table({str(name): pa.array(frame[name].astype("str"), pa.large_string()) for name in frame})
    write_table(folder, [table], table.schema)
    class_counts = _index_labels(folder, frame)
    texts = _index_texts(folder, table["text"], np.load(folder / "labels.npy"))
    columns = {name: _digest_column(table[name]) for name in table.column_names if name != "text"}
    side = _side_columns(dataset, frame)
    examples = digest(texts, columns.get("label"), columns.get("split"))[:16]
    return {
        "rows": len(frame),
        "class_counts": class_counts,
        "texts": texts,
        "content": digest(texts, columns, side, dataset.column_weight, attrs_of(frame).get("text_columns")),
        "fingerprint": digest(examples, [columns[name] for name in side.values()])[:16] if side else examples,
        "examples": examples,
        "notes": [*map(str, attrs_of(frame).get("notes", ())), *unlabelled_splits(frame)],
        "not_classes": attrs_of(frame).get("not_classes"),
        "class_notes": [*attrs_of(frame).get("class_notes", ()), *classes_by_split(frame)],
        "unspaced": is_unspaced(_openings(table["text"])),
        "text_columns": attrs_of(frame).get("text_columns", []),
        "column_names": attrs_of(frame).get("column_names", {}),
        "files": [name for name, _ in files],
        "numbering": digest(hashlib.sha256(places.tobytes()).hexdigest(), [name for name, _ in files]),
        "side_columns": side,
        "column_weight": dataset.column_weight,
        "no_label": attrs_of(frame).get("no_label"),
        "expires": attrs_of(frame).get("expires"),
    }


def _reads_a_file(dataset: Component[Dataset]) -> bool:
    factory = dataset.declaration.factory
    return isinstance(factory, partial) and factory.func is read_dataset and isinstance(factory.args[0], str | Path)


def _side_columns(dataset: Component[Dataset], frame: "pd.DataFrame") -> dict[str, str]:
    """Find the columns that the selector names, or else the frame itself."""
    asked = dataset.columns or attrs_of(frame).get("side_columns", ())
    found = located([asked] if isinstance(asked, str) else asked, list(frame.columns))
    if dataset.column_weight and not found:
        raise BenchboxError("column_weight= weighs side columns, but there are none. Name them with columns=.")
    return found


def _openings(column: "pa.ChunkedArray") -> list[str]:
    """Take the start of some hundreds of texts, from all over the column."""
    return [column[row].as_py()[:200] for row in range(0, len(column), 1 + len(column) // 500)]


def _index_labels(folder: Path, frame: "pd.DataFrame") -> dict[str, int]:
    codes, classes = frame["label"].factorize(sort=True) if "label" in frame else (np.full(len(frame), UNLABELLED), ())
    np.save(folder / "labels.npy", codes.astype(np.int32))
    splits = frame["split"].factorize()[0] if "split" in frame else np.zeros(len(frame), int)
    np.save(folder / "withheld.npy", ~np.isin(splits, splits[codes != UNLABELLED]))
    return dict(zip(classes, np.bincount(codes[codes != UNLABELLED]).tolist(), strict=True))


def _index_texts(folder: Path, column: "pa.ChunkedArray", labels: NDArray[np.int32]) -> str:
    """Number the distinct texts, their copies and their near-copies, and return a digest of them all."""
    hashes = b"".join(_hashes(part) for part in slices(column))
    short_hashes = np.frombuffer(hashes, "<u8")[::4]
    words = read_words((list(map(_without_reply, chunk)) for chunk in chunks(column, _CACHED_BYTES)), len(column))
    copies = _copy_ids(column, first_rows(words.fingerprints))
    np.save(folder / "text_hashes.npy", short_hashes)
    np.save(folder / "texts.npy", first_rows(short_hashes))
    np.save(folder / "copies.npy", copies)
    np.save(folder / "near_copies.npy", near_copy_ids(words, copies, labels))
    return hashlib.sha256(hashes).hexdigest()


def _copy_ids(column: "pa.ChunkedArray", same_words: NDArray[np.int32]) -> NDArray[np.int32]:
    """Number the copies: texts with the same words that differ only by case, spacing, or a mark such as `Re:`."""
    is_repeated = np.bincount(same_words)[same_words] > 1
    rows = np.flatnonzero(is_repeated)
    texts = (folded(_without_reply(text)) for chunk in chunks(column.filter(is_repeated)) for text in chunk)
    ids = np.arange(len(column), dtype=np.int32)
    ids[rows] = rows[first_rows(np.array([hashlib.sha256(text.encode()).digest() for text in texts], object))]
    return ids


def _without_reply(text: str) -> str:
    lowered = text.casefold()
    reply = _REPLY.match(lowered)
    return lowered[reply.end() :] if reply else lowered


def _hashes(texts: "pa.ChunkedArray") -> bytes:
    return b"".join([hashlib.sha256(text).digest() for text in texts.cast("large_binary").to_pylist()])


def _digest_column(column: "pa.ChunkedArray") -> str:
    """Digest the values end to end, each followed by a byte 0, with a byte 1 for a missing one."""
    import pyarrow as pa
    import pyarrow.compute as pc

    whole = hashlib.sha256()
    nothing, end = pa.scalar("", column.type), pa.scalar("\0", column.type)
    for part in slices(column):
        values = pc.binary_join_element_wise(part, nothing, end).fill_null("\1").combine_chunks()
        as_one_list = pa.LargeListArray.from_arrays([0, len(values)], values)
        whole.update(pc.binary_join(as_one_list, nothing)[0].as_buffer())
    return whole.hexdigest()


@dataclass(frozen=True)
class Fold:
    """The rows that train a pipeline and those that score it, with what ties rows together."""

    train: Rows
    scored: Rows
    overlap: NDArray[np.bool_]
    """Which scored rows have a text that is also in training."""
    copies: NDArray[np.int32]
    """Equal for scored rows that are copies or near-copies of one text."""
    units: NDArray[np.int32]
    """Equal for scored rows that are not independent: near-copies, and the rows of a group in a split by group."""
    train_units: NDArray[np.int32]
    train_dates: NDArray[Any] | None
    by_group: bool
    columns: dict[str, object]
    """What the leaderboard says about these rows."""


def build_procedure(protocol: Component[Protocol], seed: int) -> Procedure:
    """Call a protocol's factory, and check that it gave a `Procedure` that names its first folds."""
    with blaming(f"The protocol {protocol.name}"):
        built = protocol.build(seed)
        if not isinstance(built, Procedure):
            raise PluginError(f"The factory of the protocol {protocol.name} should return a Procedure.")
        if not built.fold_names(built.first_split):
            raise PluginError(f"The protocol {protocol.name} names no fold for its first split.")
    return built


def split(
    folder: Path, table: Entry, protocol: Component[Protocol], split_seed: int, seed: int, task: Component[Task] | None
) -> Facts:
    """Save every fold, and return `notes` and `cautions` on the side columns.

    `task` is None if it learns from no labels.
    """
    data = Table(table)
    procedure = build_procedure(protocol, split_seed)
    evaluator: SupervisedEvaluator | None = build_evaluator(task) if task else None
    target = _target(task.name, evaluator, data) if task and evaluator else None
    strata = target.strata if target else np.zeros(len(data), np.int32)
    splitter = Splitter(data, strata, procedure.split, procedure.group, procedure.seed)
    folds = _folds(protocol.name, procedure, splitter, seed)
    columns = {}
    if evaluator and target:
        for name, sides in folds.items():
            _check(protocol.name, name, sides, strata)
            if procedure.trains:
                evaluator.check_fold(target, name, sides.train, sides.scored)
            columns[name] = _columns(data, sides, procedure, folds)
        folds[EVERYTHING] = Sides(np.flatnonzero(strata != UNLABELLED), np.arange(0))
    for name, sides in folds.items():
        save(folder, name, _fold(splitter, sides, columns.get(name, {})))
    if not target or not procedure.trains:
        return {"notes": [], "cautions": []}
    train = folds[procedure.fold_names(procedure.first_split)[0]].train
    return {"notes": describe_columns(data, train), "cautions": list(giveaways(data, target, train))}


def _target(task: str, evaluator: SupervisedEvaluator, data: Table) -> Target:
    with blaming(f"The task {task}"):
        target = evaluator.target(data.labelling)
    parts = (target.encoded, target.strata) if isinstance(target, Target) else (None,)
    if not all(isinstance(part, np.ndarray) and part.shape[:1] == (len(data),) for part in parts):
        raise PluginError(f"The task {task} should give a Target whose arrays have a line for each row of the data.")
    return target


def _folds(protocol: str, procedure: Procedure, splitter: Splitter, seed: int) -> dict[str, Sides]:
    """Ask a protocol for its folds, and check their form."""
    title = f"The protocol {protocol}"
    with blaming(title):
        folds = procedure.folds(splitter, seed)
    if not isinstance(folds, dict) or not all(isinstance(sides, Sides) for sides in folds.values()):
        raise PluginError(f"{title} should return from `folds` a dict of Sides, by name.")
    for name, sides in folds.items():
        if name == EVERYTHING:
            raise PluginError(f"{title} needs another name for the fold {name}, since `export --refit` uses that one.")
        if not (_are_rows(sides.train, splitter.table) and _are_rows(sides.scored, splitter.table)):
            raise PluginError(f"{title} should give each side of the fold {name} as a NumPy array of row numbers.")
    first = procedure.fold_names(procedure.first_split)
    if absent := [name for name in first if name not in folds]:
        raise PluginError(f"{title} has no fold {absent[0]!r}, which its `first_split` needs.")
    scored = np.concatenate([folds[name].scored for name in first])
    if len(np.unique(scored)) < len(scored):
        raise PluginError(f"{title} scores some rows twice, which would make the intervals too narrow.")
    return folds


def _are_rows(rows: object, table: Table) -> bool:
    return isinstance(rows, np.ndarray) and rows.dtype.kind in "iu" and bool(((rows >= 0) & (rows < len(table))).all())


def load_fold(split: Entry, name: str) -> Fold:
    if not split.pickled(name).exists():
        raise PluginError(f"The protocol proposed a row on {name!r}, but its `folds` gave none of that name.")
    fold: Fold = split.load(name)
    return fold


def _fold(splitter: Splitter, sides: Sides, columns: dict[str, object]) -> Fold:
    texts = splitter.table.ids("texts")
    train, scored = sides.train, sides.scored
    return Fold(
        train,
        scored,
        overlap=np.isin(texts[scored], texts[train]),
        copies=splitter.table.ids("near_copies")[scored],
        units=splitter.units[scored],
        train_units=splitter.units[train],
        train_dates=splitter.dates[train] if splitter.method == "date" else None,
        by_group=splitter.method == "group",
        columns=columns,
    )


def _columns(table: Table, sides: Sides, procedure: Procedure, folds: dict[str, Sides]) -> dict[str, object]:
    """Give a fold's leaderboard columns. By the fingerprints, the gate tells which side's rows have changed."""
    near_copies = table.ids("near_copies")
    train, scored = sides.train, sides.scored
    near_overlap = int(np.isin(near_copies[scored], near_copies[train]).sum())
    pooled = [folds[name] for name in procedure.fold_names(procedure.first_split)]
    if len(pooled) > 1 and any(sides is each for each in pooled):
        train = np.unique(np.concatenate([each.train for each in pooled]))
        scored = np.concatenate([each.scored for each in pooled])
    return {
        "near_overlap": near_overlap,
        "near_copies": sides.regrouped,
        "train_fingerprint": table.fingerprint(train),
        "scored_fingerprint": table.fingerprint(scored),
    }


def _check(protocol: str, name: str, sides: Sides, strata: NDArray[np.int32]) -> None:
    if not len(sides.scored):
        raise BenchboxError(
            f"It has too few distinct texts or groups to set any aside for {name}: {len(sides.train):,} rows are left "
            "to train on and none to score. Near-copies count as one text. Add rows, ask for a larger share or fewer "
            "folds, or let copies cross with the protocol's option split=shuffle."
        )
    if np.isin(sides.scored, sides.train).any():
        raise PluginError(f"The protocol {protocol} trains on rows that it scores, in the fold {name}.")
    if (strata[np.concatenate([sides.train, sides.scored])] == UNLABELLED).any():
        raise PluginError(f"The protocol {protocol} uses rows that have no label, in the fold {name}.")


def audit(folder: Path, table: Entry) -> Facts:
    """Measure the table for the audit of its data."""
    return {"audit": measure(Table(table))}
