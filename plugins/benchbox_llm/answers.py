"""Keeps each answer as it arrives, and what each run has spent. Of a request it keeps only a digest."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

import benchbox
from benchbox.tasks import Run

FORMAT = 1
Request = dict[str, Any]
"""The body of a chat request."""
_TABLES = """
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS answers (
        request TEXT PRIMARY KEY, run TEXT, reply TEXT, cut_short INTEGER,
        input_tokens INTEGER, output_tokens INTEGER, seconds REAL, batch_seconds REAL
    );
    CREATE TABLE IF NOT EXISTS spending (run TEXT PRIMARY KEY, requests INTEGER, cost REAL);
"""
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Answer:
    """A server's reply to one request, with what it took."""

    reply: str
    cut_short: bool
    input_tokens: int | None
    """None if the server does not count them."""
    output_tokens: int | None
    seconds: float
    """How long a request took when it went alone. One that went with others has the median of its batch's first."""
    batch_seconds: float = 0
    """How long after the answer before it this one came. Over a batch these add up to its time."""

    @property
    def is_refusal(self) -> bool:
        """Whether the server turned the request away without reading it."""
        return self.input_tokens == 0 and not self.reply

    @property
    def ended_too_soon(self) -> bool:
        """Whether the tokens ran out before the model had begun its answer."""
        return self.cut_short and not self.reply.partition("<think>")[0].strip()


@dataclass(frozen=True)
class Spending:
    requests: int = 0
    cost: float = 0

    def plus(self, requests: int, cost: float) -> "Spending":
        return Spending(self.requests + requests, self.cost + cost)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class AnswerCache:
    """One server's answers, as one run sees them."""

    _database: sqlite3.Connection
    _path: Path
    _run: Run

    def find(self, requests: Iterable[str]) -> dict[str, Answer]:
        """Give the answers that there are to these requests, by digest. A fresh run sees only its own."""
        found = {}
        for request in requests:
            row = self._database.execute("SELECT * FROM answers WHERE request = ?", [request]).fetchone()
            if row and (row[1] == self._run.id or not self._run.fresh):
                found[request] = Answer(*row[2:])
        return found

    def add(self, request: str, answer: Answer, spent: Spending) -> None:
        """Store an answer, with all that the run has now spent."""
        with self._database:
            row = request, self._run.id, *astuple(answer)
            self._database.execute("REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            self._database.execute("REPLACE INTO spending VALUES (?, ?, ?)", (self._run.id, *astuple(spent)))

    def spent(self) -> Spending:
        row = self._database.execute("SELECT requests, cost FROM spending WHERE run = ?", [self._run.id]).fetchone()
        return Spending(*row or ())

    def turn(self) -> AbstractContextManager[object]:
        """Wait until no other worker is asking this server, so that limits hold for all and nothing is asked twice."""
        return FileLock(self._path.with_suffix(".lock"))


@contextmanager
def answer_cache(url: str, run: Run) -> Iterator[AnswerCache]:
    """Open a server's cache. It lies apart from the stages, since pruning must not discard what was paid for."""
    path = benchbox.cache_folder() / "answers" / f"{digest(url)}-format-{FORMAT}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=_PATIENCE_SECONDS)) as database:
            database.executescript(_TABLES)
            yield AnswerCache(database, path, run)
    except sqlite3.DatabaseError as error:
        raise benchbox.BenchboxError(
            f"The cache of answers cannot be used ({error}). Make room on its disk, or if it is damaged, "
            f"delete it to ask again: {path}"
        ) from error
