import gzip
import json
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchbox
from benchbox_datasets import guardian
from tools import guardian_export


def reply(results):
    return {"response": {"status": "ok", "results": results}}


def lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\r\n" for value in values)


SHAPES = {
    "lines": lines,
    "array": json.dumps,
    "indented array": lambda articles: json.dumps(articles, indent=2),
    "reply": lambda articles: json.dumps(reply(articles)),
    "indented replies": lambda articles: "\n".join(json.dumps(reply([each]), indent=1) for each in articles),
    "array of replies": lambda articles: json.dumps([reply([each]) for each in articles]),
    "lines of replies": lambda articles: lines(reply([each]) for each in articles),
    "lines of arrays": lambda articles: lines([each] for each in articles),
}


@pytest.mark.parametrize("shape", SHAPES)
@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    st.lists(st.text(), min_size=1, max_size=4), st.booleans(), st.booleans(), st.sampled_from(["utf-8", "utf-8-sig"])
)
def test_every_shape_of_export_gives_its_texts_back(shape, texts, nested, packed, encoding):
    articles = [
        {"id": number, "sectionName": "Sport", "fields": {"bodyText": text}}
        if nested
        else {"section": "Sport", "bodyText": text}
        for number, text in enumerate(texts)
    ]
    content = SHAPES[shape](articles).encode(encoding)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "export.json" + ".gz" * packed).write_bytes(gzip.compress(content) if packed else content)
        frame = guardian.load(path=folder)
    assert frame.to_dict("list") == {"text": texts, "label": ["Sport"] * len(texts)}
    assert frame.attrs == {"notes": []}


def test_what_is_left_out_is_counted_across_files(put):
    good = {"id": "a", "section": "World", "bodyText": "half \ud83d", "webPublicationDate": "2020-01-02T03:04:05Z"}
    put("guardian/1.json", json.dumps(good))
    flawed = [good, {"section": "World"}, {"bodyText": "x"}, {"response": {"status": "error"}}]
    put("guardian/more/2.jsonl", "".join(json.dumps(each) + "\n" for each in flawed) + '{"bodyText": "cut')
    frame = guardian.load()
    assert frame.to_dict("records") == [{"text": "half ?", "label": "World", "date": "2020-01-02"}]
    reasons = ["a repeated id", "no bodyText", "no section", "an error reply", "invalid JSON"]
    assert frame.attrs["notes"] == [f"2.jsonl: left out 1 with {why} (line {n})." for n, why in enumerate(reasons, 1)]


def test_an_array_cut_short_is_refused_without_quoting_it(put):
    put("guardian/a.json", '[{"section": "World", "bodyText": "x"}, {"bodyText": "secret')
    with pytest.raises(benchbox.BenchboxError, match="cut short") as caught:
        guardian.load()
    assert "secret" not in str(caught.value)


def test_a_generated_export_is_seeded_proportionate_and_loads(tmp_path):
    frame = guardian.load(str(guardian_export.write_export(tmp_path / "export.json", 2100, seed=1)))
    assert list(frame["text"]) == [article["bodyText"] for article in guardian_export.generate(2100, seed=1)]
    assert guardian_export.FULL_SIZE == 236_378
    for section, count in Counter(frame["label"]).items():
        assert count == pytest.approx(guardian_export.SECTIONS[section] * 2100 / 236_378, abs=1)
    assert sum(len(text.encode()) for text in frame["text"]) / 2100 * 236_378 == pytest.approx(1e9, rel=0.1)
