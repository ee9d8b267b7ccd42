"""Starts the ranks of one machine, for `--nproc`."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.queues import SimpleQueue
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
    """Calls `work(rendezvous)` in `ranks` new processes, and ends as rank 0 does."""
    # The ranks fork from a fresh server process, which imports torch once for all of them.
    context = mp.get_context("forkserver")
    context.set_forkserver_preload(["trainer.pretrain", "torch._dynamo"])
    outcomes = context.SimpleQueue()
    threads = max(1, torch.get_num_threads() // ranks)
    with tempfile.TemporaryDirectory() as folder:
        arguments = (ranks, threads, work, f"file://{folder}/rendezvous", outcomes)
        processes = mp.start_processes(
            _rank, arguments, ranks, join=False, start_method="forkserver"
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
    if outcomes.empty():
        raise RunStopped("interrupted before training began", 128 + signal.SIGINT)
    outcome = outcomes.get()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _rank(
    rank: int,
    ranks: int,
    threads: int,
    work: Callable[[str], Any],
    rendezvous: str,
    outcomes: SimpleQueue,
) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(ranks))
    torch.set_num_threads(threads)
    threading.Thread(target=_end_with_launcher, daemon=True).start()
    try:
        outcome = work(rendezvous)
    except (UserError, RunStopped) as error:  # every rank raises these together
        outcome = error
    if rank == 0:
        outcomes.put(outcome)


def _end_with_launcher() -> None:
    """A killed launcher must not leave ranks behind that hold the run and the GPUs."""
    launcher = multiprocessing.parent_process()
    assert launcher is not None
    launcher.join()
    os._exit(1)
