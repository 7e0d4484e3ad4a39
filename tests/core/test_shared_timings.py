"""Vectors that are made once still count in the times of every row that uses them."""

import numpy as np

import benchbox
from benchbox.spec import shared_vectors

DEAR = """
    import time, zlib
    import numpy as np
    import benchbox

    class Dear:
        '''It moves the worker's clock on by 1,000 seconds for each text.'''

        def fit(self, texts, labels=None):
            return self

        def transform(self, texts):
            clock = time.perf_counter
            time.perf_counter = lambda: clock() + 1000 * len(texts)
            draws = (np.random.default_rng(zlib.crc32(text.encode())) for text in texts)
            return np.array([each.random(4) for each in draws], np.float32)

    @benchbox.hookimpl
    def benchbox_featurisers():
        return [benchbox.Featuriser("dear", lambda: Dear(), produces="dense", learns=False)]
"""


def test_every_task_and_wrapper_counts_each_shared_vector_once(project):
    study = """
        protocol = "holdout"
        [[grids]]
        featurisers = "dear"
        models = ["svm", "kmeans[n_clusters=2]", "cosine-brute"]
        [[grids]]
        featurisers = "text"
        models = [
            "hybrid[meaning=dear]",
            "diverse[model=hybrid[meaning=dear]]",
            "blend[model=(pipeline[featuriser=dear,model=svm],pipeline[featuriser=dear,model=logreg])]",
        ]
    """
    plugins = [project.write("dear.py", DEAR)]
    board = benchbox.run(project.write("mine.toml", study), datasets=project.write_csv(), plugins=plugins, jobs=1)
    assert list(board.status) == ["ok"] * 6
    assert list((board.fit_s / 1000).round()) == list(board.n_train)
    classifiers = board[board.task == "classify"]
    assert list((classifiers.predict_s / 1000).round()) == list(classifiers.n_eval)


def test_copies_and_texts_that_training_saw_cost_what_they_would_alone():
    with shared_vectors.providing({"key": shared_vectors.Lookup({"text": np.zeros(2)}, seconds_per_text=1000)}):
        transform = shared_vectors.looking_up("key", None).transform
        charged = [round(shared_vectors.timed(transform, ["text"] * rows)[1] / 1000) for rows in (3, 1)]
    assert charged == [3, 1]
