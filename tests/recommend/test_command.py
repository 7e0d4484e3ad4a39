import json

import pytest
from typer.testing import CliRunner

import benchbox
from benchbox.cli import app


def recommend(articles, *arguments, stdin=None):
    return CliRunner().invoke(app, ["recommend", "-d", str(articles), *arguments], stdin, catch_exceptions=False).stdout


def test_a_table_of_explained_hits(articles):
    lines = recommend(articles, "Harbour ferry delayed", "--top-k", "1").strip().splitlines()
    assert len(lines) == 3
    assert lines[-1].endswith("Fog closes airport  dense, fog")
    assert "Nothing resembles it" in recommend(articles, "Bread prices")


def test_a_title_stays_text(articles):
    output = recommend(articles, "--text", "lounge")
    assert "[bold]Ferry" in output
    assert "\x1b[2J" not in output


def test_a_batch_gives_a_line_of_json_for_each_query(articles):
    output = recommend(articles, "--json", "--batch", "-", stdin="Погода\n\nBread prices\n")
    weather, bread = map(json.loads, output.splitlines())
    assert [(hit["row"], hit["title"], hit["shared_terms"]) for hit in weather["hits"]] == [(9, "Туман", ["туман"])]
    assert bread == {"format": 1, "query": "Bread prices", "hits": []}


def test_a_history_is_one_query(articles):
    answer = json.loads(recommend(articles, "--json", "--history", "Погода", "Ferry fares north"))
    assert {5, 9} <= {hit["row"] for hit in answer["hits"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "Give a HEADLINE"), (["x", "--text", "--history"], "not both"), (["Bred\udcff price"], "Bread prices")],
)
def test_bad_usage(articles, arguments, message):
    with pytest.raises(benchbox.BenchboxError, match=message):
        recommend(articles, *arguments)
