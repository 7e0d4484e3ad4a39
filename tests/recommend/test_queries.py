import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import benchbox
from benchbox._utils.errors import PluginError
from benchbox.recommending import UnknownHeadline

FERRY = "Harbour ferry delayed"
HYBRID = "hybrid[keywords=tfidf,meaning=projected,weight=0.25,emphasis=0,feedback=0]"


def rows(hits):
    return [hit.row for hit in hits]


@pytest.mark.parametrize("model", ["cosine", "cosine-brute", "bm25", "neighbours", "neighbours[metric=cosine]"])
def test_no_copy_no_padding_and_ties_by_row(articles, stranger, model):
    recommender = benchbox.recommender(articles, model=model, plugins=[stranger])
    hits = recommender.recommend(FERRY, top_k=100)
    assert rows(hits) == [3, 4, 5]
    assert hits[0].score > hits[1].score == hits[2].score > 0
    assert (hits[0].title, hits[0].shared_terms) == ("Fog closes airport", ("dense", "fog"))
    assert recommender.recommend(FERRY, top_k=2) == hits[:2]
    assert recommender.recommend("Only stop words") == recommender.recommend("Bread prices") == []
    assert recommender.recommend_many([FERRY, "Bread prices"]) == [hits, []]


@pytest.mark.parametrize("model", ["cosine", "cosine-brute"])
def test_a_long_tie_is_cut_the_same_way(tmp_path, model):
    texts = ["apple", *(f"apple word{number}" for number in range(200))]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "unlabelled.csv", index=False)
    recommender = benchbox.recommender(tmp_path / "unlabelled.csv", model=model)
    assert rows(recommender.recommend("apple")) == rows(recommender.recommend_many(["apple"])[0]) == [1, 2, 3, 4, 5]


def test_headlines_match_in_any_case_spacing_and_script(articles):
    recommender = benchbox.recommender(articles)
    assert recommender.recommend(" harbour  FERRY delayed") == recommender.recommend(FERRY)
    assert [(hit.row, hit.shared_terms) for hit in recommender.recommend("ПОГОДА")] == [(9, ("туман",))]


def test_an_unknown_headline_offers_the_closest(articles):
    with pytest.raises(UnknownHeadline, match="not found") as caught:
        benchbox.recommender(articles).recommend("Fog closs airprot")
    assert pickle.loads(pickle.dumps(caught.value)).closest[0] == "Fog closes airport"


def test_hits_are_plain_data(articles):
    hits = benchbox.recommender(articles).recommend(FERRY, top_k=1)
    assert pickle.loads(pickle.dumps(hits)) == hits
    assert len(pickle.dumps(hits)) < 200
    assert pd.DataFrame(hits).shared_terms.tolist() == [("dense", "fog")]


def test_free_text(articles):
    recommender = benchbox.recommender(articles, preprocessor="porter")
    assert [(hit.row, hit.shared_terms) for hit in recommender.recommend_text("Climbing!")] == [(6, ("climb",))]
    assert not {0, 1} & set(rows(recommender.recommend_text("harbour ferry delayed by dense fog")))
    assert recommender.recommend_text("") == recommender.recommend_text("zebra") == []


def test_a_history_finds_what_resembles_any_of_it_and_nothing_already_read(articles):
    recommender = benchbox.recommender(articles)
    assert sorted(rows(recommender.recommend_history([FERRY, "Погода", "Fog closes airport"]))) == [4, 5, 9, 10]
    assert recommender.recommend_history([FERRY]) == recommender.recommend(FERRY)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda opened: opened.recommend(FERRY, top_k=0), "top_k"),
        (lambda opened: opened.recommend(""), "not found"),
        (lambda opened: opened.recommend_history([]), "at least one"),
        (lambda opened: opened.recommend_rows([-1]), "no row -1"),
    ],
)
def test_bad_queries(articles, call, message):
    with pytest.raises(benchbox.BenchboxError, match=message):
        call(benchbox.recommender(articles))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "svm"}, "does not recommend"),
        ({"model": "approximate"}, "takes dense"),
        ({"model": "bm25[b=2]"}, "less than or equal to 1"),
        ({"model": "diverse[model=svm]"}, "one recommender"),
        ({"model": "hybrid[keywords=tfidf,meaning=counts]"}, "gives dense"),
    ],
)
def test_bad_pipelines(articles, options, message):
    with pytest.raises(benchbox.BenchboxError, match=message):
        benchbox.recommender(articles, **options)


def test_a_model_that_breaks_the_contract_is_named(articles, stranger):
    with pytest.raises(PluginError, match=r"Spy\.kneighbors"):
        benchbox.recommender(articles, model="spy", plugins=[stranger]).recommend(FERRY)


