"""The order in which stages start."""

import heapq
from collections import defaultdict

from benchbox.stages.stage import Stage


class ReadyQueue:
    """The stages whose inputs are done, by the cost of the longest path that starts with them."""

    def __init__(self, pending: dict[str, Stage]) -> None:
        self._stages = pending
        self._waits_for = {
            key: {each.key for each in stage.inputs.values() if each.key in pending} for key, stage in pending.items()
        }
        self._dependants: dict[str, list[str]] = defaultdict(list)
        self._path: dict[str, float] = {}
        for key, stage in reversed(pending.items()):
            self._path[key] = stage.cost + max((self._path[later] for later in self._dependants[key]), default=0)
            for source in self._waits_for[key]:
                self._dependants[source].append(key)
        self._position = {key: position for position, key in enumerate(pending)}
        self._ready = sorted(self._rank(key) for key in pending if not self._waits_for[key])

    def _rank(self, key: str) -> tuple[bool, float, int, str]:
        return self._stages[key].exclusive, -self._path[key], self._position[key], key

    def peek(self) -> Stage | None:
        return self._stages[self._ready[0][-1]] if self._ready else None

    def pop(self) -> Stage:
        return self._stages[heapq.heappop(self._ready)[-1]]

    def release(self, done: Stage) -> None:
        for key in self._dependants[done.key]:
            self._waits_for[key].remove(done.key)
            if not self._waits_for[key]:
                heapq.heappush(self._ready, self._rank(key))
