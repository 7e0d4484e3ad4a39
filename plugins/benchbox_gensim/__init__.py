"""Word vectors learnt from the training texts, with gensim."""

from typing import Any

import benchbox


def word2vec(
    vector_size: int = 100,
    window: int = 5,
    min_count: int = 2,
    epochs: int | None = None,
    lowercase: bool = True,
    seed: int = 0,
) -> Any:
    """Skip-gram Word2Vec, trained on the training texts.

    Recurrent models read the words in order, and other models get each text's mean vector.
    Unless `epochs` is set, a small corpus gets more passes than a large one.
    """
    sizes = {"vector_size": vector_size, "window": window, "min_count": min_count, "epochs": epochs}
    for name, value in sizes.items():
        if value is not None and value < 1:
            raise benchbox.BenchboxError(f"For word2vec, {name}={value} should be at least 1.")

    from benchbox_gensim.skip_gram import SkipGram

    return SkipGram(vector_size, window, min_count, epochs, lowercase, seed)


@benchbox.hookimpl
def benchbox_featurisers() -> list[benchbox.Featuriser]:
    requires = ("gensim", "numpy", "regex", "scipy")
    return [benchbox.Featuriser("word2vec", word2vec, produces="sequence", requires=requires, cost=20)]
