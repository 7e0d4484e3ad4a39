import gzip
import hashlib
import json
from dataclasses import replace

import pytest

import benchbox
from benchbox_datasets import banking77, chnsenticorp, clinc150, sst5, trec6

# A file's content, the texts and labels in it, and the note on its broken line.
SMALL_FILES = {
    sst5: (
        "4 a fine crème brûlée .\n\nseven out of ten\n0 dull .\n".encode(),
        [["a fine crème brûlée .", "4"], ["dull .", "0"]],
        "no rating from 0 to 4 (line 3)",
    ),
    banking77: (
        b'text,category\n"\nWhere, ""exactly""?",card_arrival\nbroken\n\nTop up,top_up\n',
        [['\nWhere, "exactly"?', "card_arrival"], ["Top up", "top_up"]],
        "other than two fields (line 4)",
    ),
    trec6: (
        b"LOC:city Where is M\xe1laga ?\nWho knows ?\nNUM:date When : then ?\n",
        [["Where is Málaga ?", "LOC"], ["When : then ?", "NUM"]],
        "none of the six classes (line 2)",
    ),
    chnsenticorp: (
        'label\ttext_a\n1\t"很好\u2028真的\n2\t一般\n0\t太小\n'.encode(),
        [['"很好\u2028真的', "positive"], ["太小", "negative"]],
        "a label other than 0 or 1 (line 3)",
    ),
}


@pytest.mark.parametrize("as_windows_saves_it", [False, True])
@pytest.mark.parametrize("corpus", SMALL_FILES, ids=lambda corpus: corpus.SPLIT.corpus)
def test_a_corpus_is_downloaded_checked_and_read(corpus, as_windows_saves_it, serve, monkeypatch):
    content, examples, omission = SMALL_FILES[corpus]
    if as_windows_saves_it:
        content = b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")
    serve(lambda path: (200, content, {}))
    with pytest.raises(benchbox.Unavailable, match="checksum"):
        corpus.fetch()
    downloads = corpus.SPLIT.downloads
    for split, download in downloads.items():
        monkeypatch.setitem(downloads, split, replace(download, sha256=hashlib.sha256(content).hexdigest()))
    corpus.fetch()
    frame = corpus.load()
    assert frame.to_numpy().tolist() == [[*example, split] for split in downloads for example in examples]
    assert omission in frame.attrs["notes"][0]
    assert "has 2 test rows, not the official" in frame.attrs["notes"][-1]


def test_clinc150_keeps_what_is_out_of_scope_as_a_class(put):
    lists = {part: [[f"in {part}", "timer"]] for part in ("test", "val", "train")}
    put("clinc150/data_full.json", json.dumps(lists | {f"oos_{part}": [[f"out {part}", "oos"]] for part in lists}))
    frame = clinc150.load()
    assert frame[2:4].to_numpy().tolist() == [["in val", "timer", "validation"], ["out val", "oos", "validation"]]
    assert frame["split"].tolist() == ["train"] * 2 + ["validation"] * 2 + ["test"] * 2


@pytest.mark.parametrize("content", ["", "<html>", "[]", '{"train": [["no intent"]]}', 'text,category\n"cut short'])
def test_a_damaged_file_is_named(put, content):
    for name in "clinc150/data_full.json", "banking77/train.csv", "banking77/test.csv":
        put(name, content)
    for corpus in clinc150, banking77:
        with pytest.raises(benchbox.BenchboxError, match=r"(data_full.json|train.csv) .*fetch it again"):
            corpus.load()


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("name", "rows", "classes"),
    [
        ("banking77", 13_083, 77),
        ("clinc150", 23_700, 151),
        ("trec6", 5_952, 6),
        ("sst5", 11_855, 5),
        ("chnsenticorp", 12_000, 2),
        ("goemotions", 54_263, 28),
    ],
)
def test_the_real_files_pass_their_checksums(name, rows, classes, datasets, data, serve, monkeypatch, tmp_path):
    contents = {
        f"/{name}/{file.name.removesuffix('.gz')}": (gzip.decompress if file.suffix == ".gz" else bytes)(
            file.read_bytes()
        )
        for file in datasets[name].files()
    }
    serve(lambda path: (200, contents[path], {}))
    monkeypatch.setenv("BENCHBOX_DATA", str(tmp_path))
    data("fetch", name)
    frame = datasets[name].factory()
    assert (len(frame), frame["label"].str.split("|").explode().nunique(), frame.attrs["notes"]) == (rows, classes, [])
