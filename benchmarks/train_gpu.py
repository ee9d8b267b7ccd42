"""Tokens/s of the 1B model at length 4,096 in bfloat16 on one GPU, beside transformers' Llama.

    python -m benchmarks.train_gpu [KEY=VALUE]...

On an H100 the targets are 60,000 tokens/s and 1.3 times transformers.
"""

import gc
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import torch

from benchmarks.train_speed import Step, our_step, timed, transformers_step, web_like_batches
from crawlmill.terminal import say
from trainer.config.loading import load_config
from trainer.config.schema import Config
from trainer.parallel.cluster import join

H100_TOKENS_PER_SECOND = 60_000
H100_RATIO = 1.3
WARM_UP_STEPS, TIMED_STEPS, STEP_TOKENS = 2, 5, 65_536


def median_speed(name: str, new_step: Callable[[], Step], config: Config) -> float:
    """Prints the figure at once: compiling takes longer than timing does."""
    say(f"{name}: warming up")
    started, count = time.perf_counter(), STEP_TOKENS // config.runtime.micro_batch_tokens
    batches = web_like_batches(config, (WARM_UP_STEPS + TIMED_STEPS) * count)
    gc.collect()  # a GPU does not hold two of the models
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    step, device = new_step(), torch.device("cuda")
    speeds = [timed(step, batches[at : at + count], device) for at in range(0, len(batches), count)]
    speed, peak = statistics.median(speeds[WARM_UP_STEPS:]), torch.cuda.max_memory_allocated()
    took = time.perf_counter() - started
    print(f"{name}: {speed:,.0f} tokens/s, {peak / 2**30:.1f} GiB, in {took:.0f} s", flush=True)
    return speed


def main() -> None:
    if not torch.cuda.is_available():
        print("skipped: torch sees no GPU")
        return
    print(card := torch.cuda.get_device_name(), flush=True)
    config = load_config("1b", sys.argv[1:])
    config = config.with_vocabulary(config.tokenizer.vocab_size)
    with join(config.runtime) as cluster:
        ours = median_speed("ours", partial(our_step, config, cluster), config)
        peer = partial(transformers_step, config, cluster, pass_tokens=2 * config.train.seq_len)
        theirs = max(
            median_speed(f"transformers, {name}", partial(peer, masked=masked), config)
            for name, masked in (("plain", False), ("masked", True))
        )
    print(f"{ours / theirs:.2f} times the faster of transformers")
    on_target = ours >= H100_TOKENS_PER_SECOND and ours >= H100_RATIO * theirs
    if "H100" in card and not sys.argv[1:] and not on_target:
        sys.exit(f"under {H100_TOKENS_PER_SECOND:,} tokens/s or {H100_RATIO} times transformers")


if __name__ == "__main__":
    main()
