"""Every supervised row says what its whole pipeline costs to serve."""

import pytest

import benchbox
from benchbox.results.cheapest import cheapest_tie
from benchbox.results.rankings import rankings

STEPS = """
    import zlib
    import numpy as np
    import benchbox
    from benchbox.tasks import counted_as

    def spend(per_call, per_text, texts):
        with counted_as() as duration:
            duration.seconds = per_call + per_text * len(texts)

    def clean(texts):
        spend(0, 1000, texts)
        return texts

    class Encoder:
        def fit(self, texts, labels=None):
            return self

        def transform(self, texts):
            spend(120_000, 10_000, texts)
            return np.array([np.random.default_rng(zlib.crc32(text.encode())).random(4) for text in texts])

        def external_bytes(self):
            return {"weights": 10**9}

    class Slow:
        def fit(self, features, labels):
            self.label = labels[0]

        def predict(self, features):
            spend(4_000_000, 0, features)
            return [self.label] * len(features)

    class Remote(Slow):
        probe_tolerance = None

        def predict(self, features):
            if len(features) == 1:
                raise SystemExit("This call was not needed.")
            return super().predict(features)

        def external_bytes(self):
            return {"a model on a server": None}

    class Batches(Slow):
        def predict(self, features):
            assert len(features) > 1
            return super().predict(features)

    @benchbox.hookimpl
    def benchbox_preprocessors():
        return [benchbox.Preprocessor("clean", lambda: clean)]

    @benchbox.hookimpl
    def benchbox_featurisers():
        return [benchbox.Featuriser("encoder", lambda: Encoder(), produces="dense", learns=False)]

    @benchbox.hookimpl
    def benchbox_models():
        return [benchbox.Model(each.__name__.lower(), each) for each in (Slow, Remote, Batches)]
"""
STUDY = """
    protocol = "holdout"
    [[grids]]
    preprocessors = "clean"
    featurisers = "encoder"
    models = ["slow", "remote", "batches"]
    [[grids]]
    preprocessors = "clean"
    featurisers = "text"
    models = "pipeline[featuriser=union[featuriser=(encoder,encoder)],model=majority]"
"""


def test_latency_throughput_and_size_cover_every_step(project):
    plugins = [project.write("steps.py", STEPS)]
    board = benchbox.run(project.write("mine.toml", STUDY), datasets=project.write_csv(), plugins=plugins, jobs=1)
    assert list(board.status) == ["ok"] * 4
    board = board.set_index(board.model.str.partition("[")[0])

    slow = board.loc["slow"]
    assert slow.latency_median_ms / 1000 == pytest.approx(1000 + 130_000 + 4_000_000, abs=100)
    in_a_batch = 1000 + (10_000 + 120_000 / 115) + 4_000_000 / slow.n_eval
    assert 1 / slow.texts_per_s == pytest.approx(in_a_batch, abs=100)
    assert 10**9 < slow.model_bytes < 10**9 + 100_000
    assert 10**9 < board.model_bytes["pipeline"] < 10**9 + 100_000

    assert list(board.latency_median_ms[["remote", "batches"]].isna()) == [True, True]
    assert list(board.model_bytes[["remote", "batches"]].isna()) == [True, False]


def line(model, score, latency, p=0.5, price=None):
    where = dict.fromkeys(("study", "dataset", "split", "protocol", "task", "preprocessor", "featuriser"), "x")
    scored = {"status": "ok", "metric": "f1", "f1": score, "p_vs_best": p, "lower_is_better": ""}
    return where | scored | {"model": model, "latency_median_ms": latency, "cost_per_1k": price}


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([line("quick", 0.89, 1), line("beaten", 0.5, 0.1, p=0.001)], "quick"),
        ([line("barely quicker", 0.89, 9)], "best"),
        ([line("paid", 0.89, 1, price=0.2), line("untimed", 0.89, None)], "best"),
        ([], None),
    ],
)
def test_the_cheapest_pipeline_that_ties_with_the_best(others, expected):
    (ranking,) = rankings([line("best", 0.9, 10, p=None), *others])
    found = cheapest_tie(ranking)
    assert (found and found.first["model"]) == expected
