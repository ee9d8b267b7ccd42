"""Held-out loss of `tiny` beside AdamW, over three seeds.

python -m benchmarks.train_tuning CORPUS OUT [JOBS]
"""

import statistics
import sys
from pathlib import Path

from crawlmill.terminal import table
from trainer.command import let_idle_threads_sleep

SEEDS = 3
SHORT = "train.steps=315"
TUNED_ADAMW = (
    "optimizer={name: adamw, lr: 1.7e-3, embedding_lr_share: 9, betas: [0.8, 0.97], "
    "warmup_steps: 21, decay_share: 0.65, weight_decay: 0.05}"
)


def main(corpus: str, out: str, jobs: str = "") -> None:
    let_idle_threads_sleep()
    from trainer.config.loading import OLD_PRESETS, load_config
    from trainer.experiments.folder import ExperimentFolder, Launcher, changed

    old = str(OLD_PRESETS / "tiny.yaml")
    rates = ("1.5e-3", "2.2e-3", "3.3e-3", "5e-3", "7.5e-3")
    arms = {
        **{f"cosine-{rate}": [old, f"optimizer.lr={rate}"] for rate in rates},
        "adamw": ["tiny", TUNED_ADAMW],
        "adamw-short": ["tiny", TUNED_ADAMW, SHORT],
        "tiny": ["tiny"],
        "tiny-short": ["tiny", SHORT],
    }
    folder = ExperimentFolder(Path(out), "tuning")
    configs = {
        arm: folder.placed(load_config(name, [*settings, "runtime.compile=false"], [corpus]))
        for arm, (name, *settings) in arms.items()
    }
    folder.dataset(configs["tiny"], folder.tokenizer([load_config("tiny", [], [corpus])]))
    plans = {
        f"{arm}-seed{seed}": changed(config, train={"seed": seed})
        for arm, config in configs.items()
        for seed in range(SEEDS)
    }
    folder.train(plans, Launcher(jobs=int(jobs) if jobs else None), score=bool)
    rows = []
    for arm in arms:
        summaries = (folder.run(f"{arm}-seed{seed}").summary() or {} for seed in range(SEEDS))
        losses = [summary["held_out_loss"] for summary in summaries]
        rows.append([arm, *(f"{loss:.3f}" for loss in (statistics.mean(losses), *losses))])
    print(table(["held-out loss", "mean", *(f"seed {seed}" for seed in range(SEEDS))], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
