"""The scores that any real model has to beat."""

from typing import Any

import benchbox


def random(seed: int = 0) -> Any:
    """Draws each label at random, as often as it occurs in training."""
    from benchbox_baselines.guessing import RandomGuess

    return RandomGuess(seed)


def majority() -> Any:
    """Always gives the commonest training label."""
    from benchbox_baselines.guessing import Majority

    return Majority()


def word_overlap() -> Any:
    """Picks the class in which a text's words occurred most often, ignoring words that every class has."""
    from benchbox_baselines.overlap import WordOverlap

    return WordOverlap()


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    return [
        benchbox.Model("random", random, ("sparse", "dense", "sequence", "text"), requires=("numpy",), cost=0.01),
        benchbox.Model("majority", majority, ("sparse", "dense", "sequence", "text"), requires=("numpy",), cost=0.01),
        benchbox.Model("word-overlap", word_overlap, ("text",), requires=("numpy", "scipy"), cost=0.1),
    ]
