"""Users' texts stay in the logs, credentials in the records, and escape codes nowhere."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchbox.results.folder import ResultsFolder
from benchbox.spec.redaction import Redactor, shareable_selector
from harness import labelled_rows

PLUGIN = """
    import warnings
    import benchbox

    class Talker:
        def __init__(self, act):
            self.act = act

        def fit(self, texts, labels):
            self.label, self.text = labels[0], min(texts, key=len)
            if self.act == "raise":
                raise ValueError(f"cannot read {self.text} at all")
            if self.act == "warn":
                warnings.warn(f"skipped {self.text!r}")

        def predict(self, texts):
            return [self.text if self.act == "echo" else self.label] * len(texts)

    def talker(act: str = "", api_key: str = "", url: str = "", max_tokens: int = 1):
        return Talker(act)

    def nosy(true, predicted):
        raise ValueError("cannot score " + open("data.csv", encoding="utf-8").read().split()[-1])

    @benchbox.hookimpl
    def benchbox_models():
        return [benchbox.Model("talker", talker, accepts=("text",), requires=())]

    @benchbox.hookimpl
    def benchbox_metrics():
        return [benchbox.Metric("nosy", nosy)]
"""
THAI = "ยกเลิก"


def shared(said):
    """All that may leave the machine."""
    paths = [Path("gate.md"), Path("gate.xml"), Path("baseline.csv"), *Path("results").glob("*.*")]
    return "\n".join([said, *(path.read_text("utf-8") for path in [*paths, *Path("results/figures").glob("*")])])


def test_only_the_logs_hold_a_text_that_an_error_or_a_warning_quotes(project, command):
    project.write_csv(rows=[*labelled_rows(), *({"text": THAI * n, "label": "food"} for n in range(1, 9))])
    model = "talker[act={},api_key=hunter2,url='https://ann:hunter3@host/',max_tokens=7]"
    run = "run", "-d", "data.csv", "--plugin", project.write("mine.py", PLUGIN), "--protocol", "holdout", "--jobs", 1
    command(*run, "-m", model.format("warn"))
    command("check", "--baseline", "baseline.csv", "--update")
    said = command(*run, "-m", model.format("[raise,warn,echo]"), status=1)
    said += command(*run, "-m", "majority", "--metric", "nosy", "--name", "scored", status=1)
    said += command("check", "--baseline", "baseline.csv", "--markdown", "gate.md", "--junit", "gate.xml")
    said += command("report", "--markdown", "--plugin", "mine.py")

    rows = project.leaderboard()
    assert sorted(row["error"] or row["warning"] for row in rows) == [
        "The metric nosy failed. ValueError: cannot score … (mine.py, line 23)",
        "The model talker predicted '…', which is not one of the labels.",
        "ValueError: cannot read … at all",
        "skipped '…'",
    ]
    assert all(THAI in Path("results", row["log"]).read_text("utf-8") for row in rows)
    assert THAI not in repr(ResultsFolder("results").records())
    published = shared(said)
    assert not [word for word in (THAI, json.dumps(THAI)[1:-1], "hunter", str(project.folder)) if word in published]
    assert "api_key=***,url='https://***@host/',max_tokens=7" in published


def test_no_command_prints_a_credential(project, command):
    model = "talker[api_key=hunter2,max_tokens=[1,2]]"
    run = "run", "-d", "data.csv", "--plugin", project.write("mine.py", PLUGIN), "-m", model, "--jobs", 1
    command(*run)
    rows = [row["id"] for row in project.leaderboard() if row["split"] == "validation"]
    for said in (
        command(*run, "--dry-run"),
        command("compare", *rows),
        command("groups"),
        command("export", "saved"),
        project("compare", "talker", "talker", status=2).stderr,
    ):
        assert ("api_key=***" in said, "hunter" in said) == (True, False), said


def fail(message):
    raise ValueError(message)


def redacted(action, text, known):
    with pytest.raises((ValueError, KeyError, SystemExit)) as caught:
        action(text)
    return Redactor(texts=lambda: [text] * known).error(caught.value)


WAYS_TO_QUOTE = [
    float,
    sys.exit,
    lambda text: {}[text],
    lambda text: fail(text),
    lambda text: fail(f"cannot read {text.upper()} at all"),
    lambda text: fail(f"cannot read {text[:-1]!r}"),
    lambda text: fail(f"cannot read {text.split()}"),
    lambda text: (_ for _ in ()).throw(ValueError(text)),
]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text("กข取消жþ😀 ,'\"\n", min_size=1), st.sampled_from(WAYS_TO_QUOTE), st.booleans())
def test_no_letter_of_a_text_survives_however_it_is_quoted(text, action, known):
    assert not set(redacted(action, text + chr(0x436), known).lower()) & set("กข取消жþ😀")


@pytest.mark.parametrize("text", ["fail", "42", "cannot read"])
def test_a_text_that_looks_like_code_is_known_from_the_data(text):
    assert redacted(lambda text: fail(f"stuck on: {text}"), text, known=True) == "ValueError: stuck on: …"


def test_a_long_number_from_a_text_goes_and_a_count_stays():
    def action(text):
        fail(f"account {text.split()[-1]} is among {len(text) * 1000} others")

    assert redacted(action, "pay 55501", known=True) == "ValueError: account … is among 9000 others"


def test_the_usual_errors_are_told_in_full():
    from sklearn.svm import LinearSVC

    for action in lambda: 1 / 0, lambda: None.fit, lambda: LinearSVC(C=-1).fit([[0], [1]], [0, 1]):
        with pytest.raises((ArithmeticError, AttributeError, ValueError)) as caught:
            action()
        assert Redactor().error(caught.value) == f"{caught.typename}: {caught.value}"


@pytest.mark.parametrize(
    ("selector", "shown"),
    [
        ("m[token=a b,password='x,]',hf_token=1,apiKey=x]", "m[token=***,password=***,hf_token=***,apiKey=***]"),
        ("search[model=m[client_secret=[a,b],C=1]]", "search[model=m[client_secret=***,C=1]]"),
        ("m[url='https://u:p@h/x?n=1&key=z']", "m[url='https://***@h/x?n=1&key=***']"),
        ("m[headers={'Authorization': 'Bearer x'}]", "m[headers={'Authorization': ***}]"),
        ("v[models=(a[p=/my big dir/x.bin],b),q=('/a/b',)]", "v[models=(a[p=x.bin],b),q=(b,)]"),
        ("m[max_tokens=5,token_pattern='a',key=id,pad_token=x,token=False,password_file=p]", None),
    ],
)
def test_a_shareable_selector(project, selector, shown):
    assert shareable_selector(selector) == shareable_selector(shown or selector) == (shown or selector)


@pytest.mark.parametrize("terminal", [False, True])
def test_no_escape_code_from_data_or_names_reaches_the_terminal(project, command, monkeypatch, terminal):
    if terminal:
        monkeypatch.setenv("TTY_COMPATIBLE", "1")
    codes = "\x1b]0;owned\x07\x9b2J"
    name = project.write_csv(f"{codes}.csv", [row | {"label": row["label"] + codes} for row in labelled_rows()])
    project.write("noisy.py", f"{PLUGIN}\n    print({codes!r})")
    runs = [
        project("run", "-d", name, "-m", "majority", "--plugin", "noisy.py", "--out", codes, "--jobs", 1),
        project("data", "audit", name),
        project("check", "--baseline", codes + "x", "--out", codes, status=2),
    ]
    for done in runs:
        assert "owned" in done.stdout + done.stderr
        assert not [code for code in ("\x1b]", "\x07", "\x9b") if code in done.stdout + done.stderr]
    assert ("\x1b[1m" in runs[0].stdout) == terminal


def test_a_missing_module_is_named():
    with pytest.raises(ModuleNotFoundError) as caught:
        __import__("".join(["absent", "library"]))
    assert Redactor().error(caught.value) == "ModuleNotFoundError: No module named 'absentlibrary'"
