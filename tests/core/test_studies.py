"""Study files, their claims, and the summary."""

import pytest

import benchbox
from harness import labelled_rows

STUDY = """
    protocol = "holdout[test_size=0.5]"
    metric = "accuracy"
    [corpora.mine]
    own = "data.csv"
    rows = 600
    class_sizes = [200, 200]
    [[grids]]
    models = ["majority", "naive-bayes", "naive-bayes[alpha=1.01]", "search[model=svm[C=[0.5,1]]]"]
    [[claims]]
    claim = "near"
    of = { model = "majority" }
    equals = 0.34
    [[claims]]
    claim = "far"
    of = { model = "majority" }
    equals = 0.35
    [[claims]]
    claim = "ahead"
    of = { model = "naive-bayes", take = "best" }
    exceeds = { model = "majority" }
    [[claims]]
    claim = "behind"
    of = { model = "majority" }
    exceeds = { model = "svm" }
    [[claims]]
    claim = "noise"
    of = { model = "naive-bayes[alpha=1.01]" }
    exceeds = { model = "naive-bayes" }
    [[claims]]
    claim = "one class"
    of = { model = "majority", metric = "f1:tech" }
    below = 0.1
    [[claims]]
    claim = "just above"
    of = { model = "majority" }
    above = 0.32
    [[claims]]
    claim = "just not below"
    of = { model = "majority" }
    below = 0.32
    [[claims]]
    claim = "well short"
    of = { model = "majority" }
    above = 0.5
    [[claims]]
    claim = "counted"
    of = { metric = "overlap" }
    below = 1
    [[claims]]
    claim = "audited"
    of = { metric = "duplicates" }
    above = 0
    [[claims]]
    claim = "absent"
    of = { model = "svm", split = "validation" }
    equals = 0.5
"""
AGREEING = {"near": True, "far": False, "ahead": True, "behind": False, "one class": True, "audited": False}
AGREEING |= {"counted": True, "well short": False}
UNCLEAR = dict.fromkeys(["noise", "just above", "just not below"], "unclear")


def verdicts(project):
    return {row["claim"]: row["verdict"] for row in project.claims()}


@pytest.mark.parametrize(
    ("head", "rows", "words"),
    [
        ("publication = 'A paper'", 600, ("differs", "reproduced")),
        ("publication = 'A paper'", 606, ("inconsistent", "consistent")),
        ("", 600, ("missed", "met")),
    ],
)
def test_verdicts_depend_on_the_figures_and_on_whose_corpus_and_claim_it_is(project, head, rows, words):
    project.write("studies/mine.toml", head + STUDY)
    project.write_csv("studies/data.csv", labelled_rows(rows))
    summary = project("run", "studies/mine.toml").stdout
    expected = {claim: words[agrees] for claim, agrees in AGREEING.items()} | UNCLEAR | {"absent": "not run"}
    assert verdicts(project) == expected
    assert "published against measured" in summary
    marks = [line.split()[0] for line in summary.splitlines() if "  raw  " in line]
    assert marks[:3] == ["best", "tie", "tie"]
    assert marks[3] == next(row["id"] for row in project.leaderboard() if row["model"] == "majority")


def test_flags_never_bend_a_verdict(project):
    project.write("mine.toml", STUDY)
    project.write_csv(rows=labelled_rows(600))
    project("run", "mine.toml", "--metric", "macro_f1")
    assert verdicts(project)["near"] == "met"
    board = benchbox.run("mine.toml", models="majority")
    assert {claim["verdict"] for claim in board.attrs["claims"]} == {"not run"}


