"""The formats that annotation tools, training libraries and dataset hubs write."""

import json
import shutil

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from benchbox import BenchboxError
from benchbox.data.readers import dataset_files, read_dataset, stream_texts
from benchbox.data.tidying import tidy

CLASSES = ["bread", "fruit", "no"]
ROWS = [[f"Shelf {number} is empty; please restock, soon", CLASSES[number % 3]] for number in range(12)]
TEXTS = [text for text, _ in ROWS]


def pairs(path, **options):
    frame = tidy(read_dataset(path, **options))[["text", "label"]]
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def notes(path):
    return " ".join(read_dataset(path).attrs["notes"])


def json_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def each_row(make):
    return json_lines(make(text, label) for text, label in ROWS)


def choice(*labels, question="aisle", **more):
    return {"result": [{"from_name": question, "type": "choices", "value": {"choices": list(labels)}}], **more}


def turns(*said, role="role", content="content"):
    return [{role: speaker, content: words} for speaker, words in said]


def scores(label, right, wrong):
    return {name: right if name == label else wrong for name in CLASSES}


EXPORTS = {
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for text, label in ROWS),
    "fasttext.train": "".join(f"{text}\t__label__{label}\n" for text, label in ROWS),
    "fasttext-commas.csv": "".join(f"__label__{label} , {text}\n" for text, label in ROWS),
    "semicolons.txt": "".join(f"{text};{label}\n" for text, label in ROWS),
    "label-first.txt": "".join(f"{label},{text}\n" for text, label in ROWS),
    "fasttext-resaved.csv": "".join(f'"__label__{label} {text}"\n' for text, label in ROWS),
    "fasttext-columns.csv": "".join(f'__label__{label},"{text}"\n' for text, label in ROWS),
    "quoted.txt": "".join(f'"{text}";"{label}";\n' for text, label in ROWS),
    "at-signs.data": "".join(f"{text}@{label}\n" for text, label in ROWS),
    "label-studio.json": json.dumps(
        [{"data": {"body": text}, "annotations": [choice(label)], "predictions": [choice("x")]} for text, label in ROWS]
    ),
    "label-studio-0.json": json.dumps(
        [{"data": {"text": text}, "completions": [choice(label)]} for text, label in ROWS]
    ),
    "label-studio.csv": "aisle,annotation_id,annotator,created_at,id,lead_time,text\n"
    + "".join(
        f'{label},{task}{who},{who},2024-01-0{who},{task},2.5,"{text}"\n'
        for task, (text, label) in enumerate(ROWS)
        for who in (1, 2)
    ),
    "label-studio-min.json": json.dumps(
        [
            {"text": text, "id": task, "aisle": label, "annotator": task % 2, "annotation_id": task}
            for task, (text, label) in enumerate(ROWS)
        ]
    ),
    "prodigy-binary.jsonl": each_row(lambda text, label: {"text": text, "label": label, "answer": "accept"}),
    "prodigy-choice.jsonl": each_row(
        lambda text, label: {"text": text, "options": [{"id": "a"}], "accept": [label], "answer": "accept"}
    ),
    "doccano.jsonl": each_row(lambda text, label: {"id": 1, "text": text, "label": [label], "Comments": []}),
    "doccano-data.jsonl": each_row(lambda text, label: {"id": 1, "data": text, "label": [label]}),
    "doccano-early.jsonl": each_row(lambda text, label: {"text": text, "annotations": [{"label": label, "user": 1}]}),
    "spacy.jsonl": each_row(lambda text, label: {"text": text, "cats": scores(label, True, False)}),
    "spacy-scores.jsonl": each_row(lambda text, label: {"text": text, "cats": scores(label, 0.4, 0.3)}),
    "spacy-pairs.json": json.dumps([[text, {"cats": scores(label, 1, 0)}] for text, label in ROWS]),
    "spacy-2.json": json.dumps(
        [{"paragraphs": [{"raw": text, "cats": [{"label": label, "value": 1.0}]} for text, label in ROWS]}]
    ),
    "chat.jsonl": each_row(
        lambda text, label: {"messages": turns(("system", "Name the aisle."), ("user", text), ("assistant", label))}
    ),
    "chat-examples.jsonl": each_row(
        lambda text, label: {
            "messages": turns(
                ("user", "No pears"),
                ("assistant", "fruit"),
                ("user", [{"type": "text", "text": text}]),
                ("assistant", json.dumps({"category": label, "why": text})),
            )
        }
    ),
    "sharegpt.json": json.dumps(
        [
            {"conversations": turns(("human", text), ("gpt", label), role="from", content="value")}
            for text, label in ROWS
        ]
    ),
    "alpaca.jsonl": each_row(lambda text, label: {"instruction": "Name the aisle.", "input": text, "output": label}),
    "completions.jsonl": each_row(lambda text, label: {"prompt": text, "completion": f" {label}\n"}),
    "one-hot.csv": pd.get_dummies(pd.DataFrame(ROWS, columns=["note", "c"]), columns=["c"], prefix="", prefix_sep="")
    .rename_axis("id")
    .to_csv(),
    "orange.tab": "Note\tShop\tAisle\nstring\td\tbread fruit no\nmeta\t\tclass\n"
    + "".join(f"{text}\t{len(text)}\t{label}\n" for text, label in ROWS),
    "types.tsv": "text\tlabel\nString\tNullable(String)\n" + "".join(f"{text}\t{label}\n" for text, label in ROWS),
    "splits.json": json.dumps({"train": ROWS[:9], "test": ROWS[9:], "spare": ROWS}),
}


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_every_export_reads_with_no_option(save, name, encoding, line_end):
    assert pairs(save(name, EXPORTS[name].replace("\n", line_end).encode(encoding))) == ROWS


