"""Calls the API within a key's limits, counting calls on disk because the API's own headers undercount.

That is why this uses urllib: requests and urllib3 log every URL, and quote it in their errors.
"""

import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib import request
from urllib.parse import quote, quote_plus, urlencode, urlsplit

from benchbox import BenchboxError, offline, progress
from benchbox_guardian.store import read_versioned, write_versioned

DAY_SECONDS = 24 * 60 * 60
KEY_VARIABLE = "GUARDIAN_API_KEY"
URL_VARIABLE = "BENCHBOX_GUARDIAN_URL"
NO_ANSWER = 0
RETRIED = {NO_ANSWER, 408, 429, 503, 504, 509}
ATTEMPTS = 5
TIMEOUT_SECONDS = 30


class Spent(Exception):
    """No more calls may be made for now."""


@dataclass(frozen=True)
class Allowance:
    """So many calls a second, and so many in any 24 hours, whenever the API's own day begins."""

    ledger: Path
    per_second: float
    per_day: int

    def take(self) -> None:
        """Wait until a call is allowed, and count it before it is made, so that a crash cannot lose it."""
        calls = self._recent_calls()
        if len(calls) >= self.per_day:
            free = time.strftime("%Y-%m-%d %H:%M", time.localtime(calls[-self.per_day] + DAY_SECONDS + 60))
            raise Spent(f"The daily limit of {self.per_day:,} calls is spent until {free}.")
        if calls:
            gap = 1 / self.per_second
            time.sleep(min(max(calls[-1] + gap - time.time(), 0), gap))
        write_versioned(self.ledger, {"calls": [*calls, time.time()]})

    def settle(self) -> None:
        """Time the last call from its end: only then has the server certainly seen it."""
        write_versioned(self.ledger, {"calls": [*self._recent_calls()[:-1], time.time()]})

    def _recent_calls(self) -> list[float]:
        try:
            return [call for call in read_versioned(self.ledger)["calls"] if call > time.time() - DAY_SECONDS]
        except FileNotFoundError:
            return []
        except (ValueError, KeyError, TypeError):
            problem = f"{self.ledger}, the count of today's calls, is damaged. Delete it a day after your last call."
            raise BenchboxError(problem) from None


class Gone(BenchboxError):
    """The article is unknown, or its rights have expired."""


class Client:
    """Makes calls within an allowance, and retries those that may yet succeed."""

    def __init__(self, allowance: Allowance) -> None:
        if offline():
            raise BenchboxError("BENCHBOX_OFFLINE forbids calls to the Guardian's API. Unset it to collect.")
        if not _key():
            raise BenchboxError(f"Set {KEY_VARIABLE} to your own key from https://open-platform.theguardian.com/.")
        self._allowance = allowance
        self._base = _base_url()

    def get(self, path: str, parameters: Mapping[str, str]) -> dict[str, Any]:
        """The `response` object of a successful reply."""
        for attempt in range(1, ATTEMPTS + 1):
            self._allowance.take()
            status, body = _call(f"{self._base}/{quote(path)}", parameters)
            self._allowance.settle()
            if status not in RETRIED or attempt == ATTEMPTS:
                break
            progress(f"{f'status {status}' if status else 'no answer'}, trying again")
            time.sleep(2**attempt / self._allowance.per_second)
        if status == 200 and body.get("status") == "ok":
            return body
        raise _failure(status, str(body.get("message", "no reason given"))[:300])


def _key() -> str:
    """Read the API key.

    Read at each use and never kept, so that a traceback that shows local variables cannot show it.
    """
    return os.environ.get(KEY_VARIABLE, "").strip()


def _base_url() -> str:
    base = (os.environ.get(URL_VARIABLE) or "https://content.guardianapis.com").rstrip("/")
    try:
        parts = urlsplit(base)
    except ValueError as error:
        raise BenchboxError(f"{URL_VARIABLE} is not a URL: {error}.") from None
    if parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")):
        return base
    raise BenchboxError(f"{URL_VARIABLE} must be an https address, or http on loopback, since it is sent your key.")


def _call(address: str, parameters: Mapping[str, str]) -> tuple[int, dict[str, Any]]:
    """Make one call, and return its status and reply. A failure is returned, since an exception would carry the URL."""
    opener = request.OpenerDirector()  # With no handler for redirects, the key goes to one host only.
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    try:
        with opener.open(f"{address}?{urlencode({**parameters, 'api-key': _key()})}", timeout=TIMEOUT_SECONDS) as reply:
            return reply.status, _parsed(reply.read())
    except (OSError, HTTPException, ValueError) as error:
        return NO_ANSWER, {"message": _redacted(f"{type(error).__name__}: {error}")}


def _parsed(content: bytes) -> dict[str, Any]:
    try:
        body = json.loads(content)
        body = dict(body.get("response", body))
    except (ValueError, AttributeError, TypeError):
        return {"message": "the reply is not the API's JSON"}
    if body.get("status") == "ok":
        return body
    return {"message": _redacted(str(body.get("message", "no reason given")))}


def _redacted(text: str) -> str:
    return text.replace(quote_plus(_key()), "[key]").replace(_key(), "[key]")


def _failure(status: int, message: str) -> Exception:
    if status == 429:
        return Spent("The API keeps answering 429, so the key's quota is probably spent for today.")
    if status == NO_ANSWER:
        return BenchboxError(f"The Guardian's API cannot be reached ({message}). Run the same command to resume.")
    remedy = "Run the same command later to resume."
    if status in (401, 403):
        remedy = f"Check {KEY_VARIABLE}."
    elif status == 400:
        remedy = "Check the options."
    kind = Gone if status in (404, 410) else BenchboxError
    return kind(f"The Guardian's API answered with status {status} ({message!r}). {remedy}")
