"""Runs a graph of stages: each once, the longest path first, and only what the cache lacks."""

import heapq
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from queue import Empty, SimpleQueue

from benchbox._utils.errors import BenchboxError, describe
from benchbox._utils.progress import Listener
from benchbox._utils.wording import without_escapes
from benchbox.engine.cache import Cache
from benchbox.engine.job import Job, Limits, Pool, Report, Status
from benchbox.engine.stage import Entry, Stage
from benchbox.engine.timing import Clock, TimeLimit
from benchbox.registry.inputs import with_locations
from benchbox.spec.redaction import without_secrets

_POLL_SECONDS = 0.2


class Observer:
    """Logs each note and failure once, and ignores the rest. Its methods may be called from any thread."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def note(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(without_escapes(without_secrets(message)))

    def say(self, message: str) -> None:
        logging.getLogger("benchbox").warning(message)

    def downloading(self, message: str, done: float | None) -> None:
        """A corpus is on its way."""

    def budgeted(self, clock: Clock) -> None:
        """The run will end when this clock does, or before."""

    def planned(self, stages: list[Stage]) -> None:
        """More stages are about to run."""

    def started(self, stage: Stage) -> None:
        """A stage has gone to a worker."""

    def progressed(self, stage: Stage, message: str, done: float | None) -> None:
        """Its plugin has called `benchbox.progress`."""

    def finished(self, stage: Stage, error: str) -> None:
        if error:
            self.note(f"{stage.label}: {error}")


class _ReadyQueue:
    """The stages whose inputs are done, by the cost of the longest path that starts with them.

    The dearest go first, so that all end soonest. When time may run out, the cheapest do, so that some end at all.
    """

    def __init__(self, pending: dict[str, Stage], cheapest_first: bool) -> None:
        self._stages = pending
        self._direction = 1 if cheapest_first else -1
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
        return self._stages[key].exclusive, self._direction * self._path[key], self._position[key], key

    def peek(self) -> Stage | None:
        return self._stages[self._ready[0][-1]] if self._ready else None

    def pop(self) -> Stage:
        return self._stages[heapq.heappop(self._ready)[-1]]

    def release(self, done: Stage) -> None:
        for key in self._dependants[done.key]:
            self._waits_for[key].remove(done.key)
            if not self._waits_for[key]:
                heapq.heappush(self._ready, self._rank(key))


@dataclass(frozen=True)
class Outcome:
    """A stage's entry, or why it has none."""

    entry: Entry | None
    fresh: bool = False
    status: Status = "ok"
    error: str = ""
    log: str = ""
    bad_input: bool = False
    stopped: bool = False
    """A time limit cut it short, so it may be tried again."""


_Endings = SimpleQueue[tuple[Stage, Outcome | BaseException]]


