"""The rules of the gate, on leaderboards written for the purpose."""

import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from benchbox import BenchboxError
from benchbox._utils.spreadsheet import write_rows
from benchbox.cli import app

pytestmark = pytest.mark.usefixtures("project")
BASELINE = Path("baseline.csv")
examples = settings(
    derandomize=True, deadline=None, max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def row(model="svm", accuracy=0.8, margin=0.05, **changes):
    cells = {"id": f"r-{model}", "study": "s", "dataset": "d", "preprocessor": "raw", "featuriser": "tfidf"}
    cells |= {"model": model, "seed": 0, "split": "test", "status": "ok", "protocol": "holdout", "n_eval": 200}
    cells |= {"metric": "accuracy", "accuracy": accuracy, "accuracy_low": 0.8 - margin, "accuracy_high": 0.8 + margin}
    cells |= {"f1": 0.7, "f1_low": 0.6, "f1_high": 0.8, "fit_s": 1.0, "data_fingerprint": "abc", "latest": True}
    return cells | changes


def save(rows, name="now.csv"):
    with Path(name).open("w", encoding="utf-8", newline="") as stream:
        write_rows(stream, list(dict.fromkeys(column for each in [row(), *rows] for column in each)), rows)


def check(rows, *flags):
    save(rows)
    arguments = ["check", "--baseline", str(BASELINE), "--out", "now.csv", *flags]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def accept(rows, *flags):
    assert check(rows, "--update", *flags).exit_code == 0


@pytest.fixture(params=["updated", "copied"])
def baseline(request):
    return accept if request.param == "updated" else lambda rows: save(rows, BASELINE)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"accuracy": 0.79}, "accuracy 0.8000 to 0.7900"),
        ({"accuracy": 0.9, "f1": 0.69}, "f1 0.7000 to 0.6900"),
        ({"accuracy": 0.79, "epochs": 5}, "regressed"),
        ({"accuracy": "nan"}, "not a number"),
        ({"accuracy": "inf"}, "not a number"),
        ({"accuracy": None}, "not a number"),
        ({"status": "failed", "error": "It broke."}, "It broke."),
        ({"status": "timeout"}, "timeout"),
        ({"status": "skipped"}, "skipped"),
        ({"latest": False}, "left over"),
        ({"latest": "FALSE"}, "left over"),
        ({"id": "another", "model": "tree"}, "missing"),
        ({"data_fingerprint": "xyz"}, "data changed"),
        ({"protocol": "cv", "split": "cv"}, "protocol changed"),
        ({"protocol": "select"}, "protocol changed"),
        ({"n_eval": 100}, "data changed"),
    ],
)
def test_one_bad_row_fails_and_is_named(baseline, changes, said):
    baseline([row(), row("other")])
    done = check([row(**changes), row("other")])
    assert done.exit_code == 1
    assert any("r-svm" in line and said in line for line in done.output.splitlines())
    assert "r-other" not in done.output


def test_improvements_new_rows_and_leftovers_pass(baseline):
    baseline([row(), row("edge"), row("unfit", status="skipped"), row("old", latest=False)])
    done = check([row(accuracy=0.9, fit_s=99.0), row("edge", 0.795), row("added"), row("old", 0.1, latest=False)])
    assert done.exit_code == 0
    assert "Rows: 1 improved, 1 new, 1 ok. Leftover rows ignored: 1." in done.output


def test_the_same_data_under_another_path_is_still_judged(baseline):
    baseline([row()])
    assert check([row(id="moved", dataset="../d")]).exit_code == 0
    assert "regressed" in check([row(id="moved", dataset="../d", accuracy=0.7)]).output
    assert "missing" in check([row(id="moved", dataset="../d", data_fingerprint="xyz")]).output


def test_changed_data_and_an_update_both_show_the_scores():
    accept([row()])
    assert "accuracy 0.800000 to 0.450000" in check([row(accuracy=0.45, data_fingerprint="xyz")]).output
    assert "accuracy 0.8000 to 0.4500" in check([row(accuracy=0.45)], "--update").output