@pytest.mark.parametrize("name", [name for name in EXPORTS if name != "label-studio.csv"])
def test_every_export_gives_its_texts_for_prediction(save, name):
    assert [text for (texts,) in stream_texts(save(name, EXPORTS[name])) for text in texts] == TEXTS


def test_a_chat_in_parquet(save):
    frame = pd.DataFrame(map(json.loads, EXPORTS["chat.jsonl"].splitlines()))
    assert pairs(save("chat.parquet", frame.to_parquet())) == ROWS


def test_a_number_before_each_text_is_its_label_but_a_word_is_not(save):
    assert pairs(save("a.txt", "".join(f"{len(label)} {text}\n" for text, label in ROWS)))[2] == [TEXTS[2], "2"]
    assert read_dataset(save("b.txt", "\n".join(f"The shelf {n} is empty" for n in range(9)))).shape == (9, 1)


def test_a_csv_file_of_labelled_lines_may_have_unquoted_commas(save):
    rows = [[text.replace(",", "") if number % 2 else text, label] for number, (text, label) in enumerate(ROWS)]
    assert pairs(save("a.csv", "".join(f"{text},{label}\n" for text, label in rows))) == rows


def test_records_that_only_share_a_key_with_a_tool_are_read_as_they_are(save):
    answers = {"bread": "accept", "fruit": "later", "no": "reject"}
    assert pairs(save("a.jsonl", each_row(lambda t, c: {"text": t, "label": c, "answer": answers[c]}))) == ROWS
    assert pairs(save("a.jsonl", each_row(lambda t, c: {"text": t, "topic": c, "Comments": []}))) == ROWS


def test_several_fasttext_labels_are_one_class(save):
    path = save("a.txt", "__label__b __label__a one\n__label__a __label__b two\nthree\n")
    assert pairs(path) == [["one", "a|b"], ["two", "a|b"], ["three", None]]


def test_label_studio_annotators_vote(save):
    annotations = {
        "majority": [choice("a"), choice("b"), choice("b")],
        "tie": [choice("a"), choice("b")],
        "cancelled": [choice("b", was_cancelled=True), choice("a")],
        "reviewed": [choice("b"), choice("b"), choice("a", ground_truth=True)],
        "several": [choice("b", "a")],
        "untouched": [],
    }
    path = save(
        "a.json", json.dumps([{"data": {"text": key}, "annotations": each} for key, each in annotations.items()])
    )
    assert [label for _, label in pairs(path)] == ["b", None, "a", "a", "a|b", None]
    assert "majority's label for 1 text" in notes(path)
    assert "no label to 1 text" in notes(path)


def test_two_label_studio_questions_need_a_choice(save):
    both = {"result": choice("a")["result"] + choice("b", question="mood")["result"]}
    path = save("a.json", json.dumps([{"data": {"text": "words"}, "annotations": [both]}]))
    assert "'aisle', 'mood'" in read_dataset(path).attrs["no_label"]
    assert pairs(path, label="mood") == [["words", "b"]]


