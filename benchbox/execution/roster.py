"""A cluster's workers: which are there, which may be used, and which have room."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchbox.errors import BenchboxError

FIRST_WAIT = 5
REPLACEMENT_WAIT = 60


@dataclass(eq=False)
class Node:
    """One Dask worker."""

    address: str
    threads: int
    usable: bool = False
    gone: bool = False
    busy: int = 0
    holds: set[str] = field(default_factory=set)
    shipping: threading.Lock = field(default_factory=threading.Lock)


class Roster:
    def __init__(
        self, census: Callable[[], dict[str, int]], objection: Callable[[Node], str], note: Callable[[str], None]
    ) -> None:
        """`census` gives each worker's threads, and `objection` says why one must not be used, if it must not."""
        self._census, self._objection, self._note = census, objection, note
        self._nodes: dict[str, Node] = {}
        self._changed = threading.Condition()
        self._ended = ""

    def open(self) -> None:
        """Check the workers that are there now, and go on to check each that joins."""
        deadline = time.monotonic() + FIRST_WAIT
        while not (nodes := self._refresh()) and time.monotonic() < deadline:
            time.sleep(0.2)
        if not nodes:
            raise BenchboxError(self._ended or "The cluster has no workers. Start some with `dask worker ADDRESS`.")
        threading.Thread(target=self._watch, daemon=True).start()
        checks = ThreadPoolExecutor(32)
        objections = checks.map(self._admit, nodes)
        checks.shutdown(wait=False)
        if found := list(filter(None, objections)):
            raise BenchboxError("\n".join([*found, "Install the same Python, libraries and plugins on every machine."]))

    def close(self, why: str = "The run has ended.") -> None:
        with self._changed:
            self._ended = self._ended or why
            for node in self._nodes.values():
                node.gone = True
            self._changed.notify_all()

    def usable(self) -> list[Node]:
        with self._changed:
            return [node for node in self._nodes.values() if node.usable and not node.gone]

    @contextmanager
    def seat(self, sizes: dict[str, int]) -> Iterator[Node]:
        """A free thread on the worker that already holds most of these entries."""
        with self._changed:
            node = max(self._with_room(), key=lambda node: sum(sizes[name] for name in sizes if name in node.holds))
            node.busy += 1
        try:
            yield node
        finally:
            with self._changed:
                node.busy -= 1
                self._changed.notify_all()

    def _with_room(self) -> list[Node]:
        while not (free := [node for node in self.usable() if node.busy < node.threads]):
            self._require_open()
            if self.usable():
                self._changed.wait()
            elif not self._changed.wait_for(lambda: self._ended or self.usable(), REPLACEMENT_WAIT):
                self.close(f"The cluster has had no usable worker for {REPLACEMENT_WAIT} s.")
        return free

    def confirm(self) -> None:
        """Raise if the whole cluster has gone, which is no one job's failure."""
        self._present()
        self._require_open()

    def _require_open(self) -> None:
        if self._ended:
            raise BenchboxError(f"{self._ended} Finished cells are kept: run the same command again.")

    def _present(self) -> dict[str, int]:
        try:
            return self._census()
        except Exception:  # Dask has many ways to say so.
            self.close("The connection to the scheduler was lost.")
            return {}

    def _refresh(self) -> list[Node]:
        """Mark the workers that have gone, and return the new ones."""
        present = self._present()
        with self._changed:
            for address in self._nodes.keys() - present.keys():
                self._nodes.pop(address).gone = True
            new = {address: Node(address, present[address]) for address in present.keys() - self._nodes.keys()}
            self._nodes |= new
            self._changed.notify_all()
            return list(new.values())

    def _watch(self) -> None:
        while not self._ended:
            for node in self._refresh():
                threading.Thread(target=self._admit_late, args=(node,), daemon=True).start()
            time.sleep(0.5)

    def _admit(self, node: Node) -> str:
        objection = self._objection(node)
        with self._changed:
            node.usable = not objection
            self._changed.notify_all()
        return objection

    def _admit_late(self, node: Node) -> None:
        if (objection := self._admit(node)) and not node.gone:
            self._note(f"{objection} It will not be used.")