def test_a_tolerance_in_points_is_refused():
    accept([row()])
    with pytest.raises(BenchboxError, match=r"5 points would be 0\.05"):
        check([row(accuracy=0.1)], "--tolerance", "5")


def test_comparing_nothing_fails():
    save([], BASELINE)
    done = check([row()], "--junit", "gate.xml")
    assert (done.exit_code, "Nothing was compared" in done.output) == (1, True)
    assert ElementTree.parse("gate.xml").find("testsuite").get("failures") == "1"


@examples
@given(before=st.integers(0, 1000), now=st.integers(0, 1000), allowed=st.integers(0, 300), lower=st.booleans())
def test_it_fails_just_when_the_loss_exceeds_the_tolerance(before, now, allowed, lower):
    accept([row(accuracy=before / 1000, lower_is_better="accuracy" * lower)], "--tolerance", str(allowed / 1000))
    loss = now - before if lower else before - now
    assert check([row(accuracy=now / 1000)]).exit_code == (loss > allowed)


@pytest.mark.parametrize(
    ("margin", "now", "status"), [(0.06, 0.69, 0), (0.06, 0.67, 1), (0.002, 0.785, 0), (0.002, 0.77, 1)]
)
def test_neural_rows_get_room_by_their_interval(baseline, margin, now, status):
    baseline([row(margin=margin, epochs=4)])
    assert check([row(accuracy=now, epochs=6)]).exit_code == status


@pytest.mark.parametrize(("score", "status"), [(0.798, 0), (0.78, 1)])
def test_a_new_winner_is_held_to_the_old_winners_score(baseline, score, status):
    baseline([row(protocol="select")])
    done = check([row(protocol="select", latest=False), row("net", score, protocol="select", epochs=3)])
    assert done.exit_code == status
    assert "replaces raw · tfidf · svm" in done.output


@pytest.mark.parametrize("changes", [{"seed": 1}, {"study": "t"}, {"split": "validation"}, {"protocol": "holdout"}])
def test_no_other_row_stands_in_for_the_winner(changes):
    accept([row(protocol="select")])
    assert "1 missing" in check([row("net", **{"protocol": "select"} | changes)]).output


def test_the_narrowest_tolerance_wins_and_survives_updates():
    rows = [row("svm[C=1]"), row("svm[C=2]"), row("search[model=svm]"), row("tree")]
    rules = ["0.3", "accuracy=0.2", "svm:*=0.1", "svm[C=2]:accuracy=0.01"]
    accept(rows, *(f"--tolerance={rule}" for rule in rules))
    accept(rows)
    for at, allowed in enumerate([0.1, 0.01, 0.1, 0.2]):
        for excess in 0, 1:
            worse = rows[at] | {"accuracy": 0.8 - allowed - excess / 1000}
            assert check([*rows[:at], worse, *rows[at + 1 :]]).exit_code == excess
    assert check([*rows[:3], row("tree", 0.7)], "--tolerance", "accuracy=0.05").exit_code == 1


@pytest.mark.parametrize("rule", ["nan", "-1", "accuracy=", "acuracy=0.1", "svm=0.1", "smv:*=0.1"])
def test_a_bad_tolerance_is_refused(rule):
    with pytest.raises(BenchboxError, match=r"tolerance is a number|Unknown"):
        accept([row()], f"--tolerance={rule}")


def test_an_update_changes_only_the_lines_that_moved():
    accept([row("a"), row("b")])
    before = BASELINE.read_text().splitlines()
    done = check([row("b", 0.9), row("a", fit_s=7.0)], "--update")
    assert "0 added, 1 changed, 0 removed" in done.output
    assert [old == new for old, new in zip(before, BASELINE.read_text().splitlines(), strict=True)] == [1, 1, 0]


