"""Pretrained encoders: frozen, as featurisers, and fine-tuned, as models."""

from typing import Annotated, Any, Literal

from annotated_types import Ge, Interval

import benchbox
from benchbox_embed.sources import Source, revision_files

Count = Annotated[int, Ge(1)]
Precision = Literal["auto", "float32", "bfloat16"]
_WITH_PYTORCH: dict[str, Any] = {
    "requires": ("huggingface-hub", "safetensors", "sentence-transformers", "tokenizers", "torch", "transformers"),
    "extra": "transformers",
    "files": revision_files,
    "threads": "all",
    "gpus": 1,
}


def minilm(
    precision: Literal["int8", "float32"] = "int8", max_tokens: Annotated[int, Interval(ge=3, le=512)] = 256
) -> Any:
    """Sentence embeddings from all-MiniLM-L6-v2: 384 dimensions, unit length, English. Downloaded on first use.

    A text is cut to `max_tokens` word pieces.
    """
    from benchbox_embed.encoder import MiniLM

    return MiniLM(precision, max_tokens)


def embed(
    model: str,
    revision: str | None = None,
    prompt: str | None = None,
    max_tokens: Count | None = None,
    normalise: bool = True,
    precision: Precision = "auto",
    trust_remote_code: bool = False,
) -> Any:
    """Vectors from any sentence-transformers or Hugging Face encoder, by name or folder.

    A long text is read in windows, up to `max_tokens` if that is given. `prompt` replaces the model's own.
    """
    from benchbox_embed.embedding import Embed

    return Embed(Source.find(model, revision, trust_remote_code), prompt, max_tokens, normalise, precision)


def fine_tune(
    model: str,
    revision: str | None = None,
    epochs: Annotated[float, Interval(gt=0, le=1000)] | None = None,
    learning_rate: Annotated[float, Interval(gt=0, le=1)] | None = None,
    batch_size: Count | None = None,
    max_tokens: Annotated[int, Interval(ge=1, le=512)] = 256,
    layers: Count | None = None,
    prompt: str | None = None,
    precision: Precision = "auto",
    trust_remote_code: bool = False,
    seed: int = 0,
) -> Any:
    """Fine-tunes any sentence-transformers or Hugging Face encoder, by name or folder.

    It reads a text's first `max_tokens`, and trains the top `layers`, or all of them. Left out, `epochs` and
    `batch_size` suit the number of rows, and `learning_rate` the encoder's width.
    """
    from benchbox_embed.fine_tuning import FineTune

    source = Source.find(model, revision, trust_remote_code)
    return FineTune(source, epochs, learning_rate, batch_size, max_tokens, layers, prompt, precision, seed)


@benchbox.hookimpl
def benchbox_featurisers() -> list[benchbox.Featuriser]:
    return [
        benchbox.Featuriser(
            "minilm",
            minilm,
            produces="dense",
            learns=False,
            requires=("huggingface-hub", "onnxruntime", "tokenizers"),
            cost=60,
            saving=benchbox.Saving("benchbox_embed.encoder:MiniLM"),
        ),
        benchbox.Featuriser(
            "embed",
            embed,
            produces="dense",
            learns=False,
            cost=100,
            saving=benchbox.Saving("benchbox_embed.embedding:Embed"),
            **_WITH_PYTORCH,
        ),
    ]


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    saving = benchbox.Saving("benchbox_embed.fine_tuning:FineTune")
    return [
        benchbox.Model(
            "fine-tune", fine_tune, ("text",), also_for=("regress",), cost=1000, saving=saving, **_WITH_PYTORCH
        )
    ]
