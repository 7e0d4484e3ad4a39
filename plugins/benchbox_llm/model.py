"""The model `llm`: it learns what to ask from the training rows, and then asks once for each text."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.tasks import Run, counted_as, current_run, unobserved
from benchbox_llm import questions
from benchbox_llm.answers import Answer, Request, answer_cache, digest
from benchbox_llm.asking import Allowance, Prices, ask_all
from benchbox_llm.descriptions import read_descriptions
from benchbox_llm.questions import Number, OneLabel, Question, SeveralLabels

_TOKENS_TO_REASON = 4000


@dataclass(eq=False)
class LanguageModel(benchbox.Estimator):
    """Labels texts by asking a server. It never holds the key, only the name of the variable that does."""

    model: str
    url: str
    instructions: str
    descriptions: str | dict[Any, str] | None
    shots: int
    max_characters: int
    max_tokens: int | None
    reasoning_effort: str | None
    input_price: float | None
    output_price: float | None
    max_cost: float | None
    max_requests: int | None
    concurrency: int
    requests_per_minute: float
    retries: int
    timeout: float
    key_variable: str | None

    probe_tolerance: ClassVar[None] = None
    keeps_answers: ClassVar[bool] = True

    @property
    def uses_seed(self) -> bool:
        return self.shots > 0

    def external_bytes(self) -> dict[str, None]:
        return {self.model: None}

    def fit(self, texts: Sequence[str], labels: Any, context: benchbox.Context | None = None) -> Self:
        """Write the opening of every request: the question, and the examples. Nothing is sent."""
        texts, labels = list(texts), np.asarray(labels)
        self.question_ = self._question(labels, context)
        self.opening_ = [{"role": "system", "content": questions.system_message(self.question_, self.instructions)}]
        for row in self._example_rows(texts, labels, context.seed if context else 0):
            answer = {"role": "assistant", "content": self.question_.spell(labels[row])}
            self.opening_ += [self._message(texts[row]), answer]
        return self

    def _question(self, labels: NDArray[Any], context: benchbox.Context | None) -> Question:
        if labels.dtype.kind == "f":
            return Number(float(labels.min()), float(labels.max()), read_descriptions(self.descriptions, None))
        in_training = np.unique(labels).astype(str).tolist()
        names = list(context.target.details["class_counts"]) if context else in_training
        descriptions = read_descriptions(self.descriptions, names)
        return SeveralLabels(names, descriptions) if labels.ndim == 2 else OneLabel(in_training, descriptions)

    def _example_rows(self, texts: list[str], labels: NDArray[Any], seed: int) -> list[int]:
        """Draw rows from each group, and mix them.

        They go by their texts' digests, so that adding rows to the data seldom changes them and voids the cache.
        """
        if not self.shots:
            return []
        order = np.argsort([digest([seed, text]) for text in texts], kind="stable")
        groups = self.question_.groups(labels[order])
        drawn = np.unique(np.concatenate([np.flatnonzero(members)[: self.shots] for members in groups]))
        return sorted(order[drawn].tolist(), key=lambda row: digest([texts[row], seed]))

    def _message(self, text: str) -> dict[str, str]:
        return {"role": "user", "content": questions.quoted(text[: self.max_characters])}

    def _request(self, text: str) -> Request:
        request: Request = {"model": self.model, "messages": [*self.opening_, self._message(text)]}
        if self.reasoning_effort:
            limit = self.max_tokens or _TOKENS_TO_REASON
            return request | {"reasoning_effort": self.reasoning_effort, "max_completion_tokens": limit}
        return request | {"temperature": 0, "max_tokens": self.max_tokens or questions.token_allowance(self.question_)}

    def _requests(self, texts: Sequence[str]) -> tuple[list[str], dict[str, Request]]:
        """Give each text's key, and the request for each key. Copies of a text share one."""
        requests = [self._request(text) for text in texts]
        keys = list(map(digest, requests))
        return keys, dict(zip(keys, requests, strict=True))

    def planned_requests(self, texts: Sequence[str]) -> dict[str, float | None]:
        """Name each request that predicting would send, with the most that it could cost if there are prices."""
        _, requests = self._requests(texts)
        with answer_cache(self._address, current_run() or Run()) as cache:
            cached = cache.find(requests)
        return {
            f"{self._address} {key}": None if self.input_price is None else self._prices.at_most(request)
            for key, request in requests.items()
            if key not in cached
        }

    def predict(self, texts: Sequence[str]) -> NDArray[Any]:
        """Give each text's label, or None where the model gave none."""
        prediction = self.predict_with_scores(texts)
        labels = np.array(prediction.labels, object)
        labels[prediction.unanswered] = None
        return labels

    def predict_with_scores(self, texts: Sequence[str]) -> benchbox.Prediction:
        with counted_as() as duration, unobserved():
            keys, requests = self._requests(texts)
            run = current_run()
            found = self._cached_or_asked(requests, run) if run else dict(self._asked(requests, self._own_allowance))
            answers = [found[key] for key in keys]
            duration.seconds = _seconds(answers)
        read = [questions.label_in(answer.reply, self.question_, answer.cut_short) for answer in answers]
        unanswered = np.array([label is None for label in read], bool)
        _warn_of_missing_replies(answers)
        labels = np.array([self.question_.placeholder if label is None else label for label in read])
        return benchbox.Prediction(labels, measures=self._measures(answers), unanswered=unanswered)

    def _cached_or_asked(self, requests: Mapping[str, Request], run: Run) -> dict[str, Answer]:
        with answer_cache(self._address, run) as cache:
            found = cache.find(requests)
            if len(found) == len(requests):
                return found
            if not run.may_spend:
                raise benchbox.BenchboxError(
                    "The answers of llm are no longer in the cache, and only a run asks the server. Rerun it first."
                )
            benchbox.progress("waiting for the server")
            with cache.turn():
                found = cache.find(requests)
                allowance = Allowance(self._prices, self.max_cost, self.max_requests, cache.spent())
                lacking = {key: request for key, request in requests.items() if key not in found}
                for key, answer in self._asked(lacking, allowance):
                    cache.add(key, answer, allowance.spent)
                    found[key] = answer
        return found

    def _asked(self, requests: Mapping[str, Request], allowance: Allowance) -> Iterator[tuple[str, Answer]]:
        from benchbox_llm.server import Connection, Server  # The client is slow to import, and often not needed.

        connection = Connection(self._address, self.key_variable, self.requests_per_minute, self.retries, self.timeout)
        with closing(Server(connection)) as server:
            yield from ask_all(server, requests, self.concurrency, allowance)

    @cached_property
    def _own_allowance(self) -> Allowance:
        """Outside a run, the caps hold for as long as this object lives."""
        return Allowance(self._prices, self.max_cost, self.max_requests)

    @property
    def _address(self) -> str:
        return self.url.rstrip("/").removesuffix("/chat/completions")

    @property
    def _prices(self) -> Prices:
        return Prices(self.input_price or 0, self.output_price or 0)

    def _measures(self, answers: list[Answer]) -> dict[str, list[Any]]:
        if any(answer.input_tokens is None for answer in answers):
            warnings.warn("The server does not count tokens, so they and the cost are unknown.", stacklevel=1)
            return {}
        measures: dict[str, list[Any]] = {
            "input_tokens": [answer.input_tokens for answer in answers],
            "output_tokens": [answer.output_tokens for answer in answers],
        }
        if self.input_price is not None:
            measures["cost_per_1k"] = [1000 * (self._prices.of_answer(answer) or 0) for answer in answers]
        return measures

    def get_state(self) -> dict[str, Any]:
        """Keep the question as plain data. It holds the descriptions, so their file is needed no more."""
        question = {"kind": self.question_.kind, **asdict(self.question_)}  # type: ignore[call-overload]
        return super().get_state() | {"descriptions": None, "question_": question}

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        fields = dict(state["question_"])
        return super().from_state(state | {"question_": questions.KINDS[fields.pop("kind")](**fields)}, version)


def _warn_of_missing_replies(answers: list[Answer]) -> None:
    """Say where a low score comes from the settings, and not from the model's judgement."""
    if any(answer.ended_too_soon for answer in answers):
        warnings.warn("The model ran out of tokens before it answered. Raise max_tokens=.", stacklevel=1)
    if any(answer.is_refusal for answer in answers):
        warnings.warn(
            "The server refused some texts as too long, or by its content filter, and they count as wrong. "
            "Lower shots= or max_characters=. If you change the server instead, run with --fresh.",
            stacklevel=1,
        )


def _seconds(answers: list[Answer]) -> float:
    """Give what these answers took when they were made: a request alone, or a batch's share of the clock."""
    if len(answers) == 1:
        return answers[0].seconds
    return sum(answer.batch_seconds for answer in answers)
