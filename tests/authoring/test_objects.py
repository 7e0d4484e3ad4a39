import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score, f1_score, zero_one_loss
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import benchbox
from benchbox.registry.objects import declare
from benchbox.tasks import Cleaner


def test_a_metrics_direction_is_found():
    assert declare(benchbox.Metric, zero_one_loss).lower_is_better
    assert not declare(benchbox.Metric, accuracy_score).lower_is_better


def test_a_factory_of_a_text_pipeline_is_given_text():
    assert declare(benchbox.Model, lambda: make_pipeline(TfidfVectorizer(), LinearSVC())).accepts == ("text",)


def test_a_cleaner_of_one_text_must_return_a_string():
    with pytest.raises(Exception, match="returned list where a string"):
        Cleaner("words", declare(benchbox.Preprocessor, lambda text: text.split()).factory())(["a b"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"metric": lambda true, predicted: 1}, "lower_is_better="),
        ({"metrics": f1_score}, "Labels are strings"),
        ({"models": TfidfVectorizer()}, "featurisers="),
        ({"models": {"a": "svm[C=1]", "svm": LinearSVC()}}, "another key"),
        ({"studies": __file__, "seed": None}, "use -d"),
        ({"datasets": "sample[text=Subject,Body]"}, r"\(a,b\).*\[a,b\]"),
    ],
)
def test_a_mistake_is_refused_at_once(given, message, tmp_path):
    with pytest.raises(benchbox.BenchboxError, match=message):
        benchbox.run(**given, out=tmp_path)