def test_neither_repeated_seeds_nor_repeated_rows_change_the_evidence(project):
    project.write("mine.toml", 'protocol = "holdout"\n[[grids]]\nmodels = ["majority", "word-overlap"]')
    rows = [row | {"split": "test" if n % 4 else "train"} for n, row in enumerate(labelled_rows(80))]
    repeated = rows + [row for row in rows if row["split"] == "test"] * 9
    evidence = set()
    for out, (data, seeds) in enumerate([(rows, [0]), (rows, [0, 1, 2]), (repeated, [0])]):
        board = benchbox.run(
            "mine.toml", datasets=project.write_csv(rows=data), seed=seeds, metric="accuracy", out=str(out)
        )
        evidence.add(tuple(board[["ci_low", "ci_high", "p_vs_best"]].iloc[-1].astype(float).round(9)))
    assert len(evidence) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[[grids]]\nmodles = 'svm'", "grids.1: Unknown field 'modles'. Did you mean 'models'?"),
        ("[[grids]]\nmodels = 3", "grids.1.models"),
        ("[[grids]]\nmodels = 'svm'", "names no dataset"),
        ("[[grids]]\n[[claims]]\nclaim = 'x'\nof = {}\nequals = 'alpha=(0.1'", "claims.1: The brackets"),
        ("[[grids]]\n[[claims]]\nclaim = 'x'\nof.model = 'majorty'\nabove = 0", "Did you mean 'majority'"),
        ("[grids]\nmodels = 'svm'", "Write [[grids]]"),
        ("[[grids]]\nseeds = [1]", "belongs at the top"),
        ("[[grids]]\n[[claims]]\nclaim = 'x'\nof = {}\nexceeds = 'svm'", "claims.1.exceeds: It should be a table"),
        ("[[grids]]\n[[claims]]\nclaim = 'x'\nof = {}\nequals = '0.9'", "without quotation marks"),
        ("[[grids]]\n[[claims]]\nclaim = 'x'\nof = {}\nabove = 0\ntimes = 2", "only with `exceeds`"),
        ("[[grids", "not valid TOML"),
        ("format = 3\nfuture = true", "later Benchbox"),
        ("[[grids]]\n[[claims]]\nclaim = 'x'\nof = {}", "exactly one of"),
        ("task = 'cluster'\n[[grids]]\ndatasets = 'sample'\nmodels = 'svm'", "svm is for classify"),
        ("[[grids]]\ndatasets = 'sample'\nprotocol = 'cv[folds=[2,3]]'", "two protocols"),
    ],
)
def test_a_faulty_study_file_names_the_fault(project, content, message):
    assert message in project("run", project.write("mine.toml", content), status=2).stderr


def test_a_shown_study_can_be_saved_and_run(project):
    project.write("mine.toml", project("show", "longform-classics").stdout)
    assert "mine  3 cells" in project("run", "mine.toml", "--quick", "--dry-run").stdout


def test_claims_say_what_they_averaged_and_honour_a_factor(project):
    claims = """
        protocol = "holdout"
        grids = [{datasets = "data.csv", models = ["majority", "svm[C=[1,2]]"]}]
        claims = [
            {claim = "tenfold", of.model = "svm", exceeds.model = "majority", times = 10},
            {claim = "misspelt", of.metric = "acuracy", above = 0},
        ]
    """
    project.write_csv()
    tenfold, misspelt = benchbox.run(project.write("mine.toml", claims)).attrs["claims"]
    assert (tenfold["verdict"], tenfold["note"]) == ("missed", "The mean of 2 rows.")
    assert "Did you mean 'accuracy'" in misspelt["note"]


def test_the_winners_of_several_splits_are_one_line_and_seeds_add_no_rivals(project):
    flags = "-d", project.write_csv(), "-m", "svm[C=[0.001,0.1,100]]", "-m", "random"
    summary = project("run", *flags, *(f"--seed={seed}" for seed in range(4))).stdout
    tested = [row for row in project.leaderboard() if row["split"] == "test"]
    assert len({row["model"] for row in tested}) > 1
    assert f"Together they score {sum(float(row['macro_f1']) for row in tested) / 4:.4f}" in summary
    for line in (line for line in summary.splitlines() if line.startswith("  test ")):
        own = [float(row["macro_f1"]) for row in tested if f" {row['model']} " in line]
        assert f"{sum(own) / len(own):.4f}" in line

    study = project.write(
        "mine.toml", 'protocol = "cv"\n[[grids]]\nmodels = ["svm", "naive-bayes[alpha=50]", "majority"]'
    )
    boards = (benchbox.run(study, datasets="data.csv", seed=seeds, out="cv") for seeds in ([0], [0, 1, 2]))
    alone, among = (board.query("seed == 0").p_vs_best.dropna().tolist() for board in boards)
    assert alone == pytest.approx(among)


