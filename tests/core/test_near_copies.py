"""Which texts count as near-copies, and what splits, the audit and the leaderboard do with them."""

import random
import re
import uuid
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from benchbox._utils.wording import findings
from benchbox.data import near_copies
from benchbox.data.audit import measure
from benchbox.engine.stage import Entry
from benchbox.study.single import load_table
from harness import labelled_rows, split_for_classifying

# The letters of a script, those of one word, and what comes between words.
SCRIPTS = {
    "Latin": ("abcdefghiklmnoprstuvéß", 6, " "),
    "Devanagari": ("कखगचजटडतदनपबमयरलवसहािीुूेो", 5, " "),
    "Han": ([chr(point) for point in range(0x4E00, 0x5600)], 2, ""),
    "Thai": ("กขคงจชดตทนบปผพมยรลวสหอะาิีุูเแ่้", 5, ""),
}


class Writer:
    def __init__(self, script="Latin"):
        self.draw = random.Random(0)
        letters, length, self.gap = SCRIPTS[script]
        self.vocabulary = ["".join(self.draw.choices(letters, k=length)) for _ in range(3000)]
        self.signatures = [self.words(size) for size in (0, 4, 8, 15)]
        self.disclaimer = self.words(120)

    def words(self, count):
        return self.draw.choices(self.vocabulary, k=count)

    def text(self, count):
        return self.gap.join(self.words(count))

    def vary(self, words, how):
        draw, middle = self.draw, len(words) // 2
        match how:
            case "numbers":
                words = [f"#{draw.randrange(10**6)} ", *words, f" 2024-{draw.randint(1, 12)}-{draw.randint(1, 28)}"]
            case "ids":
                words = [f"[INC{draw.randrange(10**7)}]", *words, f" {uuid.UUID(int=draw.getrandbits(128))}"]
            case "name":
                words = [*words[:middle], *self.words(2), *words[middle:]]
            case "greeting":
                words = [draw.choice(["Hi ", "Dear "]), *self.words(1), ", ", *words, ". Thanks, ", *self.words(2)]
            case "signature":
                words = [*words, *draw.choice(self.signatures)]
            case "edits":
                edited = draw.sample(range(len(words)), len(words) // 14)
                words = [self.text(1) if place in edited else word for place, word in enumerate(words)]
            case "name and disclaimer":
                words = [*words, *self.words(1), *self.disclaimer]
        return self.gap.join(words)

    def copied(self, how="numbers", texts=100, copies=3, length=14):
        """A frame in which each text, with a random label, comes several times in a row."""
        originals = [(self.words(length), self.draw.choice("abcd")) for _ in range(texts)]
        rows = [(self.vary(words, how), label) for words, label in originals for _ in range(copies)]
        return pd.DataFrame(rows, columns=["text", "label"])


def groups(texts, labels="a"):
    with load_table(pd.DataFrame({"text": texts, "label": labels})) as table:
        return table.ids("near_copies")


def folds(frame, protocol, folder):
    with load_table(frame) as table:
        split_for_classifying(folder, table.entry, protocol)
    return {path.stem: Entry(folder, {}).load(path.stem) for path in folder.glob("*.pickle")}


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("how", ["numbers", "ids", "name", "greeting", "signature", "edits", "name and disclaimer"])
def test_near_copies_are_found_in_any_script(script, how):
    frame = Writer(script).copied(how)
    found = groups(frame["text"], frame["label"])
    assert (found // 3 == np.arange(300) // 3).all()
    assert (found == np.arange(300) // 3 * 3).mean() > 0.97


@pytest.mark.parametrize(
    ("how", "texts", "copies", "length"),
    [("numbers", 100, 2, 3), ("name", 200, 2, 6), ("edits", 30, 2, 900), ("greeting", 20, 40, 14), ("ids", 20, 40, 9)],
)
def test_texts_may_be_short_long_or_much_copied(how, texts, copies, length):
    frame = Writer().copied(how, texts, copies, length)
    assert (groups(frame["text"], frame["label"]) == np.arange(len(frame)) // copies * copies).mean() > 0.97


def test_a_huge_corpus_is_judged_on_a_sample_of_its_long_texts(monkeypatch):
    monkeypatch.setattr(near_copies, "_MOST_WORDS", 1000)
    frame = Writer().copied("greeting", length=400)
    assert (groups(frame["text"], frame["label"]) == np.arange(300) // 3 * 3).all()


@pytest.mark.parametrize("count", [5, 300])
@pytest.mark.parametrize(
    "template", ["what is the capital of {}", "the weather in {} on {}", "how do you say {} in {}"]
)
def test_short_texts_that_share_a_template_are_distinct(template, count):
    writer = Writer()
    texts = [template.format(word, writer.text(1)) for word in writer.vocabulary[:count]]
    assert len(set(groups(texts))) == count


@pytest.mark.parametrize("content", [2, 8, 40])
def test_boilerplate_does_not_join_different_content(content):
    writer = Writer()
    disclaimers = [writer.text(150) for _ in range(4)]
    texts = [f"{writer.text(content)} {disclaimers[row % 4]}" for row in range(300)]
    assert len(set(groups(texts))) == 300


def test_a_chain_falls_into_short_pieces():
    words = Writer().words(2012)
    sizes = Counter(groups([" ".join(words[start : start + 12]) for start in range(2000)]))
    assert 5 < max(sizes.values()) < 60


@pytest.mark.parametrize("templates", [1, 30])
def test_a_number_that_decides_the_label_is_content(templates):
    writer = Writer()
    openings, stars = [writer.text(8) for _ in range(templates)], writer.draw.choices("12345", k=900)
    texts = [f"{openings[row % templates]} rated {stars[row]} in order {row}" for row in range(900)]
    assert len(set(groups(texts, stars))) == 900


def test_classes_that_are_each_one_form_can_be_split():
    writer = Writer()
    forms = [writer.text(8) for _ in range(20)]
    assert len(set(groups([f"{forms[row % 20]} {row}" for row in range(400)], np.arange(400) % 20))) == 400


def test_the_order_of_rows_changes_no_group():
    writer = Writer()
    words = writer.words(300)
    texts = np.array([*writer.copied("edits")["text"], *(" ".join(words[at : at + 12]) for at in range(280))])
    order = np.random.default_rng(0).permutation(len(texts))
    before, after = groups(texts)[order], groups(texts[order])
    assert len(set(before)) == len(set(after)) == len(set(zip(before, after, strict=True))) < 200


def test_plain_copies_differ_by_case_spacing_and_reply_marks_alone():
    draw = random.Random(0)
    pieces = ["re", "RE:", "Fwd :", ":", " ", "\n", "\xa0", "\x1c", "ß", "SS", "İ", "ǰ", "a1", "7", "中", "!", "x y"]
    texts = ["".join(draw.choices(pieces, k=draw.randint(1, 5))) for _ in range(5000)]
    with load_table(pd.DataFrame({"text": texts}), keep_blank=True) as table:
        copies, near_copies = table.ids("copies"), table.ids("near_copies")
    plain = [re.sub(r"\A(?:(?:re|fwd?|aw|wg) ?: ?)+(?=.)", "", " ".join(text.casefold().split())) for text in texts]
    first = {}
    assert copies.tolist() == [first.setdefault(text, row) for row, text in enumerate(plain)]
    assert (near_copies == near_copies[copies]).all()


@pytest.mark.parametrize(
    "protocol", ["holdout", "select", "cv", "select[split=group]", "cv[split=group]", "select[split=date]"], ids=str
)
def test_no_split_of_ours_parts_near_copies(tmp_path, protocol):
    writer = Writer()
    frame = writer.copied("name")
    frame["date"] = [f"20{row // 10 + writer.draw.randint(10, 13)}-01-01" for row in frame.index]
    frame["group"] = [f"author {row}" for row in frame.index]
    made = folds(frame, protocol, tmp_path)
    del made["everything"]
    for fold in made.values():
        assert not set(fold.train // 3) & set(fold.scored // 3)
        assert len(set(fold.units)) == len(set(fold.copies)) == len(set(fold.scored // 3)) > 0
        assert (fold.columns["near_copies"], fold.columns["near_overlap"]) == (300, 0)


def test_a_publications_split_stays_and_reports_its_near_copies(tmp_path):
    made = folds(Writer().copied(), "select[split=shuffle]", tmp_path)
    test = made["test"]
    assert test.scored.tolist() == np.random.RandomState(0).permutation(300)[:60].tolist()
    assert test.columns["near_overlap"] == np.isin(test.scored // 3, test.train // 3).sum() > 50
    assert test.columns["near_copies"] == 0 < made["validation"].columns["near_copies"]


def test_near_copies_among_given_test_rows_do_not_move_our_validation_rows(tmp_path):
    train = pd.DataFrame(labelled_rows()).assign(split="train")
    test = train[::-3].assign(split="test")
    scored = []
    for texts in test["text"] + " 2024", [f"unheard {row}" for row in test.index]:
        made = folds(pd.concat([test.assign(text=texts), train], ignore_index=True), "select", tmp_path)
        scored.append(made["validation"].scored.tolist())
        assert made["validation"].columns["near_copies"] == 0
    assert scored[0] == scored[1]


@pytest.mark.parametrize(
    ("protocol", "scored"),
    [("holdout", [1, 2, 3, 11, 13, 20, 21, 31, 32, 33]), ("holdout[split=group]", [2, 3, 12, 13, 22, 23, 32, 33])],
    ids=str,
)
def test_without_near_copies_the_split_is_that_of_the_first_release(tmp_path, protocol, scored):
    rows = labelled_rows(30)
    frame = pd.DataFrame(rows + rows[:10]).assign(group=np.arange(40) % 20)
    fold = folds(frame, protocol, tmp_path)["test"]
    assert (fold.scored.tolist(), fold.columns["near_copies"]) == (scored, 0)


def test_the_fingerprint_is_that_of_the_first_release():
    frame = pd.DataFrame({"text": ["één", "b", "c"], "label": ["ä", None, "b"], "split": ["train", "test", "train"]})
    with load_table(frame) as table:
        assert table.entry.facts["fingerprint"] == "409ed911f75d1e39"


def test_the_audit_counts_near_copies():
    frame = Writer().copied().assign(split=["train", "train", "test"] * 50 + ["test"] * 150)
    with load_table(frame) as table:
        shown = list(findings(measure(table)))
    assert ("Duplicates", "0 (0.0%)") in shown
    assert ("Near-copies", "200 (66.7%) more") in shown
    assert ("Near overlap", "50 (25.0%) of test rows have a copy or near-copy in train") in shown


def test_random_labels_score_at_chance_however_often_a_text_is_copied(project):
    rows = Writer().copied(texts=300, copies=4).to_dict("records")
    project("run", "-d", project.write_csv(rows=rows), "-m", "naive-bayes", "--protocol", "cv[folds=2]")
    (row,) = project.leaderboard()
    assert float(row["accuracy"]) == pytest.approx(0.25, abs=0.07)
    assert float(row["accuracy_high"]) - float(row["accuracy_low"]) > 0.09  # As for 300 rows, not 1,200.
    assert (row["near_copies"], row["near_overlap"]) == ("1200", "0")
