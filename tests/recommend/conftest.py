import csv

import numpy as np
import pytest

import benchbox

ARTICLES = [
    ("Harbour ferry delayed", "harbour ferry delayed by dense fog", "travel"),
    ("Ferry copy", "Harbour  ferry delayed by DENSE fog", "travel"),
    ("Harbour ferry delayed", "harbour ferry delayed again by strikes", "travel"),
    ("Fog closes airport", "dense fog closes airport", "travel"),
    ("Ferry fares north", "ferry fares north", "travel"),
    ("Ferry fares south", "ferry fares south", "money"),
    ("Bread prices", "bread prices climb", "money"),
    ("Only stop words", "and the of", "money"),
    ("Погода", "туман над гаванью", "travel"),
    ("Туман", "туман рассеялся", "travel"),
    ("[bold]Ferry\x1b[2J[/bold]", "airport lounge reopens", "travel"),
]

STRANGER = """
import benchbox


def neighbours(metric: str = "minkowski"):
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(metric=metric)


def projected():
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    return make_pipeline(TfidfVectorizer(), TruncatedSVD(8, random_state=0))


class Spy:
    def fit(self, features, labels=None):
        assert labels is None
        return self

    def kneighbors(self, queries, n_neighbors):
        return [0.5], [1]


@benchbox.hookimpl
def benchbox_models():
    return [benchbox.Model("neighbours", neighbours, task="recommend"), benchbox.Model("spy", Spy, task="recommend")]


@benchbox.hookimpl
def benchbox_featurisers():
    return [benchbox.Featuriser("projected", projected, produces="dense")]
"""


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


@pytest.fixture
def articles(tmp_path):
    return write(tmp_path / "articles.csv", ["title", "text", "label"], ARTICLES)


@pytest.fixture
def topics(tmp_path):
    """900 texts, each of words from one of three overlapping vocabularies."""
    generator = np.random.default_rng(0)
    words = (generator.integers(40 * (row % 3), 40 * (row % 3) + 45, 8) for row in range(900))
    rows = [(f"Story {row}", " ".join(f"w{word}" for word in each), f"t{row % 3}") for row, each in enumerate(words)]
    return write(tmp_path / "topics.csv", ["title", "text", "label"], rows)


@pytest.fixture(scope="session")
def stranger(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "recommending_stranger.py"
    path.write_text(STRANGER)
    return path


@pytest.fixture
def minilm():
    from benchbox_embed import minilm

    try:
        for precision in "int8", "float32":
            minilm(precision).transform(["a word"])
    except benchbox.Unavailable as reason:
        pytest.skip(str(reason))
    return minilm
