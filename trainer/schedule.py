"""Turns a config into stages, each with one sequence length, batch size and mix."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from crawlmill.errors import UserError
from trainer.config.model import RopeScaling
from trainer.config.schema import Config


@dataclass(frozen=True)
class Stage:
    name: str
    phase: Literal["main", "long_context", "anneal"]
    steps: int  # at most, for a long-context stage
    seq_len: int
    batch_tokens: int
    mix: dict[str, float]
    rope_scaling: RopeScaling | None

    @property
    def rows(self) -> int:
        return self.batch_tokens // self.seq_len

    @property
    def tokens(self) -> int:
        return self.steps * self.batch_tokens

    @property
    def shares(self) -> dict[str, float]:
        total = sum(self.mix.values())
        return {source: weight / total for source, weight in self.mix.items()}


def plan(config: Config) -> list[Stage]:
    stages = _main_stages(config)
    if long := config.long_context:
        if long.lengths[0] < stages[-1].seq_len:
            raise UserError(
                f"long_context.lengths starts at {long.lengths[0]}, "
                f"below the main phase's seq_len of {stages[-1].seq_len}"
            )
        batch = long.batch_tokens or stages[-1].batch_tokens
        steps = math.ceil(long.gate.budget_tokens / batch)
        mix = long.mix or stages[-1].mix
        scaling = long.rope_scaling if config.model.positions == "rope" else None
        stages += [
            Stage(f"context-{length}", "long_context", steps, length, batch, mix, scaling)
            for length in long.lengths
        ]
    if anneal := config.anneal:
        last = stages[-1]
        batch = anneal.batch_tokens or last.batch_tokens
        steps = math.ceil(anneal.tokens / batch)
        mix = anneal.mix or last.mix
        stages.append(Stage("anneal", "anneal", steps, last.seq_len, batch, mix, last.rope_scaling))

    stages = [stage for stage in stages if stage.steps]
    if not stages:
        raise UserError("train.steps is 0 and no other phase follows, so there is nothing to do")
    later = [stage for stage in stages if stage.phase != "main"]
    if later and later[0].steps > 1 and not learning_rate(config, later[0], config.train.steps, 1):
        raise UserError(f"the main phase ends at a learning rate of 0, so set {later[0].phase}.lr")
    for stage in stages:
        if stage.batch_tokens % stage.seq_len:
            raise UserError(
                f"stage {stage.name}: batch_tokens ({stage.batch_tokens}) "
                f"must be a multiple of seq_len ({stage.seq_len})"
            )
    return stages


def _main_stages(config: Config) -> list[Stage]:
    """Splits `train.steps` at the ramp's thresholds. The last stage holds the steps left."""
    train = config.train
    stage = Stage(
        "main",
        "main",
        train.steps,
        train.seq_len,
        train.batch_tokens,
        config.data.mix,
        config.model.rope_scaling,
    )
    done: list[Stage] = []
    for number, change in enumerate(train.ramp, start=2):
        tokens_to_go = change.from_tokens - sum(earlier.tokens for earlier in done)
        steps = max(0, math.ceil(tokens_to_go / stage.batch_tokens))
        if steps >= stage.steps:
            break
        done.append(replace(stage, steps=steps))
        stage = replace(
            stage,
            name=f"main-{number}",
            steps=stage.steps - steps,
            seq_len=change.seq_len or stage.seq_len,
            batch_tokens=change.batch_tokens or stage.batch_tokens,
            mix=change.mix or stage.mix,
        )
    return [*done, stage]


def planned_tokens(stages: Iterable[Stage]) -> dict[str, float]:
    """Tokens by source, with long-context stages at their full budget."""
    tokens: Counter[str] = Counter()
    for stage in stages:
        tokens.update({source: share * stage.tokens for source, share in stage.shares.items()})
    return dict(sorted(tokens.items()))


def learning_rate(config: Config, stage: Stage, step: int, stage_step: int) -> float:
    """The rate of a step. Both counts start at 1: one for the run, one for the stage."""
    main = main_rate(config, step)
    if stage.phase == "main":
        return main
    held = (config.long_context and config.long_context.lr) or main
    if stage.phase == "long_context":
        return held
    start = (config.anneal and config.anneal.lr) or held
    return start * (1 - stage_step / stage.steps)


def main_rate(config: Config, step: int) -> float:
    """Warm-up and decay. After the main phase it stays where that ended."""
    optimizer, steps = config.optimizer, config.train.steps
    step = min(step, steps)
    if step == 0:  # no main phase: later phases start from the peak
        return optimizer.lr
    if step <= optimizer.warmup_steps:
        return optimizer.lr * step / optimizer.warmup_steps
    done = (step - optimizer.warmup_steps) / (steps - optimizer.warmup_steps)
    left = 1 - done if optimizer.decay == "linear" else (1 + math.cos(math.pi * done)) / 2
    return optimizer.lr * (optimizer.final_lr_share + (1 - optimizer.final_lr_share) * left)


def dropout_rate(config: Config, step: int) -> float:
    train = config.train
    if train.dropout_until is None:
        return train.dropout
    return train.dropout * max(0, 1 - (step - 1) / max(train.dropout_until * train.steps, 1))


def averaged_steps(config: Config, stage: Stage) -> set[int]:
    """The evenly spaced steps of a stage whose weights go into the final average."""
    if stage.phase != "anneal" or not config.anneal:
        return set()
    count = config.anneal.checkpoints
    return {math.ceil(stage.steps * number / count) for number in range(1, count + 1)}
