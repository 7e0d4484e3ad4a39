"""Runs a featuriser that learns nothing over a dataset once, in shards that can go to different cores."""

import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from benchbox import precomputed
from benchbox.errors import PluginError
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Featuriser
from benchbox.stages.stage import Entry, Facts
from benchbox.stages.table import Table

SHARD_ROWS = 16_384


def precompute(folder: Path, table: Entry, texts: Entry, featuriser: Component[Featuriser], start: int) -> Facts:
    shard = Table(texts).arrow["text"].slice(start, SHARD_ROWS).to_pylist()
    transformer = featuriser.build()
    started = time.perf_counter()
    vectors = np.asarray(transformer.transform(shard))
    seconds = time.perf_counter() - started
    if vectors.ndim != 2 or len(vectors) != len(shard):
        raise PluginError(f"The featuriser {featuriser.name} returned shape {vectors.shape} for {len(shard):,} texts.")
    np.save(folder / "vectors.npy", vectors)
    return {"featuriser": featuriser.key, "start": start, "seconds": seconds}


def providing(texts: Entry, shards: Mapping[str, Entry]) -> AbstractContextManager[None]:
    strings = Table(texts).strings() if shards else []
    lookups = {}
    for key in {shard.facts["featuriser"] for shard in shards.values()}:
        own = [shard for shard in shards.values() if shard.facts["featuriser"] == key]
        rows: dict[str, Any] = {}
        for shard in own:
            vectors, start = np.asarray(np.load(shard.folder / "vectors.npy", mmap_mode="r")), shard.facts["start"]
            rows.update(zip(strings[start : start + len(vectors)], vectors, strict=True))
        lookups[key] = precomputed.Lookup(rows, sum(shard.facts["seconds"] for shard in own) / len(strings))
    return precomputed.providing(lookups)