@dataclass
class Executor:
    """Takes each stage from the cache or sends it to a pool, and remembers its outcome."""

    cache: Cache
    local: Callable[[], Pool]
    """Called only when there is work, so that a cached run starts no process."""
    cluster: Pool | None = None
    limits: Limits = field(default_factory=Limits)
    fresh: bool = False
    observer: Observer = field(default_factory=Observer)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    stop_local: Callable[[], None] = lambda: None
    """Kills the local workers. The next stage starts new ones."""
    _time_limit: TimeLimit | None = None

    @contextmanager
    def limited(self, time_limit: TimeLimit) -> Iterator[None]:
        """Stop what runs in the block once the limit is reached. Those stages end as skipped."""
        self._time_limit = time_limit
        try:
            yield
        finally:
            self._time_limit = None
            self.outcomes = {key: outcome for key, outcome in self.outcomes.items() if not outcome.stopped}

    def is_done(self, stages: Iterable[Stage]) -> bool:
        """Tell whether these stages would take no work, because their outcomes are known or cached."""
        return not self._pending(stages)

    def run(self, targets: Iterable[Stage]) -> Iterator[Stage]:
        """Yield each target as soon as its outcome is known."""
        wanted = {stage.key: stage for stage in targets}
        pending = self._pending(wanted.values())
        yield from (stage for key, stage in wanted.items() if key not in pending)
        self.observer.planned(list(pending.values()))
        yield from (stage for stage in self._schedule(pending) if stage.key in wanted)

    def entry(self, stage: Stage) -> Entry:
        """Run one stage whose failure leaves nothing to go on with."""
        list(self.run([stage]))
        outcome = self.outcomes[stage.key]
        if not outcome.entry:
            raise BenchboxError(outcome.error)
        return outcome.entry

    def _pending(self, targets: Iterable[Stage]) -> dict[str, Stage]:
        """List the stages that must run, each after its inputs. Nothing behind a cached stage is needed."""
        pending: dict[str, Stage] = {}

        def visit(stage: Stage) -> None:
            if stage.key in pending or stage.key in self.outcomes:
                return
            if entry := self._cached(stage):
                self.outcomes[stage.key] = Outcome(entry)
                return
            for source in stage.inputs.values():
                visit(source)
            pending[stage.key] = stage

        for target in targets:
            visit(target)
        return pending

    def _cached(self, stage: Stage) -> Entry | None:
        return None if self.fresh else self.cache.find(stage.key, stage.plugins)

    def _schedule(self, pending: dict[str, Stage]) -> Iterator[Stage]:
        queue = _ReadyQueue(pending, cheapest_first=bool(self._time_limit))
        running: set[Stage] = set()
        ended: _Endings = SimpleQueue()
        while running or queue.peek():
            self._stop_if_late(running, pending)
            self._start_what_fits(queue, running, ended)
            try:
                stage, outcome = ended.get(timeout=_POLL_SECONDS)  # Meanwhile, a cluster may have grown.
            except Empty:
                continue
            if isinstance(outcome, BaseException):
                raise outcome
            if self._time_limit:
                self._time_limit.clock.hear(stage)
            self.outcomes[stage.key] = outcome
            self.observer.finished(stage, outcome.error if outcome.fresh and not outcome.bad_input else "")
            running.remove(stage)
            queue.release(stage)
            upcoming = queue.peek()
            if upcoming and not upcoming.exclusive:
                self._start_what_fits(queue, running, ended)  # So that workers are busy while the caller writes.
            yield stage

    def _stop_if_late(self, running: set[Stage], pending: dict[str, Stage]) -> None:
        limit = self._time_limit
        if limit and not limit.reason:
            waiting = [stage for key, stage in pending.items() if key not in self.outcomes and stage not in running]
            if limit.is_reached(running, waiting) and running:
                self.stop_local()

    def _stopped(self) -> Outcome | None:
        reason = self._time_limit and self._time_limit.reason
        return Outcome(None, status="skipped", error=reason, stopped=True) if reason else None

    def _start_what_fits(self, queue: _ReadyQueue, running: set[Stage], ended: _Endings) -> None:
        while stage := queue.peek():
            pool = self.local() if stage.local or not self.cluster else self.cluster
            slots = 1 if any(each.exclusive for each in (stage, *running)) else pool.slots()
            if len(running) >= slots:
                return
            running.add(queue.pop())
            threading.Thread(target=self._work, args=(stage, pool, ended), daemon=True).start()

    def _work(self, stage: Stage, pool: Pool, ended: _Endings) -> None:
        try:
            outcome = self._stopped() or self._inherited(stage) or self._compute(stage, pool)
            ended.put((stage, outcome if outcome.entry else self._stopped() or outcome))
        except BaseException as error:
            ended.put((stage, self._stopped() or error))

    def _inherited(self, stage: Stage) -> Outcome | None:
        """Give the stage the failure of any input that failed."""
        for source in stage.inputs.values():
            outcome = self.outcomes[source.key]
            if outcome.entry is None:
                error = f"It depends on `{source.label}`, which did not finish. {outcome.error}"
                return replace(outcome, fresh=False, error=error if outcome.fresh else outcome.error)
        return None

    def _compute(self, stage: Stage, pool: Pool) -> Outcome:
        with self.cache.drafting(stage.key) as draft:
            if entry := self._cached(stage):  # Another run has just made it.
                return Outcome(entry)
            self.observer.started(stage)
            job = Job(
                stage.label,
                call=b"",
                inputs=self._entries(stage),
                folder=draft,
                limits=self.limits,
                expires=stage.expires,
                scope=stage.scope,
                module_state=stage.module_state,
                resources=stage.resources,
                stops_run=stage.stops_run,
            )
            started = self._now()
            report = _attempt(job, stage, pool, partial(self._progressed, stage))
            log = "" if report.status == "ok" else job.read_log()
            job.log.unlink(missing_ok=True)
            if report.status == "ok":
                return Outcome(self._commit(stage, job, report, self._now() - started), fresh=True)
            return Outcome(
                None,
                fresh=True,
                status=report.status,
                error=report.error,
                log=f"{log}\n{report.error}\n",
                bad_input=report.bad_input,
            )

    def _now(self) -> float:
        return self._time_limit.clock.used() if self._time_limit else time.monotonic()

    def _progressed(self, stage: Stage, message: str, done: float | None) -> None:
        if time_limit := self._time_limit:
            time_limit.hear(stage, message, done)
        self.observer.progressed(stage, message, done)

    def _commit(self, stage: Stage, job: Job, report: Report, seconds: float) -> Entry:
        """Cache the result with all that its sources read too, so that it can be checked when they have gone."""
        sources = {role: job.inputs[role] for role in stage.sources}
        observed = with_locations(report.observed, stage.scope)
        for source in sources.values():
            for name, state in source.observed.items():
                if observed.setdefault(name, state) != state:
                    observed[name] = "changed during the run"
        facts = report.facts | {"sources": {role: source.name for role, source in sources.items()}}
        facts["waited_s"] = _waits(sources) | {"own": seconds}
        return self.cache.commit(job.folder, facts, stage.expires, observed)

    def _entries(self, stage: Stage) -> dict[str, Entry]:
        return {name: entry for name, source in stage.inputs.items() if (entry := self.outcomes[source.key].entry)}


