import hashlib
from dataclasses import replace

import pytest

import benchbox
from benchbox_datasets import sst5

CONTENT = "4 a fine crème brûlée .\n\nseven out of ten\n0 dull .\n".encode()


def test_sst5_is_downloaded_checked_and_read(serve, monkeypatch):
    serve(lambda path: (200, CONTENT, {}))
    with pytest.raises(benchbox.Unavailable, match="checksum"):
        sst5.fetch()
    for split, download in sst5.DOWNLOADS.items():
        monkeypatch.setitem(sst5.DOWNLOADS, split, replace(download, sha256=hashlib.sha256(CONTENT).hexdigest()))
    sst5.fetch()
    frame = sst5.load()
    assert frame[:2].to_numpy().tolist() == [["a fine crème brûlée .", "4", "train"], ["dull .", "0", "train"]]
    assert frame["split"].unique().tolist() == ["train", "validation", "test"]
    assert "left out 1 with no rating" in frame.attrs["notes"][0]