def test_several_choices_in_label_studio_csv(save):
    path = save("a.csv", 'id,text,label,annotator,annotation_id\n1,one,"{""choices"": [""b"", ""a""]}",1,1\n2,two,,,\n')
    assert pairs(path) == [["one", "a|b"], ["two", None]]


def test_label_studio_tasks_that_share_only_an_id_stay_apart(save):
    joined = pd.DataFrame(ROWS, columns=["text", "aisle"]).assign(id=[*range(6)] * 2, annotation_id=1, annotator=1)
    assert pairs(save("a.csv", joined.to_csv(index=False))) == ROWS


def test_prodigy_rejections_are_not_labels(save):
    answers = [(1, "a", "accept"), (1, "b", "reject"), (2, "a", "reject"), (3, "b", "ignore"), (4, "b", "accept")]
    answers += [(4, "a", "accept")]
    records = [{"text": f"t{key}", "_input_hash": key, "label": label, "answer": said} for key, label, said in answers]
    path = save("a.jsonl", json_lines(records))
    assert pairs(path) == [["t1", "a"], ["t4", "a|b"]]
    assert "2 rows that annotators rejected" in notes(path)
    assert "1 row that annotators ignored" in notes(path)
    assert len(next(stream_texts(path))[0]) == len(records)


@pytest.mark.parametrize(
    "asked",
    [
        lambda label: {"label": label},
        lambda label: {"cats": {name: float(name == label) for name in CLASSES}},
        lambda label: {"accept": [CLASSES.index(label)], "options": [{"id": n, "text": CLASSES[n]} for n in range(3)]},
    ],
)
def test_only_accepted_prodigy_answers_are_labels(save, asked):
    answers = ["accept", "reject", "ignore", None] * 3
    records = [{"text": text, "answer": said} | asked(label) for (text, label), said in zip(ROWS, answers, strict=True)]
    assert pairs(save("a.jsonl", json_lines(records))) == ROWS[::4]


def test_three_bars_between_a_label_and_its_text(save):
    assert pairs(save("a.txt", "".join(f"{label}|||{text}\n" for text, label in ROWS))) == ROWS


def test_a_chat_whose_turns_have_authors(save):
    chats = each_row(lambda text, label: {"messages": turns(("user", text), ("assistant", label), role="author")})
    assert pairs(save("a.jsonl", chats)) == ROWS


def test_the_hubs_own_conversion_to_parquet(save, tmp_path):
    for name, rows in {"train/0000": ROWS[:4], "train/0001": ROWS[4:8], "test/0000": ROWS[8:]}.items():
        save(f"shop/default/{name}.parquet", shard(rows, described=True))
    assert pairs(tmp_path / "shop") == ROWS


def test_one_label_answered_yes_or_no_gives_two_classes(save):
    prodigy = [{"text": said, "label": "RUDE", "answer": said} for said in ("accept", "reject", "ignore")]
    spacy = [{"text": said, "cats": {"RUDE": score}} for said, score in (("accept", 1), ("reject", 0))]
    for records in prodigy, spacy:
        assert pairs(save("a.jsonl", json_lines(records))) == [["accept", "RUDE"], ["reject", "not RUDE"]]


def test_a_conversation_is_what_the_user_said(save):
    said = ("user", "Hello"), ("assistant", "How can I help?"), ("user", "No rolls"), ("assistant", "bread")
    records = [{"messages": turns(*said)}, {"messages": turns(("user", "Unanswered"))}]
    assert pairs(save("a.jsonl", json_lines(records))) == [["Hello\nNo rolls", "bread"], ["Unanswered", None]]


@pytest.mark.parametrize(
    "record",
    [
        {"text": "Oslo", "label": [[0, 4, "CITY"]]},
        {"text": "Oslo", "spans": [{"start": 0}], "answer": "accept"},
        {"data": {"text": "Oslo"}, "annotations": [{"result": [{"type": "labels", "value": {"start": 0}}]}]},
    ],
)
def test_labelled_spans_are_refused(save, record):
    with pytest.raises(BenchboxError, match="labels spans of words"):
        read_dataset(save("a.jsonl", json_lines([record] * 2)))