def _waits(sources: dict[str, Entry]) -> dict[str, float]:
    """Give the wall time of each stage behind one, by its role. Unlike a plugin's times, it has imports and saving."""
    waits: dict[str, float] = {}
    for role, source in sources.items():
        behind = source.facts.get("waited_s", {})
        waits = behind | waits | {role: behind.get("own", 0)}
    return waits


def _attempt(job: Job, stage: Stage, pool: Pool, listener: Listener) -> Report:
    from benchbox.registry.pickling import dumps

    try:
        call = dumps((stage.function, stage.arguments))
    except Exception as error:
        return Report("failed", error=f"The plugin cannot be sent to a worker process. {describe(error)}")
    return pool.run(replace(job, call=call), listener)


@contextmanager
def executing(
    jobs: int | None = None,
    limits: Limits | None = None,
    fresh: bool = False,
    observer: Observer | None = None,
    libraries: Collection[str] = (),
) -> Iterator[Executor]:
    """Open an executor that leaves no process behind. `libraries` are those that the stages will need."""
    with ExitStack() as stack:
        store = Cache()
        stack.enter_context(store.in_use())
        pools = stack.enter_context(ExitStack())

        @cache
        def local() -> Pool:
            from benchbox.engine.pool import LocalPool

            pool = LocalPool(jobs, libraries=libraries)
            pools.callback(local.cache_clear)
            pools.callback(pool.close)
            return pool

        yield Executor(store, local, None, limits or Limits(), fresh, observer or Observer(), stop_local=pools.close)
