import shlex

import pytest

from benchbox import BenchboxError
from benchbox.data.readers import read_dataset, stream_texts
from benchbox.data.tidying import tidy
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from benchbox.spec.declarations import Dataset

ROWS = "".join(f"my screen is not working {n},{'ab'[n % 2]}\n" for n in range(30))


@pytest.mark.parametrize(
    "top",
    ["Report,\nExported,by Ann\n\nBeschreibung,Gruppe\n", "Please describe the problem that you have,Which team?\n"],
)
def test_a_header_without_known_names_is_found(project, top):
    assert read_dataset(project.write("t.csv", top + ROWS))["label"].tolist() == ["a", "b"] * 15


def test_a_numbered_first_row_is_data(project):
    path, notes = project.write("t.csv", "1,my parcel never came\n2,refund me now please\n"), []
    assert list(stream_texts(path, note=notes.append)) == [[["my parcel never came", "refund me now please"]]]
    assert "column2" in notes[0]
    assert "no header" in notes[1]


def test_a_short_row_is_noted(project):
    assert "Padded 1 row" in read_dataset(project.write("t.csv", f"text,label\n{ROWS}cut\n")).attrs["notes"][0]


def test_only_some_of_the_training_columns_are_refused(project):
    with pytest.raises(BenchboxError, match="only 'Body'"):
        next(stream_texts(project.write("t.csv", "Body\nhello\n"), usual=["Subject", "Body"]))


def test_columns_that_only_sound_like_a_label_or_a_split(project):
    path = project.write("t.csv", "text,tag,Split\n" + "".join(f"text {n},t{n},yes\n" for n in range(30)))
    with pytest.raises(BenchboxError, match="split=false"):
        tidy(read_dataset(path))
    frame = tidy(resolve_one(Registry.discover(), Dataset, f"{path}[split=false]").build())
    assert "its own label" in frame.attrs["no_label"]


def test_the_suggested_selector_can_be_pasted(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("my data/t.csv", '"Body, long",Other\n' + "one two three four five,six seven eight nine ten\n" * 2)
    registry = Registry.discover()
    dataset = resolve_one(registry, Dataset, "./my data/t.csv")
    assert dataset.selector == "my data/t.csv"
    with pytest.raises(BenchboxError) as refusal:
        dataset.build()
    [pasted] = shlex.split(str(refusal.value).split("as in ")[1].split(", or join")[0])
    assert resolve_one(registry, Dataset, pasted).build().attrs["text_columns"] == ["Body, long"]


def test_a_suggestion_keeps_the_options_given_and_names_the_likeliest_label(project):
    lines = "".join(f"one two,three four,day {n % 9},{'ab'[n % 2]}\n" for n in range(30))
    frame = read_dataset(
        project.write("t.csv", f"Subject,Body,Made (UTC),Queue (new)\n{lines}"), text=("Subject", "Body")
    )
    assert """ "t.csv[text=(Subject,Body),label='Queue (new)']".""" in frame.attrs["no_label"]


def test_the_label_cannot_be_part_of_the_text(project):
    with pytest.raises(BenchboxError, match="cannot be part of the text"):
        read_dataset(project.write("t.csv", f"Body,Queue\n{ROWS}"), text=("Body", "Queue"), label="queue")


@pytest.mark.parametrize(
    ("last", "rows"), [("Total,30,", 30), ("Sum,1,2", 31), (",Grand total:,1.5\n,,\n", 30), ("31,total,a", 31)]
)
def test_a_row_of_totals_is_dropped_and_counted(project, last, rows):
    numbered = "".join(f"{n},{line}\n" for n, line in enumerate(ROWS.splitlines()))
    frame = read_dataset(path := project.write("t.csv", f"id,text,label\n{numbered}{last}\n"))
    assert len(frame) == sum(len(texts) for (texts,) in stream_texts(path)) == rows
    assert ("Dropped 1 row of totals." in frame.attrs["notes"]) == (rows == 30)


def test_a_file_with_none_of_the_training_columns_says_so(project):
    path, notes = project.write("t.csv", "Id,Remark\n7,my parcel never came at all\n"), []
    list(stream_texts(path, usual=["Subject", "Body"], note=notes.append))
    assert "trained on 'Subject', 'Body'" in notes[1]