def test_a_dry_run_shows_the_plan_and_does_nothing(project):
    plan = project("run", "--all", "--quick", "--dry-run").stdout
    assert "headline-sequences  24 cells" in plan
    assert "beyond" not in plan
    assert not list(project.folder.iterdir())


def test_without_its_corpus_a_study_says_so_and_runs_on_the_sample(project):
    assert "--strict" in project("run", "longform-classics", "--strict", status=2).stderr
    done = project("run", "longform-classics", "-m", "naive-bayes")
    assert "longform-classics runs on `sample`" in done.stderr
    assert "bbc-fulltext.zip" in done.stderr
    assert "Ran on `sample`: longform-classics" in done.stdout
    assert {row["dataset"] for row in project.leaderboard()} == {"sample"}
    assert set(verdicts(project).values()) == {"not run"}


def test_a_pair_that_cannot_work_is_skipped_with_the_reason(project):
    project(
        "run", "-d", project.write_csv(), "-f", "text", "-m", "majority", "-m", "search[model=svm]", "--protocol", "cv"
    )
    ran, skipped = project.leaderboard()
    assert (ran["status"], skipped["status"]) == ("ok", "skipped")
    assert "takes sparse or dense features, and text gives text" in skipped["error"]


def test_compare_gives_the_difference_and_its_classes(project):
    data = project.write_csv(rows=labelled_rows(300))
    board = benchbox.run(datasets=data, models=["naive-bayes", "majority"], protocol="holdout").set_index("model")
    shown = project("compare", board.id["naive-bayes"], "majority").stdout
    assert f"{board.macro_f1['naive-bayes'] - board.macro_f1['majority']:+.4f}" in shown
    assert "A is better" in shown
    assert all(name in shown.partition("Where it comes from")[2] for name in ("food", "sport", "tech"))
    other = benchbox.run(datasets=data, models="majority", protocol="holdout", seed=1)
    assert "cannot be paired" in project("compare", board.id["majority"], other.id[0], status=2).stderr


@pytest.mark.corpus
def test_word_overlap_reproduces_its_publication_exactly(project):
    datasets = ["huffpost[text=headline]", "huffpost[text=headline,labels=groups]"]
    board = benchbox.run(
        datasets=datasets, models="word-overlap", protocol="holdout[split=row-draw,test_size=0.1,seed=42]"
    )
    assert sorted((board.accuracy * board.n_eval).round()) == [8128, 12825]
    assert set(zip(board.n_train, board.n_eval, board.overlap, strict=True)) == {(188476, 21051, 203)}


def test_each_stand_in_that_can_be_had_gets_its_own_verdicts(project):
    project.write_csv("easy.csv")
    project.write_csv("uneven.csv", [row | {"label": "ab"[at % 10 == 0]} for at, row in enumerate(labelled_rows())])
    study = """
        format = 2
        protocol = "holdout"
        corpora.main = { own = "guardian", stand_in = ["easy.csv", "reuters[classes=9]", "uneven.csv"] }
        grids = [{ models = "majority" }]
        claims = [{ claim = "Guessing is poor", of = { metric = "accuracy" }, below = 0.6 }]
    """
    done = project("run", project.write("two.toml", study), "--jobs", "1")
    assert "Cannot download reuters" in done.stderr
    assert {claim["claim"]: claim["verdict"] for claim in project.claims()} == {
        "Guessing is poor (on easy.csv)": "consistent",
        "Guessing is poor (on uneven.csv)": "inconsistent",
    }
