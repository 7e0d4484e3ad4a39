"""Recommenders: models that find the rows most like a query."""

from typing import Any

import benchbox

Models = list[benchbox.Component[benchbox.Model]]
Featurisers = list[benchbox.Component[benchbox.Featuriser]]

# A default selector is resolved like a given one, so the factory still receives components.
_KEYWORDS: Any = "tfidf[lowercase=False,sublinear_tf=True]"
_MEANING: Any = "minilm"
_MODEL: Any = "cosine"


def cosine() -> Any:
    """Exact cosine similarity: from an inverted index for sparse features, and by a scan for dense ones."""
    from benchbox_recommend.exact import Cosine

    return Cosine()


def cosine_brute() -> Any:
    """Exact cosine similarity as published: the query against every row, then a full sort."""
    from benchbox_recommend.brute import BruteCosine

    return BruteCosine()


def bm25(k1: float = 1.2, b: float = 0.75) -> Any:
    """Okapi BM25 over term counts. `k1` is how slowly repeats stop counting, `b` how much long texts are held back."""
    from benchbox_recommend.okapi import BM25

    _check(k1 >= 0 and 0 <= b <= 1, "bm25", "k1 should be at least 0, and b from 0 to 1")
    return BM25(k1, b)


def approximate(recall: float = 0.97, seed: int = 0) -> Any:
    """Cosine similarity for dense features, from a Faiss index that looks only in the cells nearest the query.

    It looks in as few as reach `recall` on one sample of rows, and reports the recall of another sample.
    """
    from benchbox_recommend.cells import Approximate

    _check(0 < recall <= 1, "approximate", "recall should be above 0 and at most 1")
    return Approximate(recall, seed)


def hybrid(
    keywords: Featurisers = _KEYWORDS,
    meaning: Featurisers = _MEANING,
    weight: float = 0.4,
    emphasis: float = 0.15,
    feedback: float = 0.5,
    seed: int = 0,
) -> Any:
    """A weighted sum of two similarities: that of sparse `keywords`, times `weight`, and that of dense `meaning`.

    `emphasis` centres the dense vectors and favours the directions in which the corpus varies most. `feedback`
    moves the dense query that share of the way to the mean of its 30 nearest rows. At 0, each does nothing.
    """
    from benchbox_recommend.mixing import Hybrid

    in_range = all(0 <= value <= 1 for value in (weight, emphasis, feedback))
    _check(in_range, "hybrid", "weight, emphasis and feedback should be from 0 to 1")
    sparse, dense = _featuriser(keywords, "keywords", "sparse"), _featuriser(meaning, "meaning", "dense")
    return Hybrid(sparse.build(seed), dense.build(seed), cosine(), approximate(seed=seed), weight, emphasis, feedback)


def diverse(model: Models = _MODEL, strength: float = 0.5, candidates: int = 50, seed: int = 0) -> Any:
    """Re-ranks a model's best `candidates`. Each loses `strength` times its likeness to a hit above it."""
    from benchbox_recommend.reranking import Diverse

    _check(len(model) == 1 and model[0].declaration.task == "recommend", "diverse", "model should be one recommender")
    _check(0 <= strength < 1 and candidates > 0, "diverse", "strength should be from 0 to below 1, candidates above 0")
    return Diverse(model[0].build(seed), strength, candidates)


def random_picks(seed: int = 0) -> Any:
    """Recommends at random: the floor for any other recommender."""
    from benchbox_recommend.chance import RandomPicks

    return RandomPicks(seed)


def _featuriser(given: Featurisers, parameter: str, kind: str) -> benchbox.Component[benchbox.Featuriser]:
    suitable = len(given) == 1 and given[0].declaration.produces == kind
    _check(suitable, "hybrid", f"{parameter} should be one featuriser that gives {kind} features")
    return given[0]


def _check(holds: bool, model: str, requirement: str) -> None:
    if not holds:
        raise benchbox.BenchboxError(f"For the model {model}, {requirement}.")


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    def model(name: str, factory: Any, *requires: str, **options: Any) -> benchbox.Model:
        return benchbox.Model(name, factory, task="recommend", requires=requires, **options)

    any_kind = ("sparse", "dense", "text")
    featurisers = dict.fromkeys(["keywords", "meaning"], benchbox.Featuriser)
    return [
        model("cosine", cosine, "numba"),
        model("cosine-brute", cosine_brute, "scikit-learn", cost=10),
        model("bm25", bm25, "numba", accepts=("sparse",)),
        model("approximate", approximate, "faiss-cpu", accepts=("dense",), cost=10),
        model("hybrid", hybrid, "faiss-cpu", "numba", accepts=("text",), selectors=featurisers, cost=10),
        model("diverse", diverse, accepts=any_kind, selectors={"model": benchbox.Model}),
        model("random-picks", random_picks, accepts=any_kind, cost=0.1),
    ]
