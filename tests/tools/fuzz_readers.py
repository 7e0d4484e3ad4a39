"""Reads damaged files, and fails unless each gives a table or a BenchboxError.

    python tests/tools/fuzz_readers.py [SECONDS] [SEED]

Each file that fails in a new way is kept, in a folder that the report names.
"""

import csv
import gzip
import io
import json
import random
import shutil
import sys
import tarfile
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from pathlib import Path

import pandas as pd

from benchbox import BenchboxError
from benchbox.data.readers import read_dataset, stream_texts
from benchbox.data.tidying import tidy

ROWS = [(f"tap {number} drips, all night", ["sink", "bath", "café"][number % 3]) for number in range(9)]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
PIECES = [
    *(bytes([byte]) for byte in b'",;|\t\r\n\0 #[]{}:\\\xff\x81'),
    *(
        piece.encode()
        for piece in ("\ufeff", "水", "²", "\\ud800", "__label__", "text,label\n", "sep=;\n", "9" * 5_000)
    ),
]
VALUES = [
    None,
    True,
    -1,
    0.5,
    1e400,
    "",
    "accept",
    "\ud800",
    "a|b",
    [],
    {},
    [[]],
    [None],
    [{}],
    {"text": 1},
    [[0, 3, "X"]],
]
OPTIONS = [
    *[{}] * 12,
    *({"text": text} for text in ("text", "column2", ("text", "label"))),
    *({"separator": separator} for separator in ("newline", "tab", " ")),
    *({name: value} for name in ("header", "quotes") for value in (True, False)),
    *({"encoding": encoding} for encoding in ("utf-8", "utf-16", "cp1251")),
]
TRAINING_OPTIONS = [*[{}] * 12, {"label": "label"}, {"label": ("sink", "bath")}, {"date_order": "dmy"}]
RECORDS = [
    lambda text, label: {"post": {"body": text}, "label": [label], "split": "train", "date": "14/03/2024"},
    lambda text, label: {"text": text, "label": label, "answer": "accept", "_input_hash": len(label)},
    lambda text, label: {"text": text, "accept": [label], "answer": "accept", "options": [{"id": label}]},
    lambda text, label: {"text": text, "cats": {"sink": 0.0, label: 1.0}},
    lambda text, label: {"text": text, "cats": {label: 1}, "answer": "accept"},
    lambda text, label: {"text": text, "labels": [int(label == name) for name in ("sink", "bath")]},
    lambda text, label: [text, {"cats": {label: True}}],
    lambda text, label: {"paragraphs": [{"raw": text, "cats": [{"label": label, "value": 1}]}]},
    lambda text, label: {"id": 1, "text": text, "label": [label], "Comments": []},
    lambda text, label: {"text": text, "annotations": [{"label": label, "user": 1}]},
    lambda text, label: {"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": label}]},
    lambda text, label: {"contents": [{"role": "user", "parts": [{"text": text}]}, {"from": "gpt", "value": label}]},
    lambda text, label: {"instruction": "Sort it.", "input": text, "output": json.dumps({"label": label})},
    lambda text, label: {"data": {"text": text}, "annotations": [{"result": [{"value": {"choices": [label]}}]}]},
    lambda text, label: {"data": {"text": text}, "completions": [{"result": [{"value": {"taxonomy": [[label]]}}]}]},
    lambda text, label: {"id": 1, "annotation_id": 2, "annotator": 1, "text": text, "room": {"choices": [label]}},
]
DOCUMENTS = [
    *([record(*row) for row in ROWS] for record in RECORDS),
    *(FRAME.to_dict(orient) for orient in ("dict", "list", "split", "index")),
    {"train": FRAME.to_dict("records"), "test": FRAME.to_dict("records")},
]
INFO = {"features": {"label": {"names": ["sink", "bath"], "_type": "ClassLabel"}}}
CARD = """---
dataset_info:
  features:
  - name: label
    dtype: {class_label: {names: {'0': sink, '1': bath}}}
---"""
NUMBERED = b"text,label\ndrips,0\nleaks,0\ncold,-1\n"
FOLDERS = [
    {"train.tsv": FRAME.to_csv(sep="\t", header=False).encode(), "test.tsv": b"index\tsentence\n1\tit drips\n"},
    {"sink/1.txt": b"drips", "bath/2.txt": b"cold"},
    {"train.csv": NUMBERED, "test.csv": b"id,text\n1,drips\n"},
    {"README.md": CARD.encode(), "data/train-00000-of-00001.csv": NUMBERED, "data/test-00000-of-00001.csv": NUMBERED},
    {"dataset_info.json": json.dumps(INFO).encode(), "data-00000-of-00001.csv": NUMBERED},
]


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


