"""CPU tokens/s in float32, as a ratio to transformers' Llama in the same run.

    python -m benchmarks.train_cpu

The three take turns on each batch, so that a change in the machine's load meets all of them.
"""

import statistics
import sys

from crawlmill.terminal import table
from trainer.command import let_idle_threads_sleep

TARGET = 1.2

# Name, steps to time, and changes to `tiny`.
CASES = [
    ("tiny", 50, []),
    (
        "vocabulary 32,768, length 2,048",
        4,
        [
            "model={dim: 256, ffn_dim: 768}",
            "tokenizer.vocab_size=32768",
            "train={seq_len: 2048, batch_tokens: 2048}",
        ],
    ),
]


def measure(steps: int, settings: list[str]) -> tuple[int, list[float]]:
    """Parameters, and median tokens/s of ours, transformers masked and transformers plain."""
    import torch

    from benchmarks.train_speed import our_step, timed, transformers_step, web_like_batches
    from trainer.config.loading import load_config
    from trainer.parallel.cluster import Cluster

    config = load_config("tiny", settings)
    config = config.with_vocabulary(config.tokenizer.vocab_size)
    cluster = Cluster(torch.device("cpu"), torch.float32)
    tokens = config.train.batch_tokens
    trainers = [
        our_step(config, cluster),
        transformers_step(config, cluster, masked=True, pass_tokens=tokens),
        transformers_step(config, cluster, masked=False, pass_tokens=tokens),
    ]
    warm_up, *batches = web_like_batches(config, 1 + steps)
    ours, theirs, _ = (step([warm_up]) for step in trainers)
    if abs(ours - theirs) > 1e-4:
        sys.exit(f"the two do not compute the same thing: losses {ours} and {theirs}")
    speeds = [[timed(step, [batch], cluster.device) for step in trainers] for batch in batches]
    return config.model.parameters, [statistics.median(row) for row in zip(*speeds, strict=True)]


def main() -> None:
    let_idle_threads_sleep()  # as `pretrain` does
    rows, ratios = [], []
    for name, steps, settings in CASES:
        parameters, (ours, masked, plain) = measure(steps, settings)
        ratios.append(ours / max(masked, plain))
        figures = (f"{figure:,.0f}" for figure in (parameters, ours, masked, plain))
        rows.append([name, *figures, f"{ours / masked:.2f}", f"{ours / plain:.2f}"])
    header = ["tokens/s", "parameters", "ours", "masked", "plain", "x masked", "x plain"]
    print(table(header, rows))
    if min(ratios) < TARGET:
        sys.exit(f"under the target of {TARGET} times transformers")


if __name__ == "__main__":
    main()
