"""What a command costs, with all its child processes."""

import os
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float
    """The resident memory of all processes together, sampled five times a second."""
    largest_mb: float
    """The peak of the largest one."""

    def __str__(self) -> str:
        return f"{self.cpu_s:.1f} CPU s, {self.wall_s:.1f} s, {self.peak_mb:,.0f} MB"


def measure(command: Sequence[object], log: Path) -> Cost:
    peak, ended = 0, threading.Event()

    def watch(root: psutil.Process) -> None:
        nonlocal peak
        while not ended.wait(0.2):
            with suppress(psutil.NoSuchProcess):
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))

    start = time.perf_counter()
    with log.open("wb") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
    threading.Thread(target=watch, args=[psutil.Process(process.pid)], daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    ended.set()
    if process.returncode:
        raise SystemExit(f"{command[0]} failed; see {log}")
    wall_s = time.perf_counter() - start
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, peak / 1e6, usage.ru_maxrss * 1024 / 1e6)