TEXT_FILES = [
    ("a.csv", FRAME.to_csv(index=False)),
    ("a.csv", pd.concat([FRAME] * 25).to_csv(index=False)),  # Long enough for Arrow's parser.
    ("a.csv", "Report\n\n" + FRAME.assign(date="Mar 14 2024 02:00 GMT+0200").to_csv(sep=";") + "Total;9;;\n"),
    ("a.csv", pd.get_dummies(FRAME, columns=["label"], prefix="", prefix_sep="").to_csv(index=False)),
    ("a.csv", FRAME.assign(id=1, annotation_id=2, annotator=3, room='{"choices": ["a"]}').to_csv(index=False)),
    ("a.tsv", FRAME.to_csv(sep="\t", header=False, quoting=csv.QUOTE_ALL)),
    ("a.tab", "text\tlabel\nstring\td\nmeta\tclass\n" + FRAME.to_csv(sep="\t", header=False, index=False)),
    *(("a.txt", "".join(map(line.format, *zip(*ROWS, strict=True)))) for line in ("__label__{1} {0}\n", "{0};{1}\n")),
]
WRITERS = {"a.xlsx": "to_excel", "a.parquet": "to_parquet", "a.feather": "to_feather"}


def damaged(content, chance):
    for _ in range(chance.choice([0, 1, 1, 2, 3, 8])):
        at, other = chance.randint(0, len(content)), chance.randint(0, len(content))
        put = chance.choice(
            [b"", chance.choice(PIECES), chance.choice(PIECES), chance.randbytes(2), content[other:][:40]]
        )
        content = content[:at] + put + content[at + chance.choice([0, 0, 0, 1, 1, 5, 30, len(content)]) :]
    return content


def altered(value, chance, rate):
    """Still JSON, but with some values of another type and some keys missing."""
    if chance.random() < rate:
        return chance.choice(VALUES)
    if isinstance(value, dict):
        return {key: altered(each, chance, rate) for key, each in value.items() if chance.random() > rate / 2}
    return [altered(each, chance, rate) for each in value] if isinstance(value, list) else value


def text_file(chance):
    name, text = chance.choice(TEXT_FILES)
    content = damaged(text.encode(chance.choice(["utf-8"] * 6 + ["utf-8-sig", "utf-16", "cp1252"])), chance)
    return (f"{name}.gz", damaged(gzip.compress(content), chance)) if chance.random() < 0.05 else (name, content)


def json_file(chance):
    document = altered(chance.choice(DOCUMENTS), chance, chance.choice([0.02, 0.1, 0.25]))
    lines = document if isinstance(document, list) and chance.random() < 0.5 else [document]
    content = "\n".join(map(json.dumps, lines)).encode()
    return "a.json", damaged(content, chance) if chance.random() < 0.2 else content


def binary_file(chance):
    name, writer = chance.choice(list(WRITERS.items()))
    cells = ["text", "label", "", " ", "Total", "1", "sink", "a b c", None, None]
    grid = [chance.choices(cells, k=3) for _ in range(chance.randrange(6))]
    frame = pd.DataFrame(grid, columns=chance.sample(cells[:-2], 3))
    content = written(getattr(frame, writer))
    if name != "a.xlsx":  # Arrow parses the others, so only their cells vary.
        return name, content
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        files = {member: book.read(member) for member in book.namelist()}
    member = chance.choice(["xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/worksheets/sheet1.xml"])
    return name, written(lambda stream: write_zip(stream, files | {member: damaged(files[member], chance)}))


def archive(chance):
    files = {name: damaged(content, chance) for name, content in chance.choice(FOLDERS).items()}
    if "dataset_info.json" in files:
        files["dataset_info.json"] = json.dumps(altered(INFO, chance, 0.15)).encode()
    name, write = chance.choice([("a.zip", write_zip), ("a.tar", write_tar)])
    content = written(lambda stream: write(stream, files))
    return name, damaged(content, chance) if chance.random() < 0.5 else content


def write_zip(stream, files):
    with zipfile.ZipFile(stream, "w") as packed:
        for name, content in files.items():
            packed.writestr(name, content)


def write_tar(stream, files):
    with tarfile.open(fileobj=stream, mode="w") as packed:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            packed.addfile(member, io.BytesIO(content))


def read(path, options, is_training):
    if is_training:
        frame = tidy(read_dataset(path, **options))
        assert len(frame)
        assert frame["text"].notna().all()
    else:
        assert all(isinstance(text, str) for (batch,) in stream_texts(path, **options) for text in batch)


def main(seconds=600, seed=0):
    chance, outcomes, failures = random.Random(seed), Counter(), set()
    folder = Path(tempfile.mkdtemp(prefix="fuzz-"))
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        name, content = chance.choices([text_file, json_file, archive, binary_file], [10, 10, 3, 1])[0](chance)
        (path := folder / name).write_bytes(content)
        is_training = chance.random() < 0.7
        options = chance.choice(OPTIONS) | (chance.choice(TRAINING_OPTIONS) if is_training else {})
        try:
            read(path, options, is_training)
            outcomes["tables"] += 1
        except BenchboxError:
            outcomes["refusals"] += 1
        except Exception as error:
            outcomes["failures"] += 1
            ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "benchbox" in frame.filename]
            place = type(error).__name__, *(f"{frame.filename}:{frame.lineno}" for frame in ours[-1:])
            if place not in failures:
                failures.add(place)
                kept = shutil.copy(path, folder / f"{len(failures)}-{name}")
                print(*place, repr(error)[:200], kept, options, "training" if is_training else "predicting", flush=True)
    print(", ".join(f"{outcomes[kind]:,} {kind}" for kind in ("tables", "refusals", "failures")))
    if not failures:
        shutil.rmtree(folder)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
