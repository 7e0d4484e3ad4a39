"""Loads a pretrained encoder, and runs it on texts. sentence-transformers knows its pooling and prompts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from transformers.utils import logging

import benchbox
from benchbox_embed.sources import Source

_LONGEST_WINDOW = 512
"""Attention's cost grows with the square of the length, so a model that could read more gets no more at once."""
_BATCH_TOKENS = {"cpu": 2048, "cuda": 16_384}
_TEXTS_AT_ONCE = 1024
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Window:
    """As much of a text as the network reads at once."""

    row: int
    text: str
    tokens: int


class Network:
    """An encoder in memory, on a GPU if there is one."""

    def __init__(self, source: Source, prompt: str | None, precision: str, for_training: bool = False) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        uses_bfloat16 = _has_bfloat16(self.device) if precision == "auto" else precision == "bfloat16"
        self.dtype = torch.bfloat16 if uses_bfloat16 else torch.float32
        # On a CPU, the gradient of PyTorch's fused attention is several times slower in bfloat16 than the plain one's.
        plain_attention = for_training and uses_bfloat16 and self.device == "cpu"
        self.model = _load(source, {"attn_implementation": "eager"} if plain_attention else {}).eval()
        self.prompt = _own_prompt(self.model) if prompt is None else prompt
        tokenizer = getattr(self.model.tokenizer, "backend_tokenizer", self.model.tokenizer)
        if not isinstance(tokenizer, Tokenizer):
            raise benchbox.BenchboxError(f"{source.name} has no tokenizer that the `tokenizers` library can run.")
        if tokenizer.get_vocab_size() <= len(tokenizer.get_added_tokens_decoder()):  # transformers made an empty one.
            raise benchbox.BenchboxError(f"{source.name} lacks its tokenizer's files. Save them beside the weights.")
        self._tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._added_tokens = len(self._tokenizer.encode(self.prompt.rstrip()))
        self.window = int(min(self.model.max_seq_length or _LONGEST_WINDOW, _LONGEST_WINDOW)) - self._added_tokens
        if self.window < 1:
            raise benchbox.BenchboxError(f"The prompt leaves {source.name} no room for a text. Shorten it.")

    @property
    def width(self) -> int:
        """The length of its vectors."""
        return len(self.run(["a"])[0])

    def save(self, folder: Path) -> None:
        """Write it as safetensors, in a folder that sentence-transformers can open too."""
        self.model.save(str(folder), create_model_card=False)

    def prepare(self) -> None:
        """Move it to its device and precision. Until then it has the exact weights, for saving."""
        self.model.to(self.device, self.dtype)

    def windows(self, texts: Sequence[str], max_tokens: int | None) -> list[Window]:
        """Cut the first `max_tokens` of each text into windows. Every text gets at least one."""
        windows: list[Window] = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = [_SURROGATE.sub("\ufffd", text) for text in texts[start : start + _TEXTS_AT_ONCE]]
            encodings = self._tokenizer.encode_batch(some, add_special_tokens=False)
            for row, (text, encoding) in enumerate(zip(some, encodings, strict=True), start):
                windows += self._cut(row, text, encoding, min(len(encoding), max_tokens or len(encoding)))
        return windows

    def _cut(self, row: int, text: str, encoding: Any, tokens: int) -> Iterator[Window]:
        if tokens == len(encoding) <= self.window:
            yield Window(row, text, tokens)
            return
        offsets = encoding.offsets
        for first in range(0, tokens, self.window):
            end = min(first + self.window, tokens)
            yield Window(row, text[offsets[first][0] : offsets[end - 1][1]], end - first)

    def run(self, texts: list[str]) -> torch.Tensor:
        """Give the pooled vectors of one batch of texts, each of which fits in a window."""
        inputs = self.model.preprocess(texts, prompt=self.prompt or None)
        inputs = {name: each.to(self.device) if torch.is_tensor(each) else each for name, each in inputs.items()}
        vectors: torch.Tensor = self.model(inputs)["sentence_embedding"]
        if not vectors.isfinite().all():
            raise benchbox.BenchboxError("The encoder's output is not finite. In fine-tuning, lower learning_rate.")
        return vectors.float()

    def encode(self, windows: list[Window], share: float = 0) -> torch.Tensor:
        """Give each text's vector: the mean of its windows' vectors, weighted by their lengths.

        Its progress is shown as the first `share` of some larger work.
        """
        found: list[Window] = []
        batches = []
        done, total = 0, sum(map(self.cost, windows))
        for batch in self._batches(windows):
            with torch.no_grad():
                batches.append(self.run([window.text for window in batch]).cpu())
            found += batch
            done += len(batch) * self.cost(batch[0])
            if share and len(windows) > len(batch):
                benchbox.progress(f"embedded {len(found):,} of {len(windows):,}", share * done / total)
        rows = torch.tensor([window.row for window in found])
        weights = torch.tensor([[max(window.tokens, 1)] for window in found], dtype=torch.float32)
        weighted = torch.cat([torch.cat(batches) * weights, weights], dim=1)
        sums = torch.zeros(windows[-1].row + 1, weighted.shape[1]).index_add_(0, rows, weighted)
        return sums[:, :-1] / sums[:, -1:]

    def cost(self, window: Window) -> int:
        """Count the tokens that the network runs on for a window."""
        return max(window.tokens + self._added_tokens, 1)

    def _batches(self, windows: list[Window]) -> Iterator[list[Window]]:
        """Group windows of equal length, which need no padding."""
        for _, group in groupby(sorted(windows, key=lambda each: each.tokens), key=lambda each: each.tokens):
            equal = list(group)
            size = max(_BATCH_TOKENS[self.device] // self.cost(equal[0]), 1)
            yield from (equal[start : start + size] for start in range(0, len(equal), size))


def _load(source: Source, options: dict[str, str]) -> Any:
    """Load a text encoder, and refuse one that its files do not fill."""
    with torch.random.fork_rng(devices=[]):
        before = torch.get_rng_state()
        model = _read(source, options)
        # transformers fills missing weights at random, so those differ in a second copy. A pooler's are never used.
        if not before.equal(torch.get_rng_state()):
            again = _read(source, options).state_dict()
            if any("pooler" not in name and not each.equal(again[name]) for name, each in model.state_dict().items()):
                remedy = "" if source.trust_remote_code else " It may need code of its own: see trust_remote_code."
                raise benchbox.BenchboxError(f"{source.name} lacks weights that its configuration needs.{remedy}")
    if {"image", "audio", "video"} & set(model.modalities):  # It would open a text that looks like a file's address.
        raise benchbox.BenchboxError(f"{source.name} also reads images, sound or video. Choose an encoder of text.")
    return model


def _read(source: Source, options: dict[str, str]) -> Any:
    folder = source.files()
    may_fetch_code = source.trust_remote_code and not benchbox.offline()  # It may lie in another repository.
    logging.disable_progress_bar()
    try:
        return SentenceTransformer(
            str(folder),
            device="cpu",
            trust_remote_code=source.trust_remote_code,
            local_files_only=not may_fetch_code,
            model_kwargs={"dtype": torch.float32, **options},
        )
    except Exception as error:  # Each library that reads one of its files has errors of its own.
        if "trust_remote_code" in str(error):
            remedy = "If you have read that code and trust it, add trust_remote_code=True."
            raise benchbox.BenchboxError(f"{source.name} needs to run code of its own. {remedy}") from error
        cause = str(error).strip().partition("\n")[0]
        raise benchbox.BenchboxError(f"{source.name} cannot be loaded as an encoder: {cause}") from error


def _own_prompt(model: Any) -> str:
    """Give the prompt that a model's makers set as its default, or else theirs for classification."""
    prompts = {name.lower(): prompt for name, prompt in model.prompts.items()}
    return str(prompts.get((model.default_prompt_name or "classification").lower()) or "")


def _has_bfloat16(device: str) -> bool:
    """Tell whether the hardware multiplies 16-bit floats itself. Emulating them is slower than 32 bits."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
