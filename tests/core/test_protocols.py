"""Which rows train and which score, as seen by plugins that write down what they are given."""

import json
import random
import shutil
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import train_test_split

from benchbox.results.folder import ResultsFolder
from harness import labelled_rows

SPY = """
    import json, pathlib, uuid
    import numpy as np
    import benchbox

    def tell(event, **facts):
        pathlib.Path(__file__).with_name(f"{uuid.uuid4().hex}.seen").write_text(json.dumps({"event": event, **facts}))

    class Spy:
        def __init__(self, role):
            self.role = role
        def fit(self, texts, labels=None):
            self.known, self.label = [str(text) for text in texts], None if labels is None else str(labels[0])
            tell(f"{self.role} fit", texts=self.known, labelled=labels is not None)
            return self
        def transform(self, texts):
            tell("transform", known=self.known, texts=list(texts))
            return list(texts)
        def predict(self, texts):
            tell("predict", known=self.known, texts=list(texts))
            return [self.label] * len(texts)

    class Vectors(Spy):
        def transform(self, texts):
            return np.array([[len(text), 1.0] for text in texts])

    class Unsupervised:
        def fit(self, features, *more, **named):
            tell("model fit", labelled=bool(more or named))
            self.size = len(features)
            return self
        def fit_predict(self, features, *more, **named):
            return np.arange(self.fit(features, *more, **named).size) % 2
        def kneighbors(self, features, n_neighbors):
            rows = np.tile(np.arange(min(n_neighbors, self.size)), (len(features), 1))
            return rows / self.size / 2, rows

    @benchbox.hookimpl
    def benchbox_featurisers():
        return [
            benchbox.Featuriser("spy", lambda: Spy("featuriser"), produces="text"),
            benchbox.Featuriser("vectors", lambda: Vectors("featuriser"), produces="dense"),
        ]

    @benchbox.hookimpl
    def benchbox_models():
        return [
            benchbox.Model("spy", lambda twin=0: Spy("model"), accepts=("text",)),
            benchbox.Model("clusterer", Unsupervised, task="cluster"),
            benchbox.Model("neighbours", Unsupervised, task="recommend"),
        ]
"""


def spied(project, *arguments):
    project("run", "--plugin", project.write("spy.py", SPY), *arguments)
    return [json.loads(path.read_text()) for path in project.folder.glob("*.seen")]


def folded(texts):
    return {" ".join(text.casefold().split()) for text in texts}


def records(project):
    return {record.identity.split: record for record in ResultsFolder(project.folder / "results").records()}


@pytest.fixture
def rows_with_copies():
    rows = labelled_rows(150)
    rows += [row | {"text": row["text"].upper() + " "} for row in rows[:30]] + rows[30:60]
    random.Random(0).shuffle(rows)
    draw = random.Random(1)
    author = {text: f"author {draw.randrange(25)}" for text in sorted(folded(row["text"] for row in rows))}
    return [
        row | {"date": f"2024-{draw.randint(1, 12):02}-15", "author": author[folded([row["text"]]).pop()]}
        for row in rows
    ]


@pytest.mark.parametrize(
    "protocol",
    [
        "holdout",
        "cv[folds=3]",
        "select",
        "select[refit=False]",
        "few-shot[shots=4]",
        "holdout[split=date]",
        "select[split=date]",
        "cv[split=group,group=Author,folds=3]",
        "select[split=group,group=author]",
    ],
)
def test_nothing_is_fitted_on_a_row_that_scores_it_nor_on_a_copy(project, rows_with_copies, protocol):
    data = project.write_csv(rows=rows_with_copies)
    seen = spied(project, "-d", data, "-f", "spy", "-m", "spy[twin=[0,1]]", "--protocol", protocol, "--seed", 3)
    predictions = [event for event in seen if event["event"] == "predict"]
    assert predictions
    for prediction in predictions:
        assert not folded(prediction["known"]) & folded(prediction["texts"])
        (featurised,) = {
            tuple(each["known"])
            for each in seen
            if each["event"] == "transform" and each["texts"] == prediction["texts"]
        }
        assert list(featurised) == prediction["known"]
    assert {row["overlap"] for row in project.leaderboard()} == {"0"}


