import hashlib
import io
import zipfile
from dataclasses import replace

import pytest

import benchbox
from benchbox_datasets import reuters

STORIES = {
    "test/3": ("wheat grain", "WHEAT UP\n £5 a tonne"),
    "training/1": ("earn", "PROFIT\n up"),
    "training/2": ("earn", "LOSS\n down"),
    "training/4": ("acq", "BID\n made"),
    "training/5": ("zinc", "ZINC\n flat"),
}


def archive(names, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as packed:
        packed.writestr("reuters/cats.txt", "".join(f"{name} {topics}\n" for name, (topics, _) in STORIES.items()))
        for name in names:
            packed.writestr(f"reuters/{name}", STORIES[name][1].encode("latin-1"))
    return content.getvalue()


def test_reuters_is_the_same_corpus_however_it_is_packed(datasets, put):
    put("reuters/reuters.zip", archive(STORIES))
    first = datasets["reuters"].factory()
    put("reuters/reuters.zip", archive(reversed(STORIES), zipfile.ZIP_DEFLATED))
    assert first.equals(datasets["reuters"].factory())
    assert first.iloc[0].tolist() == ["WHEAT UP\n £5 a tonne", "grain|wheat", "WHEAT UP", "test"]
    assert datasets["reuters"].factory(classes=2)["label"].tolist() == ["earn", "earn", "acq"]


def test_reuters_without_one_of_its_stories_is_damaged(datasets, put):
    put("reuters/reuters.zip", archive(["test/3"]))
    with pytest.raises(benchbox.BenchboxError, match="damaged"):
        datasets["reuters"].factory()


def test_goemotions_names_its_labels_and_leaves_out_broken_lines(datasets, put):
    put("goemotions/labels.txt", "joy\nanger")
    for name in "train", "dev", "test":
        put(f"goemotions/{name}.tsv", '"Say ""yes"""\t0,1\tid\nbroken\nodd\t7\tid\n')
    frame = datasets["goemotions"].factory()
    assert frame.to_numpy().tolist() == [['Say "yes"', "anger|joy", split] for split in ("train", "validation", "test")]
    assert "left out 1 with other than three fields" in frame.attrs["notes"][0]


@pytest.mark.corpus
def test_the_real_reuters_has_its_published_counts(datasets):
    frame, sizes = datasets["reuters"].factory(), datasets["reuters"].factory(classes=9)["label"].value_counts()
    assert frame["split"].value_counts().to_dict() == {"train": 7769, "test": 3019}
    assert frame["label"].str.contains("|", regex=False).sum() == 1629
    assert (sizes.sum(), sizes.max(), sizes.min()) == (7912, 3923, 122)


def test_reuters_is_downloaded_and_checked(datasets, serve, monkeypatch):
    content = archive(STORIES)
    monkeypatch.setattr(reuters, "DOWNLOAD", replace(reuters.DOWNLOAD, sha256=hashlib.sha256(content).hexdigest()))
    serve(lambda path: (200, {"/reuters/reuters.zip": content}[path], {}))
    datasets["reuters"].fetch()
    assert len(datasets["reuters"].factory()) == len(STORIES)
