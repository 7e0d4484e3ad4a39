import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchbox
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve


@pytest.fixture(scope="module")
def registry():
    registry = Registry.discover()
    registry.add(benchbox.Model("any", lambda value=None, other=None: None))
    registry.add(benchbox.Model("named", named))
    return registry


def named(column: str = "text"):
    return column


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.recursive(scalars, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=5))
def test_a_selector_pasted_back_means_the_same(registry, value):
    (first,) = resolve(registry, benchbox.Model, f"any[other=1, value={value!r}]")
    (again,) = resolve(registry, benchbox.Model, first.selector)
    assert repr(first.params["value"]) == repr(again.params["value"]) == repr(value)
    assert (first.selector, first.key) == (again.selector, again.key)


def test_lists_sweep_and_tuples_do_not(registry):
    found = resolve(registry, benchbox.Featuriser, "tfidf[min_df=[1, 2], ngram_range=(1, 2)]")
    assert [each.selector for each in found] == [f"tfidf[ngram_range=(1,2),min_df={n}]" for n in (1, 2)]


def test_a_nested_sweep_goes_whole_to_the_outer_plugin(registry):
    (search,) = resolve(registry, benchbox.Model, "search[model=[svm[C=[1,10]],logreg]]")
    assert [each.selector for each in search.params["model"]] == ["svm[C=1]", "svm[C=10]", "logreg"]


@pytest.mark.parametrize(
    ("typed", "meant"), [("Body Text", "Body Text"), ("2024", "2024"), ("user's note", "user's note"), ("'a,b'", "a,b")]
)
def test_text_options_stay_text(registry, typed, meant):
    assert resolve(registry, benchbox.Model, f"named[column={typed}]")[0].build() == meant


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ("gru[epochs=0]", "epochs=0 should be greater than 0"),
        ("gru[dropout=1]", "dropout=1 should be less than 1"),
        ("dense-net[units=()]", "should have at least 1 item"),
        ("keras-linear[train_share=80]", "less than or equal to 1"),
        ("word-overlap[bloom_bytes=0]", "greater than 0"),
        ("search[model=svm,folds=1]", "greater than or equal to 2"),
        ("blend[model=fast-svm[C=[1,0]]]", "C=0 should be greater than 0"),
        ("pipeline[featuriser=word2vec[window=0],model=svm]", "window=0"),
        ("pipeline[featuriser=ngrams[views=()],model=svm]", "at least 1 item"),
        ("hybrid[weight=2]", "less than or equal to 1"),
    ],
)
def test_a_value_out_of_range_is_named(registry, selector, message):
    with pytest.raises(benchbox.BenchboxError, match=message):
        resolve(registry, benchbox.Model, selector)


def test_show_gives_the_ranges(project):
    shown = project("show", "dense-net").stdout
    assert "tuple[int > 0, ...] | int > 0" in shown
    assert "float >= 0, < 1" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-d sample -m smv", "Did you mean 'svm'"),
        ("-d sample -m svm[c=1]", "Did you mean 'C'"),
        ("-d sample -m svm[C=big]", "C=big should be a valid number"),
        ("-d sample -m svm[C=-1]", "C=-1 should be greater than 0"),
        ("-d sample -m svm[C=1", "should end with ']'"),
        ("-d sample -m svm[C=1,2]", "key=[a,b]"),
        ("-d sample -m search", "needs a value for 'model'"),
        ("-d sample -m search[model=naive-bays]", "Did you mean 'naive-bayes'"),
        ("-d sample[labels=grups]", "'groups'"),
        ("-d sampel", "Did you mean 'sample'"),
        ("-d absent.csv", "no file or folder 'absent.csv'"),
        ("-d sample --protocol holdot", "Did you mean 'holdout'"),
        ("-d sample --protocol cv[folds=1]", "greater than or equal to 2"),
        ("-d sample --metric acuracy", "Did you mean 'accuracy'"),
        ("-d sample --seed -1", "between 0 and"),
        ("-d sample --jobs 0", "more than zero"),
        ("huffpost-baseline", "Did you mean 'huffpost-baselines'"),
        ("", "Say what to run"),
        (f"-d sample -m svm[C={list(range(1, 400))},tol={list(range(1, 400))}]".replace(", ", ","), "limit of 100,000"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_stops_before_any_work(project, arguments, message):
    assert message in project("run", *arguments.split(), status=2).stderr
    assert not (project.folder / "results").exists()
