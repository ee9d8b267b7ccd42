"""The processes that run the units of work, on every runner. They never import Beam.

Beam's own process only hands units to them. So it uses all cores, keeps answering its runner while
a unit runs for an hour, and survives a unit that crashes.
"""

import json
import os
import re
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, NamedTuple

from crawlmill import storage
from crawlmill.errors import JobFailed, UserError
from pipeline.engine.brood import IS_POSSIBLE, Brood
from pipeline.engine.process import Child, Died, Process
from pipeline.engine.progress import ProgressBars

TRIES = 3
MAX_THREADS = 1024
PRELOAD = "pipeline.phases.preload:preload"


class PoolKey(NamedTuple):
    """Names a set of workers in the job graph."""

    id: str = ""
    size: int | None = None
    """None where the runner's threads set the pace: then each runs one unit at a time."""


_NO_POOL = PoolKey()
_building: ContextVar[PoolKey] = ContextVar("pool", default=_NO_POOL)
_running: dict[PoolKey, "Workers"] = {}
_hiring = threading.Lock()
_forked: list[Brood] = []


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def forked_ahead(size: int) -> Iterator[None]:
    """Workers for a job of this many. Only a process that has no connection open may do this."""
    if IS_POSSIBLE and threading.active_count() == 1:
        import pyarrow as pa

        pa.array([0])  # if that imports pandas, then once for all
        _forked.append(Brood(size, PRELOAD, from_here=True))
    try:
        yield
    finally:
        while _forked:
            _forked.pop().abandon()


def is_forked_ahead() -> bool:
    """Then this process is the command line's, and runs no pipeline but ours."""
    return bool(_forked)


def current_pool() -> PoolKey:
    return _building.get()


@contextmanager
def shared_pool(size: int | None) -> Iterator[PoolKey]:
    """The `Work` transforms that are built meanwhile share this many workers in each process."""
    token = _building.set(pool := PoolKey(uuid.uuid4().hex, size))
    try:
        yield pool
    finally:
        _building.reset(token)
        if workers := _running.pop(pool, None):
            workers.stop()


def workers_of(pool: PoolKey) -> "Workers":
    with _hiring:
        if pool not in _running:
            _running[pool] = Workers(pool.size)
        return _running[pool]


class Workers:
    def __init__(self, size: int | None) -> None:
        self.progress = ProgressBars(visible=False)
        self.error: Exception | None = None
        """What failed the job, as it was before Beam wrapped it."""
        self._threads = ThreadPoolExecutor(size or MAX_THREADS)
        self._lock = threading.Lock()
        self._is_stopped = False
        self._processes: set[Process] = set()
        self._idle: list[Process] = []
        self._brood: Brood | None = None

    def start(self, count: int) -> None:
        """Starts a job's workers, ahead of the units that would start them one by one."""
        if IS_POSSIBLE:
            self._brood = _forked.pop() if _forked else Brood(count, PRELOAD)
            self._idle += self._brood.processes
            self._processes.update(self._idle)

    def submit(self, function: Callable[[Any], Iterable[Any]], element: Any) -> Future[list[Any]]:
        return self._threads.submit(self._run, function, element)

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            for process in self._processes:
                process.stop()
            if self._brood:
                self._brood.stop()
        self._threads.shutdown(cancel_futures=True)

    def _run(self, function: Callable[[Any], Iterable[Any]], element: Any) -> list[Any]:
        for attempt in range(TRIES):
            process = self._take(fresh=attempt > 0)
            try:
                return process.call(_work, function, element, attempt > 0)
            except Died as error:
                death = error
                with self._lock:
                    self._processes.remove(process)
            finally:
                with self._lock:
                    if process in self._processes:
                        self._idle.append(process)
        raise JobFailed(f"one unit ended its worker process {TRIES} times ({death})")

    def _take(self, fresh: bool) -> Process:
        """A retry gets a fresh process, since what killed one may have killed the idle ones."""
        with self._lock:
            if self._is_stopped:
                raise JobFailed("the job was stopped")
            return self._idle.pop() if self._idle and not fresh else self._start()

    def _start(self) -> Process:
        self._processes.add(process := Child())
        return process


def _work(function: Callable[[Any], Iterable[Any]], element: Any, is_retry: bool) -> list[Any]:
    from pipeline.engine.poison import carefully

    with carefully() if is_retry else nullcontext():
        return list(function(element))


def explain(error: BaseException) -> str:
    """A failure in one line."""
    if isinstance(error, OSError):
        return storage.explain(error)
    if isinstance(error, UserError | JobFailed):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


class UnitFailed(Exception):
    """Carries a unit's failure through a runner, which keeps only the text of a traceback."""

    @classmethod
    def by(cls, error: Exception) -> "UnitFailed":
        return cls(f"crawlmill unit failed: {json.dumps(explain(error))}")

    @staticmethod
    def find(log: str) -> str | None:
        found = re.search(r'crawlmill unit failed: ("(?:[^"\\\n]|\\.)*")', log)
        return json.loads(found[1]) if found else None
