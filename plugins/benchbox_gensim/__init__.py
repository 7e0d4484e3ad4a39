"""Word vectors learnt from the training texts, with gensim."""

from typing import Annotated, Any

from annotated_types import Gt

import benchbox

Count = Annotated[int, Gt(0)]


def word2vec(
    vector_size: Count = 100,
    window: Count = 5,
    min_count: Count = 2,
    epochs: Count | None = None,
    lowercase: bool = True,
    seed: int = 0,
) -> Any:
    """Skip-gram Word2Vec, trained on the training texts.

    Recurrent models read the words in order, and other models get each text's mean vector.
    Unless `epochs` is set, a small corpus gets more passes than a large one.
    """

    from benchbox_gensim.skip_gram import SkipGram

    return SkipGram(vector_size, window, min_count, epochs, lowercase, seed)


@benchbox.hookimpl
def benchbox_featurisers() -> list[benchbox.Featuriser]:
    requires = ("gensim", "numpy", "regex", "scipy")
    saving = benchbox.Saving("benchbox_gensim.skip_gram:SkipGram", requires=("numpy", "regex", "scipy"))
    return [benchbox.Featuriser("word2vec", word2vec, produces="sequence", requires=requires, cost=20, saving=saving)]
