"""From raw texts to features."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchbox.errors import PluginError
from benchbox.features import fit_transform, is_sparse, row_count
from benchbox.listeners import progress
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Featuriser, Preprocessor
from benchbox.precomputed import timed
from benchbox.sequences import Sequences
from benchbox.stages.seeding import uses_seed
from benchbox.stages.sharing import providing
from benchbox.stages.split import Fold
from benchbox.stages.stage import Entry, Facts, keep_fitted, save
from benchbox.stages.table import Table, chunks, write_table


def preprocess(folder: Path, table: Entry, preprocessor: Component[Preprocessor], seed: int) -> Facts:
    import pyarrow as pa

    function, source = preprocessor.build(seed), Table(table)
    keep_fitted(folder, "preprocessor", function)
    schema = pa.schema({"text": pa.large_string()})

    def parts() -> Iterator[Any]:
        done = 0
        for chunk in chunks(source.arrow["text"]):
            yield pa.table({"text": cleaned(preprocessor.name, function, chunk)}, schema)
            done += len(chunk)
            progress(f"{done:,} texts", done / len(source))

    write_table(folder, parts(), schema)
    return {}


def cleaned(name: str, function: Callable[[list[str]], Any], texts: list[str]) -> list[str]:
    """A preprocessor's output, checked."""
    expected = len(texts)
    try:
        output = function(texts)
    except AttributeError as error:
        if error.obj is texts:
            raise PluginError(f"The preprocessor {name} treats its list of texts as one text: {error}.") from error
        raise
    if isinstance(output, str) or not isinstance(output, Iterable):
        raise PluginError(f"The preprocessor {name} returned {type(output).__name__}, not a list of strings.")
    strings = list(output)
    if len(strings) != expected:
        raise PluginError(f"The preprocessor {name} returned {len(strings):,} texts for {expected:,}.")
    if wrong := [kind for kind in set(map(type, strings)) if not issubclass(kind, str)]:
        raise PluginError(f"The preprocessor {name} returned {wrong[0].__name__} where a string is needed.")
    return strings


def featurise(
    folder: Path,
    table: Entry,
    texts: Entry,
    split: Entry,
    featuriser: Component[Featuriser],
    fold: str,
    seed: int,
    **shards: Entry,
) -> Facts:
    rows: Fold = split.load(fold)
    labels = None if fold == "all" else Table(table).label_names(rows.train)
    with providing(texts, shards):
        return _featurise(folder, texts, featuriser, rows, labels, seed)


def _featurise(
    folder: Path, texts: Entry, featuriser: Component[Featuriser], rows: Fold, labels: Any, seed: int
) -> Facts:
    transformer = featuriser.build(seed)
    train = Table(texts).strings(rows=rows.train)
    features, fit_s = timed(fit_transform, transformer, train, labels)
    save(folder, "train", checked(featuriser, features, len(rows.train)))
    del train, features
    keep_fitted(folder, "transformer", transformer)
    scored = Table(texts).strings(rows=rows.scored)
    features, transform_s = timed(transformer.transform, scored) if scored else (None, 0.0)
    save(folder, "scored", checked(featuriser, features, len(scored)) if scored else None)
    return {"fit_s": fit_s, "transform_s": transform_s, "uses_seed": uses_seed(featuriser, transformer)}


def checked(featuriser: Component[Featuriser], features: Any, expected: int) -> Any:
    """A featuriser's output, if it has a row for each text and is of the kind declared."""
    declared = featuriser.declaration.produces
    kind = "sequence" if declared == "sequence" else _kind_of(features)
    if kind not in (("sparse", "dense") if declared == "matrix" else (declared,)):
        raise PluginError(f"The featuriser {featuriser.name} declares produces={declared!r} but returned {kind}.")
    found = row_count(features)
    if found != expected:
        raise PluginError(f"The featuriser {featuriser.name} returned {found:,} rows for {expected:,} texts.")
    return np.asarray(features) if kind == "dense" else features


def _kind_of(features: Any) -> str:
    if is_sparse(features):
        return "sparse"
    if isinstance(features, Sequences):
        return "sequence"
    is_series = isinstance(features, Iterable) and not hasattr(features, "columns")
    if is_series and isinstance(next(iter(features), None), str):
        return "text"
    return "dense" if np.ndim(features) == 2 else type(features).__name__
