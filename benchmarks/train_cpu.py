"""CPU tokens/s as `pretrain` gets them, beside transformers' Llama, with AdamW on both sides.

    python -m benchmarks.train_cpu [KEY=VALUE]...

transformers runs at its defaults, and with our precision and allocator settings. Each trainer has
a process of its own, since the allocator is one for a process. They take turns on each batch, so
that a change in the machine's load meets all of them.
"""

import multiprocessing
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any

from crawlmill.terminal import table
from trainer.command import let_idle_threads_sleep

TARGETS = {"defaults": 2.0, "our settings": 1.4}

# Name, steps to time, and changes to `tiny`.
CASES = [
    ("tiny", 50, []),
    (
        "vocabulary 32,768, length 2,048",
        5,
        [
            "model={dim: 256, ffn_dim: 768}",
            "tokenizer.vocab_size=32768",
            "train={seq_len: 2048, batch_tokens: 2048}",
        ],
    ),
]
TRAINERS = [("ours", True), *((name, masked) for name in TARGETS for masked in (True, False))]

_own: dict[str, Any] = {}


def start(trainer: str, masked: bool, steps: int, settings: list[str]) -> float:
    """Makes this process's trainer, and returns its first loss."""
    import torch

    from benchmarks.train_speed import our_step, transformers_step, web_like_batches
    from trainer.config.loading import load_config
    from trainer.parallel.cluster import Cluster, for_training, join

    config = load_config("tiny", ["runtime.device=cpu", "optimizer.name=adamw", *settings])
    config = config.with_vocabulary(config.tokenizer.vocab_size)
    cluster = Cluster(torch.device("cpu"), torch.float32)
    if trainer != "defaults":
        with join(for_training(config)) as cluster:
            pass
    step = (
        our_step(config, cluster)
        if trainer == "ours"
        else transformers_step(config, cluster, masked, config.train.batch_tokens)
    )
    warm_up, *batches = web_like_batches(config, 1 + steps)
    _own.update(step=step, batches=batches, device=cluster.device)
    return step([warm_up])


def speed(number: int) -> float:
    from benchmarks.train_speed import timed

    return timed(_own["step"], [_own["batches"][number]], _own["device"])


def measure(pools: list[ProcessPoolExecutor], steps: int, settings: list[str]) -> dict[str, float]:
    """Median tokens/s; of transformers, the faster of the runs with and without a document mask."""
    pairs = zip(pools, TRAINERS, strict=True)
    ours, theirs, *_ = [pool.submit(start, *kind, steps, settings).result() for pool, kind in pairs]
    if abs(ours - theirs) > 0.01:
        sys.exit(f"the two do not compute the same thing: losses {ours} and {theirs}")
    speeds = [[pool.submit(speed, number).result() for pool in pools] for number in range(steps)]
    best: dict[str, float] = {}
    for (name, _), own in zip(TRAINERS, zip(*speeds, strict=True), strict=True):
        best[name] = max(best.get(name, 0), statistics.median(own))
    return best


def main() -> None:
    let_idle_threads_sleep()  # as `pretrain` does
    rows, is_short, context = [], False, multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in TRAINERS]
        for case, steps, settings in CASES:
            found = measure(pools, steps, [*settings, *sys.argv[1:]])
            ratios = {name: found["ours"] / found[name] for name in TARGETS}
            is_short |= any(ratios[name] < target for name, target in TARGETS.items())
            figures = [f"{figure:,.0f}" for figure in found.values()]
            rows.append([case, *figures, *(f"{ratio:.2f}" for ratio in ratios.values())])
    print(table(["tokens/s", "ours", *TARGETS, *(f"x {name}" for name in TARGETS)], rows))
    if is_short:
        sys.exit(f"under a target, in times transformers: {TARGETS}")


if __name__ == "__main__":
    main()
