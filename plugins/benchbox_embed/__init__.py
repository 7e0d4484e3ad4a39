"""Pretrained sentence embeddings, on ONNX Runtime."""

from typing import Annotated, Any, Literal

from annotated_types import Interval

import benchbox


def minilm(
    precision: Literal["int8", "float32"] = "int8", max_tokens: Annotated[int, Interval(ge=3, le=512)] = 256
) -> Any:
    """Sentence embeddings from all-MiniLM-L6-v2: 384 dimensions, unit length, English. Downloaded on first use.

    A text is cut to `max_tokens` word pieces.
    """
    from benchbox_embed.encoder import MiniLM

    return MiniLM(precision, max_tokens)


@benchbox.hookimpl
def benchbox_featurisers() -> list[benchbox.Featuriser]:
    requires = ("huggingface-hub", "onnxruntime", "tokenizers")
    saving = benchbox.Saving("benchbox_embed.encoder:MiniLM")
    return [
        benchbox.Featuriser("minilm", minilm, produces="dense", learns=False, requires=requires, cost=60, saving=saving)
    ]
