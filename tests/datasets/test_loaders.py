import gzip
import io
import json
import subprocess
import sys
import zipfile

import pytest

import benchbox

HUFFPOST = "huffpost/News_Category_Dataset_v3.json"


def item(**changes):
    fields = {"category": "TECH", "headline": "NA", "short_description": "More", "date": "2020-01-02"}
    return json.dumps(fields | changes) + "\n"


@pytest.mark.parametrize("name", ["huffpost", "ag-news", "bbc", "news-topics", "guardian"])
def test_a_missing_corpus_says_where_to_put_it(datasets, name):
    for call in (datasets[name].files, datasets[name].factory):
        with pytest.raises(benchbox.Unavailable) as caught:
            call()
        assert str(benchbox.data_folder() / name) in str(caught.value)


def test_every_dataset_has_a_card_with_its_licence_and_flaws(datasets):
    for dataset in datasets.values():
        card = dataset.card.read_text(encoding="utf-8")
        assert card.startswith(f"# {dataset.name}\n")
        assert "Licence" in card
        assert "## Flaws" in card


def test_listing_imports_nothing_heavy():
    script = """import sys; from benchbox.cli.data import app
app(["list"], standalone_mode=False)
print({"numpy", "pandas", "pyarrow", "pooch", "requests"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress)])
def test_huffpost_keeps_order_and_empty_strings(datasets, put, suffix, pack):
    put(HUFFPOST + suffix, pack((item() + item(category="CRIME", headline="", short_description="")).encode()))
    both = datasets["huffpost"].factory()
    assert both.to_numpy().tolist() == [["NA More", "TECH", "NA", "2020-01-02"], [" ", "CRIME", "", "2020-01-02"]]
    assert both.attrs == {"notes": [], "empty_texts": "keep"}
    short = datasets["huffpost"].factory(text="headline", labels="groups")
    assert short[["text", "label"]].to_numpy().tolist() == [["NA", "SCIENCE"], ["", "NEWS"]]


def test_huffpost_reports_bad_lines_by_number_without_their_text(datasets, put):
    put(HUFFPOST, '{"headline": "secret\n' + item() + "\nsecret\n" + item(headline=None) + "[1]\n" + item())
    frame = datasets["huffpost"].factory()
    assert len(frame) == 2
    assert [note.partition(": ")[2] for note in frame.attrs["notes"]] == [
        "left out 2 with invalid JSON (lines 1, 4).",
        "left out 1 with no headline (line 5).",
        "left out 1 with no category (line 6).",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (HUFFPOST, b"", "no usable row"),
        (HUFFPOST + ".gz", gzip.compress(item().encode())[:-12], "Cannot read"),
        (HUFFPOST, item(category="KNITTING"), "none of the 12 groups"),
    ],
    ids=["empty", "cut short", "strange category"],
)
def test_huffpost_names_what_is_wrong_with_a_file(datasets, put, name, content, message):
    put(name, content)
    with pytest.raises(benchbox.BenchboxError, match=message):
        datasets["huffpost"].factory(labels="groups")


def test_ag_news_brings_its_split_and_admits_a_partial_copy(datasets, put):
    put("ag-news/train.csv", 'Class,Title,Description\n"4","Chips","Small, ""fast"""\n"1","","Talks"\n"2","Goal"\n')
    put("ag-news/test.csv.gz", gzip.compress(b'"3","NA","Shares"\r\n'))
    frame = datasets["ag-news"].factory()
    assert frame.to_numpy().tolist() == [
        ['Chips Small, "fast"', "SciTech", "train", "Chips"],
        ["Talks", "World", "train", "Talks"],
        ["NA Shares", "Business", "test", "NA"],
    ]
    notes = " ".join(frame.attrs["notes"])
    assert all(part in notes for part in ("(line 1)", "(line 4)", "2 train rows, not the official 120,000"))


@pytest.mark.parametrize("layout", ["zip", "bbc", "bbc/bbc"])
def test_bbc_reads_the_same_from_an_archive_or_a_folder(datasets, put, layout):
    files = {"tech/001.txt": b"C\n\nc", "sport/002.txt": b"B\r\n\r\n\xa35", "sport/001.txt": "A\n\n£5 ã".encode()}
    files |= {"README.TXT": b"x", "sport/._001.txt": b"x"}
    if layout == "zip":
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in files.items():
                archive.writestr(f"bbc/{name}", content)
        put("bbc/bbc-fulltext.zip", packed.getvalue())
    else:
        for name, content in files.items():
            put(f"{layout}/{name}", content)
    rows = datasets["bbc"].factory().to_numpy().tolist()
    assert rows == [["A\n\n£5 ã", "sport", "A"], ["B\n\n£5", "sport", "B"], ["C\n\nc", "tech", "C"]]


@pytest.mark.parametrize("folder", ["news-topics", ".", "elsewhere"])
def test_news_topics_takes_ag_news_labels_and_keeps_its_html(datasets, put, monkeypatch, folder):
    topics = ["Business", "Science and Technology", "Sports", "World News"]
    rows = "".join(f'"<html> <b> story {number} </b>",{topic}\n' for number, topic in enumerate(topics))
    for variable, name in (("TRAIN_CSV", "Training_data_3.csv"), ("TEST_CSV", "Test_data.csv")):
        file = put(f"{folder}/{name}", "News Headline,News Topic\n" + rows)
        if folder == "elsewhere":
            monkeypatch.setenv(variable, str(file))
    frame = datasets["news-topics"].factory()
    assert list(frame["label"]) == ["Business", "SciTech", "Sports", "World"] * 2
    assert list(frame["split"]) == ["train"] * 4 + ["test"] * 4
    assert frame["text"][0] == "<html> <b> story 0 </b>"


def test_a_wrong_train_csv_is_named(datasets, monkeypatch, tmp_path):
    monkeypatch.setenv("TRAIN_CSV", str(tmp_path / "typo.csv"))
    with pytest.raises(benchbox.Unavailable, match=r"TRAIN_CSV names .*typo\.csv"):
        datasets["news-topics"].files()


def test_the_sample_is_large_distinct_and_in_date_order(datasets):
    frame = datasets["sample"].factory()
    assert len(frame) >= 1200
    assert frame["title"].str.casefold().is_unique
    assert frame["date"].is_monotonic_increasing
    assert frame["label"].value_counts().min() >= 10


def test_the_sample_fits_the_groups_and_the_topics(datasets):
    assert datasets["sample"].factory(labels="groups")["label"].nunique() == 12
    topics = datasets["sample"].factory(labels="topics", text="headline")
    assert set(topics["label"]) == {"Business", "SciTech", "Sports", "World"}
    assert topics["text"].equals(topics["title"])
    assert "none of the four topics" in topics.attrs["notes"][0]


@pytest.mark.corpus
def test_the_real_corpora_have_their_published_counts(datasets):
    huffpost, ag_news, bbc = (datasets[name].factory() for name in ("huffpost", "ag-news", "bbc"))
    assert (len(huffpost), huffpost["label"].nunique(), (huffpost["title"] == "").sum()) == (209_527, 42, 6)
    assert list(ag_news.query("split == 'test'")["label"].value_counts()) == [1900] * 4
    assert list(bbc["label"].value_counts().sort_index()) == [510, 386, 417, 511, 401]
    assert bbc["text"].duplicated().sum() == 98
