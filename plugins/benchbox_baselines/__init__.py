"""The scores that any real model has to beat."""

from typing import Annotated, Any

from annotated_types import Gt

import benchbox


def random(seed: int = 0) -> Any:
    """Draws each label at random, as often as it occurs in training."""
    from benchbox_baselines.guessing import RandomGuess

    return RandomGuess(seed)


def majority() -> Any:
    """Always gives the commonest training label."""
    from benchbox_baselines.guessing import Majority

    return Majority()


def word_overlap(bigrams: bool = False, bloom_bytes: Annotated[int, Gt(0)] | None = None) -> Any:
    """Picks the class in which a text's words occurred most often, ignoring words that every class has.

    `bigrams` counts pairs of words too. `bloom_bytes` swaps the table of words for a Bloom filter of that size.
    """
    from benchbox_baselines.overlap import WordOverlap

    return WordOverlap(bigrams, bloom_bytes)


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    any_features: Any = ("sparse", "dense", "sequence", "text")
    return [
        benchbox.Model(
            "random",
            random,
            any_features,
            requires=("numpy",),
            cost=0.01,
            baseline=True,
            saving=benchbox.Saving("benchbox_baselines.guessing:RandomGuess"),
        ),
        benchbox.Model(
            "majority",
            majority,
            any_features,
            requires=("numpy",),
            cost=0.01,
            baseline=True,
            uses_metric=True,
            saving=benchbox.Saving("benchbox_baselines.guessing:Majority"),
        ),
        benchbox.Model(
            "word-overlap",
            word_overlap,
            ("text",),
            requires=("numpy", "scipy"),
            cost=0.1,
            saving=benchbox.Saving("benchbox_baselines.overlap:WordOverlap"),
        ),
    ]
