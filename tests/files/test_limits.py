"""Files that are too large, too sparse or damaged."""

import gzip
import io
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from benchbox import BenchboxError
from benchbox.data.readers import read_dataset, sources, stream_texts

TABLE = b"text,label\none,a\ntwo,b\n"


def zipped(name, content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return stream.getvalue()


def tarred(name, content):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.csv.gz", gzip.compress),
        ("a.zip", lambda content: zipped("a.csv", content)),
        ("a.xlsx", lambda content: zipped("xl/sharedStrings.xml", content)),
        ("a.tgz", lambda content: tarred("a.csv", content)),
    ],
)
def test_unpacking_stops_at_the_limit(save, monkeypatch, name, pack):
    monkeypatch.setattr(sources, "_ALWAYS_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(BenchboxError, match="unpacks to more than the limit: 1 MB, or 100 times"):
        read_dataset(save(name, pack(TABLE + b"a" * 2_000_000)))


@pytest.mark.parametrize("packing", ["zip", "gztar"])
def test_an_archive_is_never_unpacked_to_disk(save, tmp_path, monkeypatch, packing):
    """So nothing is left behind, however the process ends."""
    path = shutil.make_archive(tmp_path / "a", packing, save("top/a.csv", TABLE).parent)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = set(tmp_path.rglob("*"))
    unfinished = stream_texts(path)
    assert next(unfinished) == [["one", "two"]]
    assert set(tmp_path.rglob("*")) == before


def test_links_in_a_tar_are_its_own_files(save, tmp_path):
    (tmp_path / "top/b").mkdir(parents=True)
    (tmp_path / "top/b/1.txt").hardlink_to(save("top/a/1.txt", "words"))
    assert read_dataset(shutil.make_archive(tmp_path / "a", "tar", tmp_path / "top"))["label"].tolist() == ["a", "b"]
    (tmp_path / "top/b/2.txt").symlink_to(save("outside.txt", "secret"))
    with pytest.raises(BenchboxError, match="links to files that it does not hold"):
        read_dataset(shutil.make_archive(tmp_path / "a", "tar", tmp_path / "top"))


@pytest.mark.parametrize(("records", "message"), [(6_000, "limit of 5,000"), (3_000, "6,000 values over 9,003,000")])
def test_new_keys_in_each_record_are_refused(save, records, message):
    with pytest.raises(BenchboxError, match=message):
        read_dataset(save("a.jsonl", "\n".join(json.dumps({"text": "a", f"k{n}": 1}) for n in range(records))))


@pytest.mark.parametrize("cell", ["Z1048576", "XFD1048576"])
def test_a_stray_cell_is_located_and_spoils_only_its_sheet(tmp_path, cell):
    book = openpyxl.Workbook()
    book.active[cell] = "stray"
    data = book.create_sheet("Data")
    data.append(["text", "label"])
    data.append(["one", "a"])
    data[cell].number_format = "0.0"
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(BenchboxError, match=f"Sheet 'Sheet'.*row 1048576 and column {cell[:-7]}.*sheet="):
        read_dataset(path)
    assert len(read_dataset(path, sheet="Data")) == 1


def test_a_huge_json_integer_is_a_string(save):
    assert read_dataset(save("a.json", f'[{{"text": "a", "id": {"7" * 5_000}}}]'))["id"][0] == "7" * 5_000


def test_deep_json_is_refused(save):
    with pytest.raises(BenchboxError, match="nested too deeply"):
        read_dataset(save("a.json", "[" * 100_000))


def test_a_repeated_text_is_refused_before_it_is_written_out(tmp_path):
    texts = pa.DictionaryArray.from_arrays([0] * 5_000, ["word " * 40_000])
    pyarrow.parquet.write_table(pa.table({"text": texts}), tmp_path / "flat.parquet", store_schema=False)
    nested = pa.table({"text": pa.ListArray.from_arrays([0, len(texts)], texts)})
    pyarrow.parquet.write_table(nested, tmp_path / "nested.parquet", store_schema=False)
    pyarrow.feather.write_feather(pa.table({"text": texts}), tmp_path / "flat.arrow")
    script = """
import sys, benchbox, pyarrow
for path in sys.argv[1:]:
    try:
        benchbox.read_dataset(path)
    except benchbox.BenchboxError as error:
        print(error)
print(pyarrow.default_memory_pool().max_memory())
"""
    output = subprocess.check_output([sys.executable, "-c", script, *tmp_path.glob("*t*.*")], text=True)
    assert output.count("unpacks to more than the limit") == 3
    assert int(output.split()[-1]) < 50_000_000


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_is_read_in_any_encoding(tmp_path, encoding):
    table = pa.table({"text": ["one", "two", None], "label": ["a", "b", "a"]})
    path = tmp_path / "a.parquet"
    pyarrow.parquet.write_table(table, path, row_group_size=2, use_dictionary=False, column_encoding=encoding)
    assert list(read_dataset(path)["text"].fillna("")) == ["one", "two", ""]
