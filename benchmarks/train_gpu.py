"""Tokens/s of the 1B model at length 4,096 in bfloat16 on one GPU, beside transformers' Llama.

    python -m benchmarks.train_gpu [KEY=VALUE]...

On an H100 the targets are 55,000 tokens/s and 1.3 times transformers.
"""

import gc
import statistics
import sys
from collections.abc import Sequence

import torch

from benchmarks.train_speed import Step, our_step, timed, transformers_step, web_like_batches
from crawlmill.terminal import table
from trainer.config.loading import load_config
from trainer.config.schema import Config
from trainer.data.packing import Batch
from trainer.parallel.cluster import join

H100_TOKENS_PER_SECOND = 55_000
H100_RATIO = 1.3
WARM_UP_STEPS, TIMED_STEPS, MICRO_BATCHES = 2, 5, 4


def median_speed(step: Step, batches: Sequence[Batch], device: torch.device) -> float:
    starts = range(0, len(batches), MICRO_BATCHES)
    speeds = [timed(step, batches[start : start + MICRO_BATCHES], device) for start in starts]
    return statistics.median(speeds[WARM_UP_STEPS:])


def measure(config: Config) -> dict[str, float]:
    """One model at a time, since a GPU does not hold them all."""
    config = config.with_vocabulary(config.tokenizer.vocab_size)
    batches = web_like_batches(config, (WARM_UP_STEPS + TIMED_STEPS) * MICRO_BATCHES)
    with join(config.runtime) as cluster:
        speeds = {"ours": median_speed(our_step(config, cluster), batches, cluster.device)}
        for name, masked in (("transformers, masked", True), ("transformers, plain", False)):
            gc.collect()
            torch.cuda.empty_cache()
            step = transformers_step(config, cluster, masked, pass_tokens=2 * config.train.seq_len)
            speeds[name] = median_speed(step, batches, cluster.device)
            del step
    return speeds


def main() -> None:
    if not torch.cuda.is_available():
        print("skipped: torch sees no GPU")
        return
    speeds = measure(load_config("1b", sys.argv[1:]))
    ours, *peers = speeds.values()
    rows = [[name, f"{speed:,.0f}", f"{ours / speed:.2f}"] for name, speed in speeds.items()]
    print(table([torch.cuda.get_device_name(), "tokens/s", "ours / this"], rows))
    on_target = ours >= H100_TOKENS_PER_SECOND and ours >= H100_RATIO * max(peers)
    if "H100" in torch.cuda.get_device_name() and not sys.argv[1:] and not on_target:
        sys.exit(f"under {H100_TOKENS_PER_SECOND:,} tokens/s or {H100_RATIO} times transformers")


if __name__ == "__main__":
    main()
