"""Sends chat requests to the one address that the user named, and says plainly why one failed."""

import os
import threading
import time
from dataclasses import dataclass
from typing import Any

import httpx2
import openai

import benchbox
from benchbox_llm.answers import Answer, Request

_CONNECT_SECONDS = 10
# The client would add a description of this machine, and whatever OPENAI_ORG_ID and its like hold for another server.
_HEADERS_SENT = {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent"}
# These are about one text. Any other refusal would meet every text.
_REFUSALS_OF_A_TEXT = {
    "content_filter",
    "content_policy_violation",
    "context_length_exceeded",
    "exceed_context_size_error",
}
_LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class Connection:
    """Where to send requests, and how patiently."""

    url: str
    key_variable: str | None
    requests_per_minute: float
    retries: int
    timeout: float


class Server:
    """Asks for answers, from any number of threads."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._key = _read_key(connection.key_variable)
        self._transport = _Transport(self._key, 60 / connection.requests_per_minute)
        self._client = openai.OpenAI(
            base_url=connection.url,
            api_key="unused",  # Only the transport has the key, so that the client's own logs cannot show it.
            max_retries=connection.retries,
            timeout=httpx2.Timeout(connection.timeout, connect=min(connection.timeout, _CONNECT_SECONDS)),
            # Neither a proxy variable nor a redirect may take a text to another address.
            http_client=httpx2.Client(transport=self._transport, trust_env=False, follow_redirects=False),
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, request: Request) -> Answer:
        """Give the answer, which is empty if the server refuses this text, or raise `BenchboxError`."""
        try:
            response = self._client.post("/chat/completions", body=request, cast_to=httpx2.Response)
            return self._answer(response)
        except openai.APIStatusError as error:
            if error.status_code == 413 or {str(error.code), str(error.type)} & _REFUSALS_OF_A_TEXT:
                return Answer("", False, 0, 0, self._transport.seconds())
            problem = self._refusal(error)
        except openai.APITimeoutError:
            problem = f"gave no answer within {self._connection.timeout:g} s. Raise timeout=, or lower concurrency="
        except (openai.APIConnectionError, _Unreachable) as error:
            problem = f"cannot be reached. Check url=, and that the server is running ({error.__cause__})"
        # Raised here, it has no earlier error behind it for a log to print. A server may repeat the key in one.
        raise benchbox.BenchboxError(self._without_key(f"The server at {self._connection.url} {problem}."))

    def _answer(self, response: httpx2.Response) -> Answer:
        seconds = self._transport.seconds()
        try:
            completion = response.json()
            choice, usage = completion["choices"][0], completion.get("usage") or {}
            reply = self._without_key(_text_of(choice["message"].get("content")))
            tokens = [usage.get("prompt_tokens"), usage.get("completion_tokens")]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise benchbox.BenchboxError(
                f"The server at {self._connection.url} sent something other than a chat completion. "
                "Check url=, which usually ends in /v1."
            ) from None
        sent, received = tokens if all(isinstance(count, int) and count >= 0 for count in tokens) else (None, None)
        return Answer(reply, choice.get("finish_reason") == "length", sent, received, seconds)

    def _refusal(self, error: openai.APIStatusError) -> str:
        status = error.status_code
        if status == 401:  # Its message often holds part of the key.
            complaint = "refused the key" if self._key else "wants a key"
            return f"{complaint} (status 401). It is read from OPENAI_API_KEY, unless key_variable= names another"
        if 300 <= status < 400:
            return f"redirects to another address (status {status}), which is never followed. Name that one in url="
        if status == 403:
            advice = "does not let this key use this model"
        elif status == 404:
            advice = "has no such model or path. Check model=, and url=, which usually ends in /v1"
        elif status == 429 and error.code == "insufficient_quota":
            advice = "says that the account has no credit left"
        elif status == 429:
            advice = "kept asking for fewer requests. Lower requests_per_minute= or concurrency="
        elif status in (408, 409) or status >= 500:
            advice = "kept failing. Try again later"
        else:
            advice = "refused the request. A model that reasons needs reasoning_effort="
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        return f"{advice} (status {status}: {' '.join(self._without_key(str(said)).split())[:_LONGEST_MESSAGE]})"

    def _without_key(self, text: str) -> str:
        # A local server takes any key, and one such as "1" or "none" may well be a label.
        return text.replace(self._key, "***") if len(self._key) > 7 else text


class _Unreachable(openai.OpenAIError):
    """The first connection failed, which is a wrong address more often than bad luck. The client does not retry it."""


class _Transport(httpx2.HTTPTransport):
    """Sees every attempt, retries included: it paces and times each one, and sets its headers."""

    def __init__(self, key: str, interval: float) -> None:
        super().__init__(limits=httpx2.Limits(max_connections=None))
        self._key, self._interval = key, interval
        self._pacing = threading.Lock()
        self._next_start = 0.0
        self._this_thread = threading.local()
        self._was_reached = False

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        headers = {name: value for name, value in request.headers.items() if name in _HEADERS_SENT}
        headers |= {"authorization": f"Bearer {self._key}"} if self._key else {}
        sent = httpx2.Request(
            request.method, request.url, headers=headers, stream=request.stream, extensions=request.extensions
        )
        with self._pacing:
            time.sleep(max(self._next_start - time.monotonic(), 0))
            self._next_start = time.monotonic() + self._interval
        self._this_thread.started = time.perf_counter()
        try:
            response = super().handle_request(sent)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            if self._was_reached:
                raise
            raise _Unreachable from error
        self._was_reached = True
        return response

    def seconds(self) -> float:
        """Give the time since this thread's last attempt began, which leaves out any waiting before it."""
        return float(time.perf_counter() - self._this_thread.started)


def _read_key(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise benchbox.BenchboxError(f"The variable {variable} holds a character that no key has. Copy the key again.")
    return key


def _text_of(content: Any) -> str:
    """Give a message's text. It has none if the model refused, and some servers send it in parts."""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())
    return text.encode(errors="replace").decode()
