import pickle
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer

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
    "1\ufe0f\u20e3",
    "中文",
    "𝒳𝒴",
    "ﬁ",
]
GAPS = [" ", " ", " ", "", ".", "'", "’", "\n", "\x00", "\x1c", "\xa0", "\ud800"]
any_text = st.text(st.characters(exclude_categories=("Mn", "Mc")), max_size=12)
fragment = st.tuples(st.sampled_from(PIECES) | any_text, st.sampled_from(GAPS)).map("".join)
corpus = st.lists(st.lists(fragment, max_size=12).map("".join), min_size=1, max_size=8)
COUNTING = {
    "ngram_range": st.sampled_from([(1, 1), (1, 2), (2, 2), (1, 3), (4, 5)]),
    "analyzer": st.sampled_from(["char", "char_wb"]),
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
pytestmark = pytest.mark.filterwarnings(
    "ignore:Your stop_words may be inconsistent", "ignore:Upper case characters", "ignore:The parameter"
)


def assert_identical(ours, theirs):
    assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
    assert (ours != theirs).nnz == 0


def settle_ties(plain, texts):
    """scikit-learn's vectoriser with its `max_features` terms chosen by count, then by the alphabet."""
    if plain.max_features:
        names = CountVectorizer().get_params().keys() - {"max_features"}
        counter = CountVectorizer(**{name: getattr(plain, name) for name in names})
        totals = counter.fit_transform(texts).sum(axis=0).A1
        ranked = sorted(zip(-totals, counter.get_feature_names_out(), strict=True))
        plain.set_params(vocabulary=sorted(term for _, term in ranked[: plain.max_features]))
    return plain


def assert_agrees(factory, plain_class, params, train, unseen):
    converters = {"dtype": lambda name: getattr(np, name), "stop_words": lambda x: x if x == "english" else list(x)}
    plain = plain_class(**params | {key: convert(params[key]) for key, convert in converters.items() if key in params})
    ours = factory(**params)
    try:
        settle_ties(plain, train).fit(train)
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
    [
        {"analyzer": "char_wb", "ngram_range": (2, 3)},
        {"token_pattern": r"\S+"},
        {"token_pattern": r"\w+ \w+|\w+", "ngram_range": (1, 2), "stop_words": ("tea",)},
        {"vocabulary": ("tea", "cake")},
    ],
)
def test_other_ways_to_name_the_terms(pair, params):
    assert_agrees(*pair, params, ["tea & cake", "a cake"], ["more tea"])


@pytest.mark.parametrize("pair", PAIRS)
def test_ties_for_the_last_features_go_by_the_alphabet_across_chunks(pair):
    words = np.random.default_rng(0).zipf(1.3, (66_000, 2))
    texts = [f"w{one} w{two}" for one, two in words.tolist()]
    ours, plain = (make(ngram_range=(1, 2), max_features=9000) for make in pair)
    settle_ties(plain, texts)
    assert abs(ours.fit_transform(texts) - plain.fit_transform(texts)).max() < 1e-12
    assert list(ours.get_feature_names_out()) == list(plain.get_feature_names_out())


TIES = """
import benchbox_ensemble, benchbox_text
texts = [f"w{n:03} w{n:03}" if n % 7 == 0 else f"w{n:03}" for n in range(999, -1, -1)]
expected = sorted([f"w{n:03}" for n in range(0, 1000, 7)] + [f"w{n:03}" for n in range(1000) if n % 7][:57])
for make in benchbox_text.counts, benchbox_text.tfidf:
    for params in {}, {"token_pattern": "w..."}:
        assert make(max_features=200, **params).fit(texts).get_feature_names_out().tolist() == expected
habits = benchbox_ensemble.habits(200).fit(texts)
words = [name for name in habits.vocabulary_ if name[0] == "w" and name[1].isdigit()]
assert len(words) > 150 and words == [f"w{n:03}" for n in range(len(words))]
"""


@pytest.mark.parametrize("vector_instructions", [True, False])
def test_ties_go_to_the_first_term_on_any_processor(monkeypatch, vector_instructions):
    if not vector_instructions:
        monkeypatch.setenv(
            "NPY_DISABLE_CPU_FEATURES", " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", []))
        )
    subprocess.run([sys.executable, "-c", TIES], check=True)


@pytest.mark.parametrize("make", [benchbox_text.counts, benchbox_text.tfidf])
@pytest.mark.parametrize("longest", [1, 3])
def test_combining_marks_stay_inside_words(make, longest):
    words = ["किताब", "की", "தமிழ்", "كَتَبَ", "cafe\u0301", "\U00011013\U00011038"]
    fitted = make(ngram_range=(1, longest)).fit([f"({word}), \u0301\u0301 a" for word in words])
    assert fitted.get_feature_names_out().tolist() == sorted(words)
    assert fitted.transform([words[0]]).nnz == fitted.transform([words[0], ""]).nnz == 1


def test_scikit_learns_own_pattern_still_cuts_at_marks():
    fitted = benchbox_text.counts(token_pattern=CountVectorizer().token_pattern).fit(["कमला"])
    assert fitted.get_feature_names_out().tolist() == ["कमल"]


def test_every_character_but_a_mark_is_a_letter_or_not_as_in_scikit_learn():
    characters = [each for each in map(chr, range(0x20000)) if unicodedata.category(each) not in ("Mn", "Mc")]
    texts = [" ".join(f"a{each}" for each in characters[start : start + 512]) for start in range(0, 0x20000, 512)]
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


def test_the_stop_words_are_scikit_learns():
    assert benchbox.features.english_stop_words() == ENGLISH_STOP_WORDS
