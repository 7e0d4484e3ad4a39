"""The search's choices, on a simulated machine whose time passes only in the simulation."""

import math
import random
import re
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from benchbox.protocols import Proposal, Round, ScoredPipeline
from benchbox.spec.selectors import Selector, alternatives
from benchbox_protocols import select

ENGLISH = "How do I change the address that you have for my card?"
# Each encoder's time for a token, which differs from the search's own guesses, and its score.
ENCODERS = {
    "minilm": (1.5, 0.6),
    "all-MiniLM-L6": (1, 0.6),
    "e5-small": (2.2, 0.62),
    "multilingual": (2, 0.55),
    "all-MiniLM-L12": (1.8, 0.61),
    "mpnet": (7.5, 0.66),
    "xlm": (7, 0.6),
}


@dataclass
class Machine:
    budget: float
    tokens_per_s: float = 15_000
    text: str = ENGLISH
    rows: tuple[int, int, int] = (8000, 2000, 2500)
    task: str = "classify"
    lacks: str = "nothing"
    refit_slowdown: float = 1
    cache: set = field(default_factory=set)
    used: float = 0
    results: dict = field(default_factory=dict)
    notes: list = field(default_factory=list)
    tests: list = field(default_factory=list)

    pipelines = (("raw", "ngrams", "fast-svm"),)
    preprocessor = "raw"

    def spend(self, **options):
        self.texts = [self.text]
        select(**options).spend(self)
        return self

    def seconds_left(self):
        return self.budget - self.used

    def sizes(self, fold):
        train, validation, test = self.rows
        return (train, validation) if fold == "validation" else (train + validation, test)

    def note(self, message):
        self.notes.append(message)

    def obstacle(self, proposal):
        return f"{self.lacks} needs an extra." if re.search(self.lacks, str(proposal.pipeline)) else None

    def is_cached(self, proposal):
        return self.work(proposal).keys() <= self.cache

    def so_far(self):
        return sorted(self.results.values(), key=lambda row: -row.score.merit if row.score else 0)

    def finished(self, pattern):
        rows = (row for row in self.so_far() if row.score and row.split == "validation")
        return [
            row.pipeline for row in rows if re.match(pattern, row.pipeline[2]) or re.match(pattern, row.pipeline[1])
        ]

    def run(self, proposals, seconds, expected_within=None):
        work = {key: took for each in proposals for key, took in self.work(each).items() if key not in self.cache}
        needed = sum(work.values())
        is_foreseen = expected_within is not None and needed > max(expected_within, 26) and seconds > 13
        stopped = is_foreseen or needed > max(seconds, 0)
        self.used += 13 if is_foreseen else min(needed, max(seconds, 0))
        if not stopped:
            self.cache |= work.keys()
            self.tests += [each for each in proposals if each.split == "test"]
        for each in proposals:
            failed = ScoredPipeline(each.pipeline, each.split, None, 0)
            self.results[each.pipeline, each.split] = failed if stopped else self.scored(each)
        return Round(
            [self.results[each.pipeline, each.split] for each in proposals], stopped, needed * is_foreseen or None
        )

    def members(self, pipeline):
        options = Selector.parse(pipeline[2]).options
        featurisers, models = (alternatives(options[name], ("()",)) for name in ("featuriser", "model"))
        refits = alternatives(options["refit"], ("()",)) if "refit" in options else ["True"] * len(models)
        return [(("raw", *steps), refit == "True") for *steps, refit in zip(featurisers, models, refits, strict=True)]

    def seconds_per_text(self, pipeline):
        size = next((size for name, (size, _) in ENCODERS.items() if name in str(pipeline)), 0.005)
        most = re.search(r"max_tokens=(\d+)", str(pipeline))
        return size * min(len(self.text.encode()) / 4, int(most[1]) if most else 256) / self.tokens_per_s

    def work(self, proposal):
        """Give the seconds of each piece of work behind a row."""
        pipeline, split = proposal.pipeline, proposal.split
        if pipeline[2].startswith("stacked-blend"):
            parts = [Proposal(member, split, refit and proposal.refit) for member, refit in self.members(pipeline)]
            return {proposal: 1} | {key: took for part in parts for key, took in self.work(part).items()}
        per_text, (train, scored) = self.seconds_per_text(pipeline), self.sizes(split)
        loading = 7 if "model=" in str(pipeline) else 0.5
        if split == "test" and not proposal.refit:
            return {(pipeline, "retest"): loading + per_text * scored}
        if encoder := re.search(r"minilm(\[.*?\])?|embed\[.*?\]", pipeline[1]):
            return {encoder[0]: loading + per_text * sum(self.rows), (pipeline, split): 0.5 + train / 10_000}
        epochs = re.search(r"epochs=([\d.]+)", pipeline[2])
        passes = float(epochs[1]) if epochs else min(max(2 * (5000 / train) ** 0.4, 1), 12)
        slowdown = self.refit_slowdown if split == "test" and "fine-tune" in pipeline[2] else 1
        return {(pipeline, split): loading + slowdown * per_text * (3 * passes * train + scored)}

    def scored(self, proposal):
        pipeline, work = proposal.pipeline, self.work(proposal)
        merit = next((merit for name, (_, merit) in ENCODERS.items() if name in str(pipeline)), 0.5)
        merit += 0.1 * ("fine-tune" in pipeline[2]) - 0.03 * ("epochs" in pipeline[2] or "max_tokens" in str(pipeline))
        seconds = work.get((pipeline, proposal.split), 1)
        if pipeline[2].startswith("stacked-blend"):
            merit = 0.01 + max(self.results[each, "validation"].score.merit for each, _ in self.members(pipeline))
        shared = sum(took for key, took in work.items() if isinstance(key, str))
        predict_s = self.seconds_per_text(pipeline) * self.sizes(proposal.split)[1]
        return ScoredPipeline(
            pipeline,
            proposal.split,
            SimpleNamespace(merit=merit),
            0,
            predict_s,
            seconds,
            shared,
            "stacked" not in pipeline[2],
        )


