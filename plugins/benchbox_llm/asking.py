"""Gets many answers at once, and stops before a cap on spending would be passed."""

import json
import time
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from statistics import median
from typing import TYPE_CHECKING

import benchbox
from benchbox_llm.answers import Answer, Request, Spending

if TYPE_CHECKING:
    from benchbox_llm.server import Server

_PRICED_TOKENS = 1_000_000
_SENT_ALONE = 3
"""The first requests go one at a time, to show the latency without a queue. A wrong key then costs one request."""
_TEMPLATE_TOKENS = 100
"""What a server may add round the messages, such as a date."""


@dataclass(frozen=True)
class Prices:
    """The prices of a million tokens."""

    input: float
    output: float

    def of_answer(self, answer: Answer) -> float | None:
        if answer.input_tokens is None or answer.output_tokens is None:
            return None
        return (answer.input_tokens * self.input + answer.output_tokens * self.output) / _PRICED_TOKENS

    def at_most(self, request: Request) -> float:
        """Give the most that a request can cost, with a token for every byte and the longest reply allowed."""
        sent = len(json.dumps(request["messages"], ensure_ascii=False).encode()) + _TEMPLATE_TOKENS
        received = int(request.get("max_tokens") or request["max_completion_tokens"])
        return (sent * self.input + received * self.output) / _PRICED_TOKENS


@dataclass
class Allowance:
    """The caps on spending, and what has been spent against them."""

    prices: Prices
    max_cost: float | None
    max_requests: int | None
    spent: Spending = field(default_factory=Spending)

    def cap_passed_by(self, requests: list[Request]) -> str | None:
        """Name the cap that these further requests might pass, if any."""
        if self.max_requests is not None and self.spent.requests + len(requests) > self.max_requests:
            return "max_requests"
        if self.max_cost is not None and self.spent.cost + sum(map(self.prices.at_most, requests)) > self.max_cost:
            return "max_cost"
        return None

    def charge(self, request: Request, answer: Answer) -> None:
        cost = self.prices.of_answer(answer)
        self.spent = self.spent.plus(1, self.prices.at_most(request) if cost is None else cost)


def ask_all(
    server: "Server", requests: Mapping[str, Request], concurrency: int, allowance: Allowance
) -> Iterator[tuple[str, Answer]]:
    """Yield each answer as it arrives, under its request's key.

    After a failure nothing more is sent, but the answers that are on their way are yielded before it is raised.
    """
    waiting = deque(requests)
    sent: dict[Future[Answer], str] = {}
    latencies: list[float] = []
    failure: BaseException | None = None
    answered, last_arrival = 0, time.perf_counter()

    def cap_in_the_way() -> str | None:
        return allowance.cap_passed_by([requests[key] for key in (*sent.values(), waiting[0])])

    with ThreadPoolExecutor(concurrency) as threads:
        while True:
            room = concurrency if answered >= _SENT_ALONE else 1
            while waiting and not failure and len(sent) < room and not cap_in_the_way():
                key = waiting.popleft()
                sent[threads.submit(server.ask, requests[key])] = key
            if not sent:
                break
            for arrived in wait(sent, return_when=FIRST_COMPLETED).done:
                key = sent.pop(arrived)
                if error := arrived.exception():
                    failure = failure or error
                    continue
                now = time.perf_counter()
                if answered < _SENT_ALONE:
                    latencies.append(arrived.result().seconds)
                answer = replace(arrived.result(), seconds=median(latencies), batch_seconds=now - last_arrival)
                answered, last_arrival = answered + 1, now
                allowance.charge(requests[key], answer)
                yield key, answer
                benchbox.progress(f"{answered:,} of {len(requests):,} answers", answered / len(requests))
    if failure:
        raise failure
    if waiting:
        raise benchbox.BenchboxError(
            f"The cap {cap_in_the_way()} stopped llm with {len(waiting):,} requests still to make. "
            "Raise it, or run again to spend as much once more."
        )
