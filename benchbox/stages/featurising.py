"""From raw texts to features."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchbox.listeners import progress
from benchbox.pipeline.pipeline import Cleaner, Transformer
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Featuriser, Preprocessor, Task
from benchbox.precomputed import timed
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
            yield pa.table({"text": Cleaner(preprocessor.name, function)(chunk)}, schema)
            done += len(chunk)
            progress(f"{done:,} texts", done / len(source))

    write_table(folder, parts(), schema)
    return {}


def featurise(
    folder: Path,
    table: Entry,
    texts: Entry,
    split: Entry,
    featuriser: Component[Featuriser],
    fold: str,
    seed: int,
    task: Component[Task] | None,
    **shards: Entry,
) -> Facts:
    rows: Fold = split.load(fold)
    labels = None
    if task:
        evaluator = task.build()
        target = evaluator.target(Table(table).labelling)
        labels = evaluator.decode(target.encoded[rows.train], target.details)
    with providing(texts, shards):
        return _featurise(folder, texts, featuriser, rows, labels, seed)


def _featurise(
    folder: Path, texts: Entry, featuriser: Component[Featuriser], rows: Fold, labels: Any, seed: int
) -> Facts:
    transformer = Transformer.of(featuriser, featuriser.build(seed))
    train = Table(texts).strings(rows=rows.train)
    features, fit_s = timed(transformer.fit_transform, train, labels)
    save(folder, "train", features)
    del train, features
    keep_fitted(folder, "transformer", transformer.built)
    scored = Table(texts).strings(rows=rows.scored)
    features, transform_s = timed(transformer.transform, scored) if scored else (None, 0.0)
    save(folder, "scored", features)
    return {"fit_s": fit_s, "transform_s": transform_s, "uses_seed": uses_seed(featuriser, transformer.built)}
