"""Counts that each unit of work stores, and that add up to the job's."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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
        for key, value in counts.items():
            if isinstance(value, dict):
                self.merge(value, *prefix, key)
            else:
                self.add(*prefix, key, amount=value)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.thread_time()
        yield
        self.add("cpu_seconds", stage, amount=time.thread_time() - start)
