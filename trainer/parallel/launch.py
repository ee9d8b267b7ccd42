"""Starts the ranks of one machine, for `--nproc`, or processes that work each alone."""

import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.multiprocessing as mp

from crawlmill.errors import UserError
from trainer.errors import RunStopped

Result = TypeVar("Result")

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@contextmanager
def on_stop_signal(handle: Callable[[int], None]) -> Iterator[None]:
    previous = [signal.signal(number, lambda got, _: handle(got)) for number in STOP_SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(STOP_SIGNALS, previous, strict=True):
            signal.signal(number, handler)


@contextmanager
def stop_signals() -> Iterator[list[int]]:
    """A list that gains each signal to stop, which then ends nothing by itself."""
    received: list[int] = []
    with on_stop_signal(received.append):
        yield received


def launch(work: Callable[[str], Result], ranks: int) -> Result:
    """Calls `work(rendezvous)` as `ranks` ranks, and ends as rank 0 does."""
    with tempfile.TemporaryDirectory() as folder:
        return in_processes(partial(_as_rank, work, f"file://{folder}/rendezvous", ranks), ranks)[0]


def in_processes(work: Callable[[int], Result], count: int) -> list[Result]:
    """Calls `work(number)` in `count` new processes. Raises an error of any of them."""
    # They fork from a fresh server process, which imports torch once for all of them.
    context = mp.get_context("forkserver")
    context.set_forkserver_preload(["trainer.pretrain", "torch._dynamo"])
    threads = max(1, torch.get_num_threads() // count)
    with tempfile.TemporaryDirectory() as folder:
        processes = mp.start_processes(
            _process, (threads, work, Path(folder)), count, join=False, start_method="forkserver"
        )

        def forward(number: int) -> None:
            for process in processes.processes:
                with suppress(ProcessLookupError):
                    os.kill(process.pid, number)

        with on_stop_signal(forward):
            try:
                while not processes.join():
                    pass
            except mp.ProcessExitedException as error:
                raise RunStopped(f"{error}; run the same command to resume", 1) from error
        outcomes = [pickle.loads(path.read_bytes()) for path in sorted(Path(folder).iterdir())]
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    if len(outcomes) < count:
        raise RunStopped("interrupted; run the same command to resume", 128 + signal.SIGINT)
    return outcomes


def _as_rank(work: Callable[[str], Result], rendezvous: str, ranks: int, rank: int) -> Result:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(ranks))
    return work(rendezvous)


def _process(number: int, threads: int, work: Callable[[int], Any], outcomes: Path) -> None:
    torch.set_num_threads(threads)
    threading.Thread(target=_end_with_launcher, daemon=True).start()
    try:
        outcome = work(number)
    except (UserError, RunStopped) as error:  # ranks raise these together
        outcome = error
    (outcomes / f"{number:06d}").write_bytes(pickle.dumps(outcome))


def _end_with_launcher() -> None:
    """A killed launcher must not leave ranks behind that hold the run and the GPUs."""
    launcher = multiprocessing.parent_process()
    assert launcher is not None
    launcher.join()
    os._exit(1)
