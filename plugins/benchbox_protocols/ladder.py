"""The pretrained pipelines that a budgeted search may try. They depend on the data and never on the budget."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from benchbox.tasks import usual_epochs

Kind = Literal["minilm", "frozen", "tuned"]
"""Candidates of one kind work at about one speed. Only `minilm` needs no PyTorch."""
Steps = tuple[str, str]
"""The selectors of a featuriser and a model."""

LOADING_S = 8
"""To import PyTorch and load an encoder."""


@dataclass(frozen=True)
class Encoder:
    name: str
    size: float
    """Its time for a token, as a multiple of MiniLM's."""
    options: str = ""

    def __str__(self) -> str:
        return f"model={self.name}{self.options}"


@dataclass(frozen=True)
class Language:
    """Encoders, from the smallest to the largest."""

    frozen: Sequence[Encoder]
    tuned: Sequence[Encoder]
    suits_minilm: bool = False


_MINILM = Encoder("sentence-transformers/all-MiniLM-L6-v2", 1)
_E5 = Encoder("intfloat/e5-small-v2", 2, ",prompt='query: '")
_MPNET = Encoder("sentence-transformers/all-mpnet-base-v2", 7.5)
_MULTILINGUAL = Encoder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 2)
ENGLISH = Language(
    frozen=[_E5, _MPNET],
    tuned=[_MINILM, Encoder("sentence-transformers/all-MiniLM-L12-v2", 2), _E5, _MPNET],
    suits_minilm=True,
)
ANY_LANGUAGE = Language(frozen=[_MULTILINGUAL], tuned=[_MULTILINGUAL, Encoder("FacebookAI/xlm-roberta-base", 7.5)])

# For each task, what learns from an encoder's vectors.
HEADS: dict[str, list[Steps]] = {
    "classify": [("{}", "mlp"), ("union[featuriser=({},habits)]", "mlp"), ("{}", "calibrated-svm[C=3]")],
    "multilabel": [("{}", "fast-svm[class_weight=sqrt,tol=0.1]")],
    "regress": [("{}", "ridge-regression"), ("{}", "ridge-regression[alpha=0.1]")],
}
_USUAL_TOKENS = 256
# Ways to shorten a fine-tuning, the mildest first: the most epochs, and the most tokens of a text.
_SHORTER = ((None, 128), (2, 128), (1, 128), (1, 64), (0.5, 64), (0.25, 64))
_LEAST_SAVING = 0.2
_TRAINING_COST = 3.5
"""Of a token, as a multiple of embedding it."""
_BYTES_PER_TOKEN = 4.3
# Common in English, and rare in other languages.
_ENGLISH_WORDS = {
    *("the", "and", "of", "to", "for", "with", "from", "that", "this", "it"),
    *("you", "my", "not", "are", "be", "have", "what", "how", "why", "can"),
}


@dataclass(frozen=True)
class Candidate:
    """One encoder, used in one way."""

    kind: Kind
    encoder: str
    pipelines: tuple[Steps, ...]
    work: float
    """The tokens that it passes forwards and backwards, times the encoder's size."""
    test_work: float = 0
    """The same for the test rows, unless they are in `work` already."""
    is_shortened: bool = False

    @property
    def loading_s(self) -> float:
        return 1 if self.kind == "minilm" else LOADING_S


@dataclass(frozen=True)
class Ladder:
    """Lists the candidates for a dataset, from the weakest to the strongest."""

    task: str
    texts: Sequence[str]
    """A sample."""
    train_rows: int
    test_rows: int
    all_rows: int

    def languages(self) -> list[Language]:
        """Give the encoders that may suit the texts. Latin letters with few English words leave both kinds open."""
        words = [word for text in self.texts for word in re.findall(r"[^\W\d_]+", text[:1000].lower())]
        letters = "".join(words)
        if sum(letter.isascii() for letter in letters) < 0.5 * len(letters):
            return [ANY_LANGUAGE]
        is_english = sum(word in _ENGLISH_WORDS for word in words) >= 0.1 * len(words)
        return [ENGLISH] if is_english else [ANY_LANGUAGE, ENGLISH]

    def first(self, language: Language) -> list[Candidate]:
        """Give the ways to use the quickest frozen encoder."""
        if language.suits_minilm:
            return self._frozen("minilm", _MINILM, "minilm", [None, 128, 64])
        return [each for each in self.frozen(language) if each.encoder == language.frozen[0].name]

    def frozen(self, language: Language) -> list[Candidate]:
        cuts = [None, 256, 128, 64]
        return [way for each in language.frozen for way in self._frozen("frozen", each, f"embed[{each}]", cuts)]

    def tuned(self, language: Language) -> list[Candidate]:
        """Only the smallest encoder is shortened much: a larger one gains too little from a brief training."""
        smallest, *larger = language.tuned
        halved = (None, 128), (max(round(usual_epochs(self.train_rows) / 2), 1), 128)
        candidates = []
        for encoder, shorter in (smallest, _SHORTER), *((each, halved) for each in larger):
            candidates += _weakest_first([self._tuned(encoder), *(self._tuned(encoder, *way) for way in shorter)])
        return candidates

    def _frozen(self, kind: Kind, encoder: Encoder, selector: str, cuts: list[int | None]) -> list[Candidate]:
        ways = []
        for most in cuts:
            cut = _with_option(selector, f"max_tokens={most}") if most else selector
            pipelines = tuple((featuriser.format(cut), model) for featuriser, model in HEADS[self.task])
            tokens = self._tokens(most or (_USUAL_TOKENS if kind == "minilm" else None))
            ways.append(Candidate(kind, encoder.name, pipelines, encoder.size * self.all_rows * tokens))
        return _weakest_first(ways)

    def _tuned(self, encoder: Encoder, epochs: float | None = None, most_tokens: int = _USUAL_TOKENS) -> Candidate:
        passes: float = usual_epochs(self.train_rows)
        options = [str(encoder)]
        if epochs and epochs < passes:
            passes = epochs
            options.append(f"epochs={epochs}")
        if self._tokens(most_tokens) < 0.99 * self._tokens(_USUAL_TOKENS):
            options.append(f"max_tokens={most_tokens}")
        per_row = encoder.size * self._tokens(most_tokens)
        return Candidate(
            "tuned",
            encoder.name,
            (("text", f"fine-tune[{','.join(options)}]"),),
            work=_TRAINING_COST * passes * self.train_rows * per_row,
            test_work=self.test_rows * per_row,
            is_shortened=len(options) > 1,
        )

    def _tokens(self, most: int | None) -> float:
        """Estimate the mean tokens of a text. Bytes make a fair measure in any script."""
        lengths = (2 + len(text.encode(errors="replace")) / _BYTES_PER_TOKEN for text in self.texts)
        return fmean(min(length, most or length) for length in lengths)


def _with_option(selector: str, option: str) -> str:
    return f"{selector[:-1]},{option}]" if selector.endswith("]") else f"{selector}[{option}]"


def _weakest_first(ways: list[Candidate]) -> list[Candidate]:
    """Reverse ever shorter ways to use an encoder, leaving out each that saves little over the one before."""
    kept = ways[:1]
    for way in ways[1:]:
        if way.work < (1 - _LEAST_SAVING) * kept[-1].work:
            kept.append(way)
    return kept[::-1]
