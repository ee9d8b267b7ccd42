"""Starts or resumes `sft`, `reward` or `dpo`, with defaults that follow the model and the data."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crawlmill.atomic import write_json
from crawlmill.errors import UserError
from crawlmill.terminal import say
from trainer.chat.model import ChatModel
from trainer.config.loading import load_config
from trainer.config.post import Stage
from trainer.config.schema import Config, RuntimeConfig
from trainer.objectives.dpo import Dpo
from trainer.objectives.examples import OnExamples
from trainer.objectives.reward import Reward
from trainer.objectives.sft import Sft
from trainer.parallel.cluster import pick_device
from trainer.post.batches import deal
from trainer.post.examples import describe, read_examples
from trainer.pretrained.origin import OwnModel
from trainer.run import Run
from trainer.train import train

OBJECTIVES: dict[Stage, type[OnExamples]] = {"sft": Sft, "reward": Reward, "dpo": Dpo}
LR, LR_WIDTH = 1e-5, 4096  # the paper's rate, and the width of its smallest model
MIN_LENGTH, MAX_LENGTH = 1024, 4096
MAX_BATCH_TOKENS, MIN_STEPS_AN_EPOCH = 32_768, 64


def post_train(
    stage: Stage,
    location: str,
    files: Sequence[Path],
    run: Run,
    name: str | None = None,
    settings: Sequence[str] = (),
    nproc: int = 1,
) -> dict[str, Any]:
    """`name` is a config's, and `settings` are `KEY=VALUE`. Returns the run's summary."""
    objective, counts = new_objective(stage, location, files, run, name, settings)
    summary = train(objective, nproc)
    write_json(run.path / "data.json", counts)
    return summary | {"data": counts}


def new_objective(
    stage: Stage,
    location: str,
    files: Sequence[Path],
    run: Run,
    name: str | None,
    settings: Sequence[str],
) -> tuple[OnExamples, dict[str, int]]:
    """And the number of rows of each outcome."""
    model = ChatModel(location) if stage == "reward" else ChatModel.that_writes(location)
    config = configure(stage, model, files, name, settings)
    assert config.post
    length, share = config.train.seq_len, config.post.held_out
    examples, counts = read_examples(files, model.format, length, in_pairs=stage != "sft")
    training = [example for example in examples if example.share >= share]
    held_out = [example for example in examples if example.share < share]
    found = f"{describe(counts)}, at train.seq_len {length:,}; {len(held_out):,} held out"
    if not training:
        raise UserError(f"no row is left to train on: {found}")
    if os.environ.get("RANK", "0") == "0":
        say(f"rows: {found}")

    even = math.ceil(sum(example.tokens for example in training) / MIN_STEPS_AN_EPOCH)
    longest = max(example.tokens for example in training)
    sizes = {"batch_tokens": min(MAX_BATCH_TOKENS, max(even, longest))}
    config = configure(stage, model, files, name, settings, **sizes)
    assert config.post
    dealt = enumerate(deal(training, config.train.batch_tokens, config.train.seed), start=1)
    steps = config.train.steps or next(n for n, (done, _) in dealt if done >= config.post.epochs)
    config = configure(
        stage, model, files, name, [*settings, f"train.steps={steps}"], steps, **sizes
    )
    return OBJECTIVES[stage](config, run, training, held_out), counts | {"held_out": len(held_out)}


def configure(
    stage: Stage,
    model: ChatModel,
    files: Sequence[Path],
    name: str | None,
    settings: Sequence[str],
    steps: int = 0,
    batch_tokens: int = MAX_BATCH_TOKENS,
) -> Config:
    """`steps` and `batch_tokens` are the defaults that the data gives, once it has been read."""
    origin = model.origin
    # One of our runs may have had short rows for speed alone, and conversations are longer.
    context = max(model.context_length, MIN_LENGTH if isinstance(origin, OwnModel) else 1)
    defaults: dict[str, Any] = {
        "post": {"epochs": 2 if stage == "sft" else 1},
        "data": {"held_out": min(origin.held_out, 0.05)},  # of a corpus, for `evaluate`
        "train": {"steps": 0, "seq_len": min(context, MAX_LENGTH), "batch_tokens": batch_tokens},
        "optimizer": {
            "lr": LR
            if stage == "dpo"
            else float(f"{LR * max(1, LR_WIDTH / origin.model.dim):.2g}"),
            "warmup_steps": steps // 20,
            "weight_decay": 0,
        },
        "eval": {"every": 200},
        "checkpoint": {"every": 200, "milestones": 0},
    }
    fixed = {
        "train.init_from": str(origin.folder),
        "model.head": "score" if stage == "reward" else "tokens",
        "model.vocab_size": model.config.vocabulary,
        "post.objective": stage,
        "post.files": [str(file.absolute()) for file in files],
    }
    settings = [*settings, *as_settings(fixed)]
    config = load_config(name, settings, defaults=defaults)
    if config.train.ramp or config.long_context or config.anneal:
        raise UserError(f"{stage} has one phase; leave out train.ramp, long_context and anneal")
    if pick_device(RuntimeConfig(device=config.runtime.device)).type == "cpu":
        small = {"runtime": {"micro_batch_tokens": 2048}}
        return load_config(name, settings, defaults=defaults | small)
    return config


def as_settings(values: dict[str, Any]) -> list[str]:
    return [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in values.items()]