def test_flags_beside_a_column_of_classes_are_not_taken_for_it(save):
    lines = "".join(f"shelf {n} is empty again,{'xy'[n % 3 == 0]}z,{n % 2},{1 - n % 2}\n" for n in range(12))
    path = save("a.csv", f"text,Queue,open,closed\n{lines}")
    assert "label=Queue" in read_dataset(path).attrs["no_label"]
    assert read_dataset(path, label=("open", "closed"))["label"].tolist() == ["closed", "open"] * 6
    with pytest.raises(BenchboxError, match="'Queue' has 'xz', 'yz'"):
        read_dataset(path, label=("open", "Queue"))


FEATURES = {"text": {"dtype": "string", "_type": "Value"}, "aisle": {"names": CLASSES, "_type": "ClassLabel"}}
CARD = """---
dataset_info:
- config_name: other
  features: [{name: aisle, dtype: {class_label: {names: [x, y, z]}}}]
- config_name: shop
  features:
  - name: aisle
    dtype:
      class_label:
        names:
          '0': bread
          '1': fruit
          '2': no
---
"""


def shard(rows, described=False, stream=False):
    table = pa.table({"text": [text for text, _ in rows], "aisle": [[*CLASSES, None].index(name) for _, name in rows]})
    table = table.set_column(1, "aisle", pa.array([-1 if n == 3 else n for n in table["aisle"].to_pylist()]))
    if described:
        table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": FEATURES}})})
    sink = pa.BufferOutputStream()
    with (pa.ipc.new_stream if stream else pyarrow.parquet.ParquetWriter)(sink, table.schema) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


def repository(folder, described=False):
    return {
        f"{folder}/train-00000-of-00002-9f.parquet": shard(ROWS[:5], described),
        f"{folder}/train-00001-of-00002-c3.parquet": shard(ROWS[5:9], described),
        f"{folder}/test-00000-of-00001.parquet": shard(ROWS[9:], described),
        f"{folder}/unsupervised-00000-of-00001.parquet": shard(ROWS, described),
    }


FOLDERS = {
    "names in the shards": repository("data", described=True) | {"load.py": ""},
    "names in the card": repository("shop") | {"README.md": CARD},
    "names in dataset_infos": repository("data") | {"dataset_infos.json": json.dumps({"x": {"features": FEATURES}})},
    "saved to disk": {
        "dataset_dict.json": "{}",
        "train/cache-1a.arrow": shard(ROWS, stream=True),
        **{
            f"{split}/{name}": content
            for split, rows in (("train", ROWS[:9]), ("test", ROWS[9:]))
            for name, content in {
                "data-00000-of-00001.arrow": shard(rows, stream=True),
                "dataset_info.json": json.dumps({"features": FEATURES}),
                "state.json": "{}",
            }.items()
        },
    },
}


@pytest.mark.parametrize("layout", FOLDERS)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_hugging_face_folder(save, tmp_path, layout, zipped):
    for name, content in FOLDERS[layout].items():
        save(f"top/set/{name}", content)
    path = shutil.make_archive(tmp_path / "set", "zip", tmp_path / "top") if zipped else tmp_path / "top/set"
    assert pairs(path) == ROWS
    assert read_dataset(path)["split"].tolist() == ["train"] * 9 + ["test"] * 3


def test_one_of_several_configurations_must_be_chosen(save, tmp_path):
    for name, content in (repository("shop") | repository("other") | {"README.md": CARD}).items():
        save(name, content)
    with pytest.raises(BenchboxError, match="several datasets, in 'other', 'shop'"):
        read_dataset(tmp_path)
    assert pairs(tmp_path / "shop") == ROWS
    assert tmp_path / "README.md" in dataset_files(tmp_path / "shop")
    (tmp_path / "shop/train-00001-of-00002-c3.parquet").unlink()
    with pytest.raises(BenchboxError, match="1 of the 2 shards"):
        read_dataset(tmp_path / "shop")


def test_class_number_minus_one_is_no_label(save):
    rows = [*ROWS[:2], ["hidden", None]]
    assert pairs(save("a.parquet", shard(rows, described=True))) == rows


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.txt", "% Shop\n@RELATION shop\n@data\n", "Weka ARFF"),
        ("a.yml", 'version: "3.1"\nnlu:\n- intent: greet\n', "Rasa"),
        ("a.xml", "<rows/>", "XML"),
        ("a.pkl", b"\x80\x04", "pickle"),
        ("a.parquet", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.csv", b"PK\x03\x04", r"suffix \.zip or \.xlsx"),
    ],
)
def test_a_format_that_is_not_read_is_named(save, name, content, named):
    with pytest.raises(BenchboxError, match=named):
        read_dataset(save(name, content))
