import random

import pytest

from harness import FILLER, TOPICS


@pytest.fixture(scope="session")
def tagged_rows():
    """Texts with any number of three topics, whose words give the topics away, though not perfectly."""
    draw, rows = random.Random(0), []
    for number in range(240):
        tags = [topic for topic in TOPICS if draw.random() < 0.4]
        words = [word for topic in tags for word in draw.sample(TOPICS[topic], 2)]
        stray = draw.choice(TOPICS[draw.choice(list(TOPICS))])
        text = " ".join([*words, stray, *draw.sample(FILLER, 3), f"item{number}"])
        rows.append({"text": text, "tags": "; ".join(tags)})
    return rows
