"""Writes an invented export in the Guardian's format, for tests of scale.

    python tests/tools/guardian_export.py DATA/guardian/export.jsonl --articles 236378    # about 1 GB

Most words of an article come from one Zipfian vocabulary. The rest come from its section's own ranking of the same
words, and from another section's, which now and then prevails. So sections can be learnt, but not perfectly.
With BENCHBOX_DATA=DATA, `benchbox run longform-classics` then runs on it. Its scores say nothing about the study.
"""

import argparse
import gzip
import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np

# The study gives the total and the counts of World, Fashion and Travel. The other six are made up to fit.
SECTIONS = {
    "Business": 33_000,
    "Environment": 17_000,
    "Fashion": 7_413,
    "Life and Style": 26_000,
    "Politics": 31_000,
    "Sport": 47_725,
    "Technology": 14_000,
    "Travel": 6_528,
    "World": 53_712,
}
FULL_SIZE = sum(SECTIONS.values())
VOCABULARY = 300_000
FUNCTION_WORDS = 150
TOPIC_WORDS = 20_000
MEAN_WORDS = 660
BATCH = 1000

ONSETS = [*"bcdfghjklmnprstvwz", "br", "ch", "cl", "dr", "fl", "gr", "pl", "sh", "st", "th", "tr"]
VOWELS = [*"aeiou" * 3, "ai", "ea", "ou"]
ENDINGS = [*[""] * 10, *"dklmnrt", "s", "s", "ed", "ing", "ly", "ation", "ness"]
ACCENTS = str.maketrans("aeou", "àéöü")
# The forms that a word takes in running text, with their shares.
FORMS = {
    "{}": 0.868,
    "{},": 0.06,
    "{}.": 0.045,
    "{}’s": 0.01,
    "“{}”": 0.008,
    "{} –": 0.004,
    "({})": 0.003,
    "£5 {}": 0.002,
}


def write_export(path, articles, seed=0):
    """Write JSON lines, or one array if the name has `.json`; gzipped if it ends in `.gz`."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    start, between, end = ("[", ",\n", "]\n") if ".json" in path.suffixes else ("", "\n", "\n")
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8") as stream:
        stream.write(start)
        for number, article in enumerate(generate(articles, seed)):
            stream.write(between * (number > 0) + json.dumps(article, ensure_ascii=False))
        stream.write(end)
    return path


def generate(articles, seed=0):
    random = np.random.default_rng(seed)
    writer, names = Writer(random), list(SECTIONS)
    sections = random.permutation(apportion(articles))
    for start in range(0, articles, BATCH):
        batch = sections[start : start + BATCH]
        for number, (section, words) in enumerate(zip(batch, writer.write(batch), strict=True), start):
            yield {
                "id": f"invented/{number}",
                "section": names[section],
                "webPublicationDate": f"{date(2014, 1, 1) + timedelta(number * 1826 // articles)}T12:00:00Z",
                "webTitle": " ".join(words[:8]).capitalize(),
                "bodyText": ". ".join(each[:1].upper() + each[1:] for each in " ".join(words).split(". ")) + ".",
            }


def apportion(articles):
    """A section number for each article, in the study's proportions."""
    bounds = np.cumsum([0, *SECTIONS.values()]) * articles // FULL_SIZE
    return np.repeat(np.arange(len(SECTIONS)), np.diff(bounds))


class Writer:
    def __init__(self, random):
        self.random = random
        self.words = invent_words(random)
        self.common = zipf_table(VOCABULARY, exponent=1.12, offset=2)
        self.topical = zipf_table(TOPIC_WORDS, exponent=1, offset=20)
        self.rankings = np.array([FUNCTION_WORDS + random.permutation(TOPIC_WORDS) for _ in SECTIONS])

    def write(self, sections):
        """The words of one article for each section given."""
        random, count = self.random, len(sections)
        lengths = 20 + random.gamma(3, (MEAN_WORDS - 20) / 3, count).astype(int)
        owner = np.repeat(np.arange(count), lengths)
        ids = random.choice(self.common, len(owner))

        topical = np.flatnonzero(random.random(len(owner)) < random.beta(3, 17, count)[owner])
        article = owner[topical]
        strays = random.random(len(topical)) < random.beta(1, 3, count)[article]
        source = np.where(strays, random.integers(len(SECTIONS), size=count)[article], sections[article])
        ids[topical] = self.rankings[source, random.choice(self.topical, len(topical))]

        words = self.words[ids]
        forms = random.choice(len(FORMS), len(words), p=list(FORMS.values()))
        for number, form in list(enumerate(FORMS))[1:]:
            before, after = form.split("{}")
            words[forms == number] = before + words[forms == number] + after
        return [part.tolist() for part in np.split(words, np.cumsum(lengths)[:-1])]


def zipf_table(size, exponent, offset):
    """Ranks repeated by their frequency, since a uniform draw from a table is much quicker than a weighted one."""
    weights = (np.arange(size) + offset) ** -float(exponent)
    return np.repeat(np.arange(size, dtype=np.int32), np.rint(weights / weights[-1]).astype(int))


def invent_words(random):
    """Distinct words, commonest first. The common ones are short, and a few rare ones have accents."""
    count = VOCABULARY * 3 // 2

    def pick(parts):
        return random.choice(np.array(parts, dtype=object), count)

    rank = np.arange(count)
    words = pick(ONSETS) + pick(VOWELS)
    for first_rank in (FUNCTION_WORDS * 2, 20_000):
        words += np.where(rank >= first_rank, pick(ONSETS) + pick(VOWELS), "")
    words += np.where(rank >= 30, pick(ENDINGS), "")
    words[1000::97] = [word.translate(ACCENTS) for word in words[1000::97]]
    return np.array(list(dict.fromkeys(words))[:VOCABULARY], dtype=object)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", help="a .jsonl or .json file, optionally .gz")
    parser.add_argument("--articles", type=int, default=FULL_SIZE)
    parser.add_argument("--seed", type=int, default=0)
    write_export(**vars(parser.parse_args()))
