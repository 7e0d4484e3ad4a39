import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

import benchbox
import benchbox_text

PIECES = [
    "the",
    "of",
    "aa",
    "AA",
    "ab",
    "aab",
    "a",
    "a_b",
    "42",
    "ΟΔΟΣ",
    "Σ",
    "İz",
    "café",
    "e\u0301",
    "中文",
    "𝒳𝒴",
    "ﬁ",
]
GAPS = [" ", " ", " ", "", ".", "'", "’", "\n", "\x00", "\x1c", "\xa0", "\ud800"]
any_text = st.text(st.characters(exclude_categories=()), max_size=12)
fragment = st.tuples(st.sampled_from(PIECES) | any_text, st.sampled_from(GAPS)).map("".join)
corpus = st.lists(st.lists(fragment, max_size=12).map("".join), min_size=1, max_size=8)
COUNTING = {
    "ngram_range": st.sampled_from([(1, 1), (1, 2), (2, 2), (1, 3)]),
    "max_features": st.integers(1, 20),
    "min_df": st.sampled_from([1, 2, 0.3]),
    "max_df": st.sampled_from([1.0, 0.7, 3]),
    "stop_words": st.sampled_from(["english", ("aa", "café")]),
    "lowercase": st.booleans(),
    "strip_accents": st.sampled_from(["ascii", "unicode"]),
    "binary": st.booleans(),
    "dtype": st.sampled_from(["float32", "float64"]),
}
WEIGHTING = {
    "norm": st.sampled_from(["l1", "l2", None]),
    "use_idf": st.booleans(),
    "smooth_idf": st.booleans(),
    "sublinear_tf": st.booleans(),
}
PAIRS = [(benchbox_text.counts, CountVectorizer), (benchbox_text.tfidf, TfidfVectorizer)]
pytestmark = pytest.mark.filterwarnings("ignore:Your stop_words may be inconsistent")


def assert_identical(ours, theirs):
    assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
    assert (ours != theirs).nnz == 0


def assert_agrees(factory, plain_class, params, train, unseen):
    converters = {"dtype": lambda name: getattr(np, name), "stop_words": lambda x: x if x == "english" else list(x)}
    plain = plain_class(**params | {key: convert(params[key]) for key, convert in converters.items() if key in params})
    ours = factory(**params)
    try:
        plain.fit(train)
    except ValueError:
        with pytest.raises((benchbox.BenchboxError, ValueError), match=r"terms|min_df|empty vocabulary"):
            ours.fit(train)
        return
    # scikit-learn's own fit_transform sums each row in another order, which moves the last bit.
    assert abs(ours.fit_transform(train) - plain.transform(train)).max() < 1e-6
    ours = pickle.loads(pickle.dumps(ours))
    assert list(ours.get_feature_names_out()) == list(plain.get_feature_names_out())
    for texts in (train + unseen, train[:1], unseen[:1]):
        assert_identical(ours.transform(texts), plain.transform(texts))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(corpus, corpus, st.fixed_dictionaries({}, optional=COUNTING | {"dtype": st.sampled_from(["int32", "float32"])}))
def test_counts_equal_scikit_learns(train, unseen, params):
    assert_agrees(*PAIRS[0], params, train, unseen)


@settings(derandomize=True, deadline=None, max_examples=250)
@given(corpus, corpus, st.fixed_dictionaries({}, optional=COUNTING | WEIGHTING))
def test_tfidf_equals_scikit_learns(train, unseen, params):
    assert_agrees(*PAIRS[1], params, train, unseen)


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize(
    "params",
    [{"analyzer": "char_wb", "ngram_range": (2, 3)}, {"token_pattern": r"\S+"}, {"vocabulary": ("tea", "cake")}],
)
def test_parameters_beyond_the_fast_path(pair, params):
    assert_agrees(*pair, params, ["tea & cake", "a cake"], ["more tea"])


@pytest.mark.parametrize("pair", PAIRS)
def test_ties_for_the_last_features_fall_the_same_way_across_chunks(pair):
    words = np.random.default_rng(0).zipf(1.3, (66_000, 2))
    texts = [f"w{one} w{two}" for one, two in words.tolist()]
    ours, plain = (make(ngram_range=(1, 2), max_features=9000) for make in pair)
    assert abs(ours.fit_transform(texts) - plain.fit_transform(texts)).max() < 1e-12
    assert list(ours.get_feature_names_out()) == list(plain.get_feature_names_out())


def test_every_character_is_a_letter_or_not_as_in_scikit_learn():
    texts = [" ".join(f"a{chr(code)}" for code in range(start, start + 512)) for start in range(0, 0x20000, 512)]
    assert_identical(benchbox_text.counts().fit_transform(texts), CountVectorizer().fit_transform(texts))


def test_a_huge_text_among_empty_ones_keeps_its_counts():
    texts = ["", ("tea" + " " * 117) * 70_000, "", "cake"]
    assert benchbox_text.counts().fit_transform(texts).toarray().tolist() == [[0, 0], [0, 70_000], [0, 0], [1, 0]]


def test_no_texts_give_no_rows():
    assert benchbox_text.tfidf().fit(["tea cake"]).transform([]).shape == (0, 2)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"ngram_range": (2, 1)}, "ngram_range"),
        ({"max_features": 0}, "max_features"),
        ({"min_df": 20}, "Lower min_df"),
        ({"stop_words": "english"}, "no terms"),
    ],
)
def test_bad_settings_are_explained(params, message):
    with pytest.raises(benchbox.BenchboxError, match=message):
        benchbox_text.tfidf(**params).fit(["the", "of the"])


def test_text_passes_texts_through():
    texts = ["", " As  it IS "]
    assert benchbox_text.text().fit_transform(texts) == benchbox_text.text().fit(["x"]).transform(texts) == texts
