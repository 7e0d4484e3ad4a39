"""The tutorial's routing job, from start to finish, as a shell runs it."""

import csv
import random
import string
from pathlib import Path

import pytest

from harness import FILLER, TOPICS
from manual_examples import Examples

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"


def invented_tickets(count=1500):
    """Each queue has so many words that some tickets have none that was seen, and more training rows clearly help."""
    draw = random.Random(0)
    words = {queue: ["".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(400)] for queue in TOPICS}
    for queue in draw.choices(list(TOPICS), k=count):
        yield {"text": " ".join([*draw.sample(words[queue], 2), *draw.sample(FILLER, 2)]), "label": queue}


def read(path):
    with Path(path).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("source", ["invented.csv", pytest.param("banking77", marks=pytest.mark.corpus)])
def test_the_routing_job(project, source):
    project.write_csv("invented.csv", list(invented_tickets()))
    Examples(PAGE, {"banking77": source}, checks_output=source == "banking77").run()

    march, new = read("march.csv"), read("new.csv")
    for name in "wrong.csv", "suspects.csv":
        assert (lines := read(name))
        assert all(march[int(line["row"]) - 1]["text"] == line["text"] for line in lines)
    routed = zip(read("routed.csv"), new, strict=True)
    are_right = [line["label"] == ticket["label"] for line, ticket in routed if line["label"]]
    assert len(new) / 2 < len(are_right) < len(new)
    assert sum(are_right) / len(are_right) >= 0.95
    assert {(row["split"], row["overlap"]) for row in project.leaderboard("live")} == {("test", "0")}