@pytest.mark.parametrize("seed", range(6))
def test_on_any_machine_and_data_the_best_row_is_tested_once_within_the_budget(seed):
    draw = random.Random(seed)
    for _ in range(25):
        train = round(10 ** draw.uniform(2.3, 5.3))
        machine = Machine(
            budget=10 ** draw.uniform(1.5, 4),
            tokens_per_s=10 ** draw.uniform(3.3, 5.5),
            text=draw.choice([ENGLISH, ENGLISH * 30, "这个酒店的房间很不错" * 10, "rote Schuhe Größe 42"]),
            rows=(train, round(train * draw.uniform(0.05, 0.25)), round(train * draw.uniform(0.1, 1.5))),
            task=draw.choice(["classify", "multilabel", "regress"]),
        ).spend(refit=draw.random() < 0.8)
        for best in machine.finished("")[:1]:
            [tested] = machine.tests
            assert machine.results[tested.pipeline, "validation"].score == machine.results[best, "validation"].score
        if machine.finished("minilm|embed|fine-tune"):  # Here a blend always wins, so time must be left for it.
            assert machine.tests[0].pipeline[2].startswith("stacked-blend")
        assert machine.used <= 1.1 * machine.budget


def test_the_order_is_frozen_encoders_then_fine_tuning_then_a_blend_of_all_three_kinds():
    machine = Machine(budget=900).spend()
    order = [
        re.search("stacked-blend|fine-tune|minilm|embed|ngrams", f"{row[2]} {row[1]}")[0] for row, _ in machine.results
    ]
    assert list(dict.fromkeys(order)) == ["ngrams", "minilm", "embed", "stacked-blend", "fine-tune"]
    assert all(name in machine.tests[0].pipeline[2] for name in ("stacked-blend", "ngrams", "embed", "fine-tune"))


def test_a_larger_budget_keeps_every_row_of_a_smaller_one_and_goes_further():
    small = Machine(budget=300).spend()
    large = Machine(budget=900, cache=set(small.cache)).spend()
    assert small.finished("fine-tune")
    assert set(small.finished("fine-tune|embed|minilm")) < set(large.finished("fine-tune|embed|minilm"))


def test_fine_tuning_is_shortened_to_fit():
    machine = Machine(budget=600, text=ENGLISH * 30).spend()
    assert [pipeline for pipeline in machine.finished("fine-tune") if "max_tokens" in pipeline[2]]


def test_time_is_kept_for_a_slow_refit_only_if_it_adds_many_rows():
    def refits(validation):
        tested = (Machine(budget, rows=(8000, validation, 1000)).spend().tests[0] for budget in range(400, 900, 20))
        members = ([each for each in Machine(0).members(test.pipeline) if "fine-tune" in each[0][2]] for test in tested)
        return [any(refit for _, refit in each) for each in members]

    assert all(refits(validation=2000))
    assert not all(refits(validation=400))


def test_a_refit_that_overruns_is_given_up_for_a_test_without_it():
    machine = Machine(budget=400, refit_slowdown=20).spend()
    assert len(machine.tests) == 1
    assert machine.used <= 1.1 * machine.budget
    assert "no time to refit" in machine.notes[-1]


@pytest.mark.parametrize(
    ("text", "english", "multilingual"),
    [
        (ENGLISH, True, False),
        ("这个酒店的房间很不错，但是服务不太好。", False, True),
        ("Это не очень хорошая новость", False, True),
        ("Wie kann ich die Adresse meiner Karte ändern?", True, True),
    ],
)
def test_the_encoders_suit_the_language_and_validation_settles_a_doubt(text, english, multilingual):
    machine = Machine(budget=900, text=text).spend()
    assert (bool(machine.finished("minilm")), bool(machine.finished("embed.*multilingual"))) == (english, multilingual)
    assert {"multilingual" in each[2] or "xlm" in each[2] for each in machine.finished("fine-tune")} == {not english}


def test_without_pytorch_minilm_still_joins_the_blend_and_a_note_says_what_is_missing():
    machine = Machine(budget=900, lacks="embed|fine-tune").spend()
    assert re.match(r"stacked-blend.*minilm", machine.tests[0].pipeline[2])
    assert "needs an extra" in machine.notes[0]


def test_a_budget_in_which_nothing_finishes_says_so():
    machine = Machine(budget=1).spend()
    assert (machine.tests, machine.notes) == (
        [],
        ["The budget ended before any pipeline had finished. Raise it, or leave it out."],
    )


def test_a_vast_budget_ends_when_the_candidates_do():
    machine = Machine(budget=1e7).spend()
    assert math.isfinite(machine.used)
    assert machine.notes == ["The search has tried all its candidates, so a larger budget would add none."]
