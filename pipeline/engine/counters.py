"""Counts that each unit of work stores, and that add up to the job's."""

import time
from collections.abc import Iterable
from typing import Any


class Counters:
    """Numbers in nested mappings, which is also their form in JSON."""

    def __init__(self, parts: Iterable[dict[str, Any]] = ()) -> None:
        self.counts: dict[str, Any] = {}
        for part in parts:
            self.merge(part)

    def add(self, *path: str, amount: float = 1) -> None:
        level = self.counts
        for key in path[:-1]:
            level = level.setdefault(key, {})
        level[path[-1]] = level.get(path[-1], 0) + amount

    def merge(self, counts: dict[str, Any], *prefix: str) -> None:
        for key in reversed(prefix):
            counts = {key: counts}
        _add_to(self.counts, counts)

    def timing(self, stage: str) -> "_Timing":
        return _Timing(self.counts.setdefault("cpu_seconds", {}), stage)


def _add_to(totals: dict[str, Any], counts: dict[str, Any]) -> None:
    for key, value in counts.items():
        if not isinstance(value, dict):
            totals[key] = totals.get(key, 0) + value
        elif value:
            _add_to(totals.setdefault(key, {}), value)


class _Timing:
    """A class, since it is entered several times for each record."""

    def __init__(self, seconds: dict[str, float], stage: str) -> None:
        self._seconds, self._stage = seconds, stage

    def __enter__(self) -> None:
        self._start = time.thread_time()

    def __exit__(self, *_: object) -> None:
        spent = time.thread_time() - self._start
        self._seconds[self._stage] = self._seconds.get(self._stage, 0) + spent