@pytest.mark.parametrize("rows", [[], [row(), row("b", status="failed")], [row(accuracy="nan")], [row(latest=False)]])
def test_an_update_refuses_bad_results(rows):
    accept([row()])
    before = BASELINE.read_bytes()
    with pytest.raises(BenchboxError, match="not written"):
        accept(rows)
    assert BASELINE.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text.replace(",2\n", ",3\n"), "later Benchbox"),
        (lambda text: text.replace("0.700000", "nan"), "not a number"),
        (lambda text: text.replace("0.800000", ""), "not a number"),
        (lambda text: text + text.splitlines()[1], "repeat"),
        (lambda text: text + "<<<<<<< HEAD\n", "has status"),
        (lambda text: "text,label\nhello,a\n", "not a baseline"),
        (lambda text: "One line of my own notes", "not a baseline"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--update"]])
def test_a_damaged_baseline_is_neither_used_nor_overwritten(damage, said, flags):
    accept([row()])
    BASELINE.write_text(damage(BASELINE.read_text()))
    with pytest.raises(BenchboxError, match=said):
        check([row()], *flags)


def test_a_baseline_saved_by_a_spreadsheet_still_gates():
    accept([row()], "--tolerance", "0.05")
    text = BASELINE.read_text().replace(",", ";").replace("0.", "0,").replace("\n", "\r\n")
    text = text.replace(";200;", ";200,0;") + "  \r\n"
    BASELINE.write_bytes(text.encode("utf-8-sig"))
    assert [check([row(accuracy=score)]).exit_code for score in (0.76, 0.74)] == [0, 1]


@examples
@given(st.lists(st.sampled_from([*"`|\\*_&\n\x1b<", "<b>x</b>", "[a](b)", "]]>", "@me", "é"]), max_size=8).map("".join))
def test_users_text_stays_text_in_reports(error):
    accept([row()])
    Path("gate.md").write_text("Earlier.\n\n")
    done = check([row(status="failed", error=f"a{error}z")], "--markdown", "gate.md", "--junit", "gate.xml")
    assert "\x1b" not in done.output
    shown = f"a{error}z".replace("\n", " ").replace("\x1b", " ")
    assert ElementTree.parse("gate.xml").find(".//failure").get("message") == f"failed: {shown}"
    blocks = MarkdownIt().enable("table").parse(Path("gate.md").read_text(encoding="utf-8"))
    first, *_, last, _advice = (block.children for block in blocks if block.children)
    assert first[0].content == "Earlier."
    assert [(each.type, each.content.replace("\\", "")) for each in last] == [("code_inline", shown.replace("\\", ""))]


def fingerprinted(*arguments, **changes):
    return row(*arguments, **{"scored_fingerprint": "f1", "train_fingerprint": "f2", "n_train": 800} | changes)


RETRAINED = {"data_fingerprint": "xyz", "train_fingerprint": "f3", "n_train": 900}


@pytest.mark.parametrize(
    ("changes", "status", "said"),
    [
        (RETRAINED | {"accuracy": 0.9}, 0, "the training rows changed (n_train 800 to 900)"),
        (RETRAINED | {"accuracy": 0.9, "f1": 0.68}, 0, "improved"),
        (RETRAINED | {"accuracy": 0.9, "f1": 0.55}, 1, "regressed"),
        (RETRAINED | {"accuracy": 0.79}, 1, "regressed"),
        (RETRAINED | {"accuracy": 0.5, "dataset": "e", "id": "e"}, 1, "dataset d to e"),
        ({"data_fingerprint": "xyz", "accuracy": 0.78}, 0, "only in its order"),
        ({"data_fingerprint": "xyz", "accuracy": 0.7}, 1, "regressed"),
        ({"data_fingerprint": "xyz", "scored_fingerprint": "f4", "accuracy": 0.5}, 1, "other rows were scored"),
        ({"protocol": "few-shot", "accuracy": 0.6}, 1, "protocol holdout to few-shot"),
    ],
)
def test_the_same_scored_rows_are_judged_and_no_drop_gets_the_advice_to_update(baseline, changes, status, said):
    baseline([fingerprinted()])
    done = check([fingerprinted(**changes)])
    assert (done.exit_code, said in done.output, "--update" in done.output) == (status, True, False)


def test_other_scored_rows_with_a_like_score_may_be_accepted():
    accept([fingerprinted()])
    done = check([fingerprinted(accuracy=0.78, data_fingerprint="xyz", scored_fingerprint="f4")])
    assert (done.exit_code, "--update" in done.output) == (1, True)


def selection(scores, test, validation_rows="f5", **changes):
    changes |= {"protocol": "select"}
    rivals = [
        fingerprinted(name, score, id=name, split="validation", scored_fingerprint=validation_rows, **changes)
        for name, score in scores.items()
    ]
    return [*rivals, fingerprinted(max(scores, key=scores.get), test, **changes)]


@pytest.mark.parametrize(
    ("scores", "test", "status"),
    [
        ({"a": 0.9, "b": 0.7}, 0.9, 0),
        ({"a": 0.6, "b": 0.5}, 0.8, 0),  # Harder validation rows are no regression.
        ({"a": 0.95, "b": 0.9}, 0.5, 1),
        ({"a": 0.8, "b": 0.3}, 0.8, 1),
    ],
)
def test_the_winners_test_decides_when_the_validation_rows_have_moved(baseline, scores, test, status):
    baseline(selection({"a": 0.8, "b": 0.7}, 0.8))
    done = check(selection(scores, test, "f6", **RETRAINED))
    assert done.exit_code == status
    assert ("regressed" in done.output, "--update" in done.output) == (status == 1, False)


def test_a_row_with_other_options_is_judged_against_its_old_self(baseline):
    baseline([row("svm[C=1]", 0.8), row("svm[C=2]", 0.6), row("tree")])
    assert check([row("svm[C=2,tol=1]", 0.9), row("svm[C=1,tol=1]", 0.8), row("tree[depth=3]")]).exit_code == 0
    done = check([row("svm[C=2,tol=1]", 0.9), row("svm[C=1,tol=1]", 0.7), row("tree")])
    assert "accuracy 0.8000 to 0.7000 (-0.1000, tolerance 0.0050); model svm[C=1] to svm[C=1,tol=1]" in done.output
    assert "1 missing" in check([row("svm[C=1]", 0.8), row("tree")]).output


def test_rows_are_matched_by_what_they_are_whatever_their_ids():
    accept([row(), row(id="other", accuracy=0.6, protocol="holdout[test_size=0.5]")])
    assert check([row(id="other"), row(accuracy=0.6, protocol="holdout[test_size=0.5]")]).exit_code == 0


def test_a_floor_holds_the_best_pipeline_through_updates_and_changes_of_data():
    weak = row("majority", 0.3)
    accept([row(), weak], "--floor", "accuracy=0.78", "--tolerance", "0.1")
    accept([row(accuracy=0.78), weak])
    for changes in {}, {"data_fingerprint": "xyz"}:
        done = check([row(accuracy=0.77, **changes), weak])
        assert (done.exit_code, "accuracy 0.7700 is worse than the floor of 0.78" in done.output) == (1, True)
        assert "--update" not in done.output
    with pytest.raises(BenchboxError, match="floor"):
        accept([row(accuracy=0.77), weak])
    assert [check([row(), weak], "--floor", f"majority:*={low}").exit_code for low in (0.3, 0.31)] == [0, 1]
    assert check([row(accuracy=0.77), weak], "--floor", "accuracy=0.7").exit_code == 0


def test_a_floor_is_a_ceiling_where_lower_is_better():
    rows = [row(lower_is_better="accuracy")]
    accept(rows)
    assert [check(rows, "--floor", most).exit_code for most in ("0.9", "0.7")] == [0, 1]


def seeded(scores):
    return [row(accuracy=score, seed=seed, id=f"r{seed}") for seed, score in enumerate(scores)]


@pytest.mark.parametrize(
    ("scores", "status"), [([0.83, 0.76, 0.78], 0), ([0.76, 0.78, 0.80], 1), ([0.78, 0.80, 0.2], 1)]
)
def test_seeds_excuse_luck_but_neither_a_shared_loss_nor_a_collapse(baseline, scores, status):
    baseline(seeded([0.78, 0.80, 0.82]))
    assert check(seeded(scores)).exit_code == status


def test_seeds_drawn_again_seldom_fail():
    draw, failures = random.Random(0), 0
    for _ in range(60):
        before, now = ([draw.gauss(0.8, 0.02) for _ in range(5)] for _ in range(2))
        save(seeded(before), BASELINE)
        failures += check(seeded(now)).exit_code
    assert failures <= 6


def test_a_baseline_of_the_first_release_is_told_what_an_upgrade_moved():
    accept([row(), row("b")])
    assert check([fingerprinted(near_copies=0), fingerprinted("b")]).exit_code == 0
    done = check([fingerprinted(accuracy=0.3, near_copies=4), fingerprinted("b")])
    assert (done.exit_code, "1 split changed" in done.output, "near-copies" in done.output) == (1, True, True)
    done = check([fingerprinted(data_fingerprint="xyz"), fingerprinted("b")])
    assert (done.exit_code, "changelog" in done.output) == (1, True)
    done = check(selection({"svm": 0.8, "b": 0.79}, 0.8))
    assert (done.exit_code, "--protocol holdout" in done.output) == (1, True)
    assert "Rows: 1 new, 1 ok, 1 protocol changed." in done.output


def test_no_folder_or_credential_reaches_what_the_gate_writes():
    private = {"dataset": "/home/ann/d.csv[test=/home/ann/t.csv]", "id": "r1"}
    model = "mine[api_key=hunter2,max_tokens=5,weights=/home/ann/w.bin]"
    accept([row(model, **private)], "--tolerance", f"{model}:accuracy=0.1")
    assert check([row(model.replace("hunter2", "rotated"), 0.75, **private)]).exit_code == 0
    failed = row(model, status="failed", error="No /home/ann/w.bin at https://ann:hunter2@host/: 'สวัสดี'", **private)
    done = check([failed], "--markdown", "gate.md", "--junit", "gate.xml")
    for text in done.output, *(Path(name).read_text("utf-8") for name in (BASELINE, "gate.md", "gate.xml")):
        assert "mine[api_key=***,max_tokens=5,weights=w.bin]" in text
        assert not [word for word in ("hunter2", "/home", "สวัสดี") if word in text]


def test_junit_replaces_only_its_own_report():
    accept([row()])
    assert [check([row()], "--junit", "gate.xml").exit_code for _ in range(2)] == [0, 0]
    Path("gate.xml").write_text(theirs := '<testsuites><testsuite name="pytest"/></testsuites>')
    with pytest.raises(BenchboxError, match=r"gate\.xml is not a JUnit report"):
        check([row()], "--junit", "gate.xml", "--markdown", "gate.md")
    assert (Path("gate.xml").read_text(), Path("gate.md").exists()) == (theirs, False)


def test_the_latency_exponent_is_a_timing_and_no_score():
    timed = {"latency_exponent_low": 0.5, "latency_exponent_high": 1.5}
    accept([row(latency_exponent=1.2, **timed)])
    assert check([row(latency_exponent=0.9, **timed)]).exit_code == 0


def test_a_new_winner_may_lack_a_score_unless_a_rule_names_it():
    loss = {"log_loss": 0.3, "log_loss_low": 0.2, "log_loss_high": 0.4, "lower_is_better": "log_loss"}
    tested = {"protocol": "select", "picked_on": "validation"}
    accept([row("logreg", **tested, **loss)])
    assert check([row("svm", **tested)]).exit_code == 0
    assert check([row("svm", **tested)], "--tolerance", "log_loss=0.1").exit_code == 1
    assert check([row("logreg", **tested)]).exit_code == 1


def test_the_best_row_does_not_pass_a_floor_by_lacking_its_score():
    rows = [
        row("svm", 0.84),
        row("logreg", log_loss=0.3, log_loss_low=0.2, log_loss_high=0.4, lower_is_better="log_loss"),
    ]
    accept(rows)
    assert check(rows, "--floor", "logreg:log_loss=0.5").exit_code == 0
    assert "it has no log_loss" in check(rows, "--floor", "log_loss=0.5").output
