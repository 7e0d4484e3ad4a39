"""Turns texts into unit vectors with all-MiniLM-L6-v2."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.tasks import counted_as
from benchbox_embed.sources import downloading

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DIMENSIONS = 384
_WEIGHTS = {"int8": "onnx/model_quantized.onnx", "float32": "onnx/model.onnx"}
# The int8 network scales its activations by the range of the whole batch, so there each text must go alone.
_BATCH_TOKENS = {"int8": 0, "float32": 1024}
_TEXTS_AT_ONCE = 1024


@dataclass(eq=False)
class MiniLM(benchbox.Estimator):
    """Embeds texts. It holds only its settings, and the process holds the network."""

    precision: str
    max_tokens: int
    requires_fit = False

    @property
    def probe_tolerance(self) -> float:
        """Allow for processors that round 8-bit arithmetic differently."""
        return 0.25 if self.precision == "int8" else 0.01

    def external_bytes(self) -> dict[str, int]:
        names = "tokenizer.json", _WEIGHTS[self.precision]
        return {f"{REPOSITORY}@{REVISION}/{name}": Path(_download(name)).stat().st_size for name in names}

    def fit(self, texts: list[str], labels: object = None) -> Self:
        return self

    def transform(self, texts: list[str]) -> NDArray[np.float32]:
        with counted_as():  # Loading the network is no part of any text's time.
            loaded = encoder(self.precision, self.max_tokens)
        return loaded.encode(list(texts))

    def fit_transform(self, texts: list[str], labels: object = None) -> NDArray[np.float32]:
        return self.transform(texts)


class Encoder:
    def __init__(self, precision: str, max_tokens: int) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        weights = _download(_WEIGHTS[precision])
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._tokenizer, self._batch_tokens = _tokenizer(max_tokens), _BATCH_TOKENS[precision]

    def encode(self, texts: list[str]) -> NDArray[np.float32]:
        """Embed the texts. One without a token gets a zero vector, so that it resembles nothing."""
        vectors = np.zeros((len(texts), DIMENSIONS), dtype=np.float32)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            if start:
                benchbox.progress(f"embedded {start:,} texts", start / len(texts))
            tokens = [self._tokenizer.encode(text).ids for text in texts[start : start + _TEXTS_AT_ONCE]]
            for batch in self._batches(tokens):
                vectors[np.add(start, batch)] = self._embed(np.array([tokens[row] for row in batch], dtype=np.int64))
        return vectors

    def _batches(self, tokens: list[list[int]]) -> Iterator[list[int]]:
        """Group rows of equal length, which need no padding. Two tokens are only the marks at either end."""
        by_length = sorted((len(ids), row) for row, ids in enumerate(tokens) if len(ids) > 2)
        for length, pairs in groupby(by_length, key=lambda pair: pair[0]):
            rows, size = [row for _, row in pairs], max(self._batch_tokens // length, 1)
            yield from (rows[start : start + size] for start in range(0, len(rows), size))

    def _embed(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        pooled = self._session.run(None, inputs)[0].mean(axis=1)
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True))


@cache
def encoder(precision: str, max_tokens: int) -> Encoder:
    """Load the network, once in a process."""
    return Encoder(precision, max_tokens)


def _tokenizer(max_tokens: int) -> Any:
    """Load the tokenizer with either release of its library: the `transformers` extra holds it below 1.0."""
    import tokenizers

    settings = json.loads(Path(_download("tokenizer.json")).read_bytes())
    settings["padding"] = None
    settings["truncation"]["max_length"] = max_tokens
    tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(settings))
    return tokenizer if tokenizers.__version__.startswith("0.") else tokenizer.compile()


@cache
def _download(name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    is_here = isinstance(try_to_load_from_cache(REPOSITORY, name, revision=REVISION), str)
    with downloading(REPOSITORY, is_here):
        return hf_hub_download(REPOSITORY, name, revision=REVISION, local_files_only=benchbox.offline())