@pytest.mark.parametrize("refit", [True, False])
def test_select_tests_only_the_winner_and_only_once(project, refit):
    data, rows = project.write_csv(), labelled_rows()
    seen = spied(project, "-d", data, "-f", "spy", "-m", "spy[twin=[0,1,2]]", "--protocol", f"select[refit={refit}]")
    test, validation = (
        {rows[n]["text"] for n in records(project)[name].result.arrays["rows"]} for name in ("test", "validation")
    )
    on_test = [event for event in seen if event["event"] == "predict" and set(event["texts"]) & test]
    (final,) = [event for event in on_test if len(event["texts"]) > 1]  # Single texts are only timed.
    assert all(event["known"] == final["known"] for event in on_test)
    assert (validation <= set(final["known"])) == refit
    assert Counter(row["split"] for row in project.leaderboard()) == {"validation": 3, "test": 1}


@pytest.mark.parametrize("sides", [("train", "validation", "test"), ("train", "train", "test")])
def test_data_with_its_own_test_rows_is_ranked_on_validation(project, sides):
    rows = [row | {"split": sides[number // 40]} for number, row in enumerate(labelled_rows())]
    seen = spied(project, "-d", project.write_csv(rows=rows), "-f", "spy", "-m", "spy[twin=[0,1]]")
    assert Counter(row["split"] for row in project.leaderboard()) == {"validation": 2, "test": 1}
    validation, test = (records(project)[name].result.arrays["rows"].tolist() for name in ("validation", "test"))
    assert test == list(range(80, 120))
    assert validation == list(range(40, 80)) if "validation" in sides else max(validation) < 80
    (final,) = [event for event in seen if event["event"] == "predict" and rows[-1]["text"] in event["texts"][1:]]
    assert final["known"] == [row["text"] for row in rows[:80]]


def test_a_search_chooses_inside_the_training_rows(project):
    seen = spied(
        project, "-d", project.write_csv(), "-f", "spy", "-m", "search[model=spy[twin=[0,1]]]", "--protocol", "holdout"
    )
    test = {labelled_rows()[n]["text"] for n in records(project)["test"].result.arrays["rows"]}
    fits = [event for event in seen if event["event"].endswith("fit")]
    assert len(fits) > 10
    assert not any(test & set(event["texts"]) for event in fits)
    assert project.leaderboard()[0]["chosen"] == "twin=0"


def test_recommenders_and_clusterers_never_see_a_label(project):
    seen = spied(project, "-d", project.write_csv(), "-f", "vectors", "-m", "clusterer", "-m", "neighbours")
    fits = [event for event in seen if event["event"].endswith("fit")]
    assert {event["event"] for event in fits} == {"featuriser fit", "model fit"}
    assert not any(event["labelled"] for event in fits)
    assert {(row["task"], row["split"]) for row in project.leaderboard()} == {("cluster", "all"), ("recommend", "all")}


def scored_rows(project, rows, protocol, split="test"):
    project("run", "-d", project.write_csv(rows=rows), "-m", "majority", "--protocol", protocol)
    return records(project)[split].result.arrays["rows"].tolist()


def test_a_split_by_date_scores_only_later_rows(project, rows_with_copies):
    scored = scored_rows(project, rows_with_copies, "holdout[split=date]")
    first = min(rows_with_copies[n]["date"] for n in scored)
    assert int(project.leaderboard()[0]["n_train"]) == sum(row["date"] < first for row in rows_with_copies)


def test_a_split_by_group_keeps_each_group_whole(project, rows_with_copies):
    scored = scored_rows(project, rows_with_copies, "holdout[split=group,group=author]")
    authors = {rows_with_copies[n]["author"] for n in scored}
    assert scored == [n for n, row in enumerate(rows_with_copies) if row["author"] in authors]


def test_rows_of_one_group_count_as_one_piece_of_evidence(project):
    rows = [row | {"group": f"g{n // 30}", "label": "ab"[n // 30 % 3 == 0]} for n, row in enumerate(labelled_rows(360))]
    for protocol in "cv", "cv[split=group]":
        project(
            "run", "-d", project.write_csv(rows=rows), "-m", "majority", "--protocol", protocol, "--name", len(protocol)
        )
    alone, grouped = sorted(project.leaderboard(), key=lambda row: row["protocol"])
    assert alone["accuracy"] == grouped["accuracy"]
    for row, evidence in (alone, 360), (grouped, 12):
        expected = stats.binomtest(evidence * 2 // 3, evidence).proportion_ci(method="wilson")
        assert (float(row["accuracy_low"]), float(row["accuracy_high"])) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("protocol", "split"), [("cv[split=group]", "cv"), ("holdout[split=group,test_size=0.02]", "test")]
)
def test_a_few_uneven_groups_can_still_be_split(project, protocol, split):
    rows = [row | {"group": f"g{min(n // 9, 5)}"} for n, row in enumerate(labelled_rows())]
    assert scored_rows(project, rows, protocol, split)


def test_a_stratified_split_keeps_the_shares_and_trains_on_every_class(project):
    rows = labelled_rows(300) + [{"text": f"alone {n}", "label": f"rare {n}"} for n in range(10)]
    assert Counter(rows[n]["label"] for n in scored_rows(project, rows, "holdout")) == {
        "food": 20,
        "sport": 20,
        "tech": 20,
    }


def test_cross_validation_scores_every_row_once(project):
    assert scored_rows(project, labelled_rows(), "cv", "cv") == list(range(120))
    assert project.leaderboard()[0]["n_train"] == "96"


def test_the_publications_splits_are_repeated_exactly(project):
    draw = random.Random(42)
    expected = [n for n in range(120) if not draw.random() < 0.9]
    assert scored_rows(project, labelled_rows(), "holdout[split=row-draw,test_size=0.1,seed=42]") == expected
    expected = train_test_split(np.arange(120), test_size=0.2, random_state=0)[1].tolist()
    shutil.rmtree("results")
    assert scored_rows(project, labelled_rows(), "holdout[split=shuffle,seed=0]") == expected


def test_overlap_in_a_given_split_is_counted_and_scored_apart(project):
    train = [row | {"split": "train"} for row in labelled_rows(90)]
    unseen = [{"text": f"unheard {n}", "label": "tech" if n else "food", "split": "test"} for n in range(4)]
    copies = [row | {"split": "test"} for row in train[:18:3]]
    project("run", "-d", project.write_csv(rows=train + unseen + copies), "-m", "majority", "--metric", "accuracy")
    (row,) = (row for row in project.leaderboard() if row["split"] == "test")
    assert (row["overlap"], row["near_overlap"]) == ("6", "6")
    assert (float(row["accuracy"]), float(row["score_without_overlap"])) == (0.7, 0.25)


def test_a_seed_moves_our_split_but_never_a_studys(project):
    data = project.write_csv()
    project.write("mine.toml", f'protocol = "holdout"\n[[grids]]\ndatasets = "{data}"\nmodels = "random"')
    summary = project("run", "mine.toml", "--seed", 1, "--seed", 2).stdout
    project("run", "-d", data, "-m", "random", "--protocol", "holdout", "--seed", 1, "--seed", 2)
    splits = {(each.identity.study, each.scored_rows) for each in ResultsFolder(project.folder / "results").records()}
    assert Counter(study for study, _ in splits) == {"mine": 1, "custom": 2}
    assert ["over 2 seeds" in line for line in summary.splitlines() if "  random  " in line] == [True]


@pytest.mark.parametrize(
    ("rows", "protocol", "message"),
    [
        ([{"text": f"text {n}", "label": "same"} for n in range(30)], "holdout", "two classes"),
        ([{"text": "one text", "label": "a"}, {"text": "another", "label": "b"}], "holdout", "too few"),
        (labelled_rows(), "holdout[split=date]", "column for a split by date"),
        (labelled_rows(), "cv[split=group,group=lable]", "Did you mean 'label'"),
    ],
)
def test_data_that_cannot_be_split_says_why(project, rows, protocol, message):
    assert message in project("run", "-d", project.write_csv(rows=rows), "--protocol", protocol, status=2).stderr
