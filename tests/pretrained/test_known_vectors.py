"""A text is embedded once, however its file changes."""

import numpy as np
import pytest

from benchbox import Featuriser
from benchbox.engine import model_stages
from benchbox.engine.cache import Cache
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from benchbox.study.single import load_table
from benchbox_embed.embedding import Embed
from harness import labelled_rows


@pytest.fixture
def shard(project, make_bert, monkeypatch):
    """Runs the stage in this process. It gives the entry, and the texts that reached the encoder."""
    make_bert(project.folder / "encoder")
    embedded, transform = [], Embed.transform
    monkeypatch.setattr(Embed, "transform", lambda self, texts: embedded.extend(texts) or transform(self, texts))
    keys = (f"{number:032}" for number in range(100))

    def run(rows, options="", fresh=False):
        embedded.clear()
        featuriser = resolve_one(Registry.discover(), Featuriser, f"embed[model=encoder{options}]")
        with load_table(project.write_csv(rows=rows)) as table:

            def make(folder):
                return model_stages.precompute(folder, table.entry, table.entry, featuriser, 0, fresh)

            return Cache().remember(next(keys), make, scope=featuriser.scope), sorted(embedded)

    return run


def vectors(entry):
    return np.load(entry.folder / "vectors.npy")


def test_only_new_texts_are_embedded_and_all_keep_their_cost(shard, project, make_bert):
    rows = labelled_rows(60)
    first, embedded = shard(rows[:50] + rows[:5])
    assert embedded == sorted(row["text"] for row in rows[:50])

    grown, embedded = shard(rows[::-1])
    assert embedded == sorted(row["text"] for row in rows[50:])
    assert grown.facts["seconds"] > first.facts["seconds"] * 50 / 55
    assert grown.facts["latency_s"] == first.facts["latency_s"]

    anew, embedded = shard(rows[::-1], fresh=True)
    assert len(embedded) == 60
    np.testing.assert_allclose(vectors(grown), vectors(anew), atol=0.005)

    assert len(shard(rows, ",max_tokens=2")[1]) == 60
    for entry in first, grown, anew:
        np.save(entry.folder / "vectors.npy", np.zeros_like(vectors(entry)))
    assert len(shard(rows)[1]) == 60, "Damaged entries are not used."
    assert shard(rows)[1] == []
    make_bert(project.folder / "encoder", seed=1)
    assert len(shard(rows)[1]) == 60, "Nor are those of the folder's earlier weights."