def test_the_index_is_reused_until_the_data_changes(articles):
    def indexes():
        return {path: path.stat().st_mtime_ns for path in benchbox.cache_folder().rglob("skeleton")}

    first = benchbox.recommender(articles)
    built = indexes()
    assert benchbox.recommender(articles).recommend(FERRY) == first.recommend(FERRY)
    assert indexes() == built != {}
    articles.write_bytes(articles.read_bytes() + b"Rye,rye bread,money\r\n")
    assert rows(benchbox.recommender(articles).recommend("Bread prices")) == [11]


def test_a_damaged_index_is_built_again(articles):
    expected = repr(benchbox.recommender(articles).recommend(FERRY))
    next(benchbox.cache_folder().rglob("arrays")).write_bytes(b"damaged")
    assert repr(benchbox.recommender(articles).recommend(FERRY)) == expected


def test_threads_share_one_recommender(topics):
    recommender, headlines = benchbox.recommender(topics), [f"Story {row}" for row in range(900)] * 3
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(recommender.recommend, headlines)) == recommender.recommend_many(headlines)


def test_a_hybrid_score_is_the_weighted_sum(topics, stranger):
    hybrid = benchbox.recommender(topics, model=HYBRID, plugins=[stranger])
    parts = [benchbox.recommender(topics, featuriser=name, plugins=[stranger]) for name in ("tfidf", "projected")]
    keywords, meaning = ({hit.row: hit.score for hit in part.recommend("Story 0", 900)} for part in parts)
    hits = hybrid.recommend("Story 0")
    expected = sorted((0.25 * keywords.get(row, 0) + 0.75 * score for row, score in meaning.items()), reverse=True)
    assert [hit.score for hit in hits] == pytest.approx(expected[:5], abs=1e-5)
    assert rows(hybrid.recommend_text(pd.read_csv(topics).text[0])) == rows(hits)
    assert rows(hybrid.recommend_history(["Story 0"])) == rows(hits)
    assert hits[0].shared_terms


def test_emphasis_and_feedback_treat_free_text_as_they_do_rows(topics, stranger):
    plain, adapted = (
        benchbox.recommender(topics, model=model, plugins=[stranger])
        for model in (HYBRID, "hybrid[keywords=tfidf,meaning=projected,weight=0.25]")
    )
    hits = adapted.recommend("Story 0")
    assert hits != plain.recommend("Story 0")
    assert rows(adapted.recommend_text(pd.read_csv(topics).text[0])) == rows(hits)
    assert all(hit.row % 3 == 0 for hit in hits)
    assert adapted.recommend_text("") == []


@pytest.mark.parametrize("inner", ["cosine", "neighbours[metric=cosine]", HYBRID])
def test_diverse_lists_are_less_alike(topics, stranger, inner):
    vectors = TfidfVectorizer().fit_transform(pd.read_csv(topics).text).toarray()
    plain, diverse = (
        benchbox.recommender(topics, model=model, plugins=[stranger])
        for model in (inner, f"diverse[model={inner},strength=0.9,candidates=20]")
    )
    lists = [each.recommend_rows(list(range(40))) for each in (plain, diverse)]
    before, after = (np.mean([vectors[rows(hits)] @ vectors[rows(hits)].T for hits in each]) for each in lists)
    assert after < before - 0.02
    assert [hits[0] for hits in lists[0]] == [hits[0] for hits in lists[1]]
    assert diverse.recommend("Story 0", 40)[:5] == lists[1][0]
    assert rows(diverse.recommend_text(pd.read_csv(topics).text[0])) == rows(lists[1][0])


@pytest.mark.corpus
def test_the_same_scores_as_brute_force_on_a_thousand_huffpost_queries():
    fast, brute = (benchbox.recommender("huffpost", model=model) for model in ("cosine", "cosine-brute"))
    queries = np.random.default_rng(0).choice(len(fast), 1000, replace=False).tolist()
    assert len(fast) == 209_527
    for found, expected in zip(fast.recommend_rows(queries), brute.recommend_rows(queries), strict=True):
        assert [hit.score for hit in found] == pytest.approx([hit.score for hit in expected], abs=2e-6)


def test_a_hits_row_is_its_position_in_the_frame_blank_texts_included():
    frame = pd.DataFrame({"title": ["A", "B", "C", "D"], "text": ["printer jam", " ", "late parcel", "printer fire"]})
    (hit,) = benchbox.recommender(frame).recommend("A")
    assert (hit.row, hit.title) == (3, "D")
