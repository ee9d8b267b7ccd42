"""Trains an experiment's runs on this machine. Small runs go fastest with one core each."""

import os
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from functools import partial

import torch

from crawlmill.terminal import say
from trainer.config.schema import Config
from trainer.parallel.cluster import pick_device
from trainer.parallel.launch import in_processes
from trainer.pretrain import pretrain
from trainer.run import Run

BYTES_A_PARAMETER, BYTES_A_PROCESS = 40, 10**9

Runs = Sequence[tuple[Config, Run]]


def train_here(runs: Runs, nproc: int, jobs: int | None, score: Callable[[Run], object]) -> None:
    jobs = 1 if nproc > 1 else min(len(runs), jobs or _fitting([config for config, _ in runs]))
    if jobs > 1:
        say(f"training {jobs} runs at a time; each writes to plans/NAME.log")
        in_processes(partial(_train_share, runs, jobs, score), jobs)
        return
    for number, (config, run) in enumerate(runs, start=1):
        say(f"run {number} of {len(runs)}: {run.path.name}")
        pretrain(config, run, nproc)


def _fitting(configs: Sequence[Config]) -> int:
    if pick_device(configs[0].runtime).type != "cpu":
        return 1
    largest = max(c.with_vocabulary(c.tokenizer.vocab_size).model.parameters for c in configs)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
    return min(torch.get_num_threads(), memory // (largest * BYTES_A_PARAMETER + BYTES_A_PROCESS))


def _train_share(runs: Runs, jobs: int, score: Callable[[Run], object], job: int) -> None:
    os.environ["LOCAL_RANK"] = str(job % max(1, torch.cuda.device_count()))
    for config, run in runs[job::jobs]:
        log = run.path.parents[1] / "plans" / f"{run.path.name}.log"
        with log.open("a") as file, redirect_stderr(file):
            pretrain(config, run)
            score(run)
        say(f"{run.path.name} is done")
