"""Recommending: the task, the command, and the models that find the rows most like a query."""

from typing import Annotated, Any

from annotated_types import Ge, Gt, Interval

import benchbox

Share = Annotated[float, Interval(ge=0, le=1)]
Models = list[benchbox.Component[benchbox.Model]]
Featurisers = list[benchbox.Component[benchbox.Featuriser]]

# A default selector is resolved like a given one, so the factory still receives components.
_KEYWORDS: Any = "tfidf[lowercase=False,sublinear_tf=True]"
_MEANING: Any = "minilm"
_MODEL: Any = "cosine"


METRICS = {
    "precision_at_k": "The share of recommendations with the query's label: a proxy for relevance.",
    "ndcg_at_k": "The same, with more weight on the first recommendations.",
    "diversity": "How unlike each other the recommendations in one list are.",
    "explained": "The share of recommendations that have a term in common with the query.",
}


def recommending() -> Any:
    """Find the texts most like each text."""
    from benchbox_recommend.evaluator import Recommending

    return Recommending()


def recommend_command() -> Any:
    """Find the articles most like a headline, a text or a reading history."""
    from benchbox_recommend.command import recommend

    return recommend


def cosine() -> Any:
    """Exact cosine similarity: from an inverted index for sparse features, and by a scan for dense ones."""
    from benchbox_recommend.exact import Cosine

    return Cosine()


def cosine_brute() -> Any:
    """Exact cosine similarity as published: the query against every row, then a full sort."""
    from benchbox_recommend.exact import BruteCosine

    return BruteCosine()


def bm25(k1: Annotated[float, Ge(0)] = 1.2, b: Share = 0.75) -> Any:
    """Okapi BM25 over term counts. `k1` is how slowly repeats stop counting, `b` how much long texts are held back."""
    from benchbox_recommend.inverted_index import BM25

    return BM25(k1, b)


def approximate(recall: Annotated[float, Interval(gt=0, le=1)] = 0.97, seed: int = 0) -> Any:
    """Cosine similarity for dense features, from a Faiss index that looks only in the cells nearest the query.

    It looks in as few as reach `recall` on one sample of rows, and reports the recall of another sample.
    """
    from benchbox_recommend.faiss_index import Approximate

    return Approximate(recall, seed)


def hybrid(
    keywords: Featurisers = _KEYWORDS,
    meaning: Featurisers = _MEANING,
    weight: Share = 0.4,
    emphasis: Share = 0.15,
    feedback: Share = 0.5,
    seed: int = 0,
) -> Any:
    """A weighted sum of two similarities: that of sparse `keywords`, times `weight`, and that of dense `meaning`.

    `emphasis` centres the dense vectors and favours the directions in which the corpus varies most. `feedback`
    moves the dense query that share of the way to the mean of its 30 nearest rows. At 0, each does nothing.
    """
    from benchbox_recommend.hybrid_search import Hybrid

    sparse, dense = _featuriser(keywords, "keywords", "sparse"), _featuriser(meaning, "meaning", "dense")
    return Hybrid(sparse.build(seed), dense.build(seed), cosine(), approximate(seed=seed), weight, emphasis, feedback)


def diverse(
    model: Models = _MODEL,
    strength: Annotated[float, Interval(ge=0, lt=1)] = 0.5,
    candidates: Annotated[int, Gt(0)] = 50,
    seed: int = 0,
) -> Any:
    """Re-ranks a model's best `candidates`. Each loses `strength` times its likeness to a hit above it."""
    from benchbox_recommend.reranking import Diverse

    if len(model) != 1 or model[0].declaration.task != "recommend":
        raise benchbox.BenchboxError("For diverse, model should be one recommender.")
    return Diverse(model[0].build(seed), strength, candidates)


def random_picks(seed: int = 0) -> Any:
    """Recommends at random: the floor for any other recommender."""
    from benchbox_recommend.ranking import RandomPicks

    return RandomPicks(seed)


def _featuriser(given: Featurisers, parameter: str, kind: str) -> benchbox.Component[benchbox.Featuriser]:
    if len(given) != 1 or given[0].declaration.produces != kind:
        raise benchbox.BenchboxError(f"For hybrid, {parameter} should be one featuriser that gives {kind} features.")
    return given[0]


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


@benchbox.hookimpl
def benchbox_tasks() -> list[benchbox.Task]:
    return [
        benchbox.Task(
            "recommend",
            recommending,
            metrics=METRICS,
            method="kneighbors",
            models=("cosine",),
            protocol="all",
            shown=("ndcg_at_k", "diversity"),
            requires=("numba", "scikit-learn"),
        )
    ]


@benchbox.hookimpl
def benchbox_commands() -> list[benchbox.Command]:
    return [benchbox.Command("recommend", recommend_command)]
