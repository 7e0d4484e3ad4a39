"""Text with combining marks, or with no spaces between its words."""

import pickle
import random
from pathlib import Path

import pandas as pd
import pytest

import benchbox
import benchbox_text
from benchbox.results.folder import ResultsFolder
from benchbox.study.single import load_table
from benchbox_recommend.serving.explaining import ByWords

# Words of one class, words of the other, and words of both.
CHINESE = (
    ["退款", "发票", "收费", "账单"],
    ["快递", "包裹", "送货", "物流"],
    ["我的", "今天", "还是", "问题", "请问", "已经"],
)
THAI = ["คืนเงิน", "ใบเสร็จ", "ค่าบริการ"], ["พัสดุ", "จัดส่ง", "ขนส่ง"], ["ของฉัน", "วันนี้", "ยังไม่", "ปัญหา", "ครับ", "แล้ว"]


def unspaced_rows(words):
    draw = random.Random(0)
    texts = [[draw.choice(words[row % 2]), *draw.sample(words[2], 4)] for row in range(200)]
    return [{"text": "".join(draw.sample(text, 5)), "label": "ab"[row % 2]} for row, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("text", "unspaced"),
    [
        ("我的 iPhone 坏了", True),
        ("荷物がまだ届きません", True),
        ("ยังไม่ได้รับพัสดุ", True),
        ("택배가 아직 안 왔어요", True),
        ("किताब नहीं मिली", False),
        ("We had dinner in 北京 last night", False),
        ("1234", False),
    ],
)
def test_scripts_without_spaces_are_recognised(text, unspaced):
    with load_table(pd.DataFrame({"text": [text]})) as table:
        assert table.entry.facts["unspaced"] == unspaced


def test_default_featurisers_read_characters_where_there_are_no_spaces(project):
    files = [project.write_csv(f"{name}.csv", unspaced_rows(words)) for name, words in (("zh", CHINESE), ("th", THAI))]
    project("run", "-d", files[0], "-d", files[1], "-d", project.write_csv(), "-m", "naive-bayes", "-m", "svm")
    for row in project.leaderboard():
        if row["dataset"] in files:
            assert float(row["macro_f1"]) > 0.9
        else:
            assert row["featuriser"] == "tfidf"


def test_a_named_featuriser_is_never_replaced(project):
    project("run", "-d", project.write_csv(rows=unspaced_rows(CHINESE)), "-f", "tfidf", "-m", "naive-bayes")
    assert {row["featuriser"] for row in project.leaderboard()} == {"tfidf"}


def test_the_recommender_reads_characters_too():
    frame = pd.DataFrame({"text": ["今天的快递还没送到", "请问怎么申请退款", "我想修改密码"]})
    assert benchbox.recommender(frame).recommend_text("申请退款要多久")[0].row == 1


@pytest.mark.filterwarnings("ignore:.*other versions", "ignore:Trying to unpickle")
def test_a_format_1_export_still_cuts_at_marks():
    stored = benchbox.load(Path(__file__).parents[1] / "formats/format-1/exports/linear").pipeline.transformer.built
    text = "\u093f".join(stored.get_feature_names_out()[:2])
    assert stored.transform([text]).nnz == stored.transform([text, ""]).nnz == 2


def test_a_clusters_top_terms_are_whole_words(project):
    rows = [{"text": f"{words} {row}", "label": words} for row in range(20) for words in ("किताब पढ़ना", "रोटी खाना")]
    project("run", "-d", project.write_csv(rows=rows), "-m", "kmeans[n_clusters=2]")
    (record,) = ResultsFolder("results").records()
    assert sorted(sorted(terms[:2]) for terms in record.result.details["top_terms"]) == [
        ["किताब", "पढ़ना"],
        ["खाना", "रोटी"],
    ]


def test_an_explanation_has_whole_words():
    assert set(ByWords.of(None).of_query("किताब नहीं मिली।")) == {"किताब", "नहीं", "मिली"}


@pytest.mark.parametrize(
    ("make", "cleaned"), [(benchbox_text.extreme, "राहुल किताब"), (benchbox_text.verb_lemmas, "किताब")]
)
def test_cleaners_keep_or_drop_whole_words(make, cleaned):
    assert pickle.loads(pickle.dumps(make()))(["@राहुल किताब"]) == [cleaned]
