"""Turns a config into segments, and gives each step its learning rate and dropout."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from crawlmill.errors import UserError
from trainer.config.model import RopeScaling
from trainer.config.schema import Config


@dataclass(frozen=True)
class Segment:
    """A stretch of steps with one sequence length, batch size and mix."""

    name: str
    phase: Literal["main", "long_context", "anneal"]
    steps: int  # at most, for a long-context segment
    seq_len: int
    batch_tokens: int
    mix: dict[str, float]
    rope_scaling: RopeScaling | None

    @property
    def is_gated(self) -> bool:
        return self.phase == "long_context"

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


def plan(config: Config) -> list[Segment]:
    segments = _main_segments(config)
    if long := config.long_context:
        if long.lengths[0] < segments[-1].seq_len:
            raise UserError(
                f"long_context.lengths starts at {long.lengths[0]}, "
                f"below the main phase's seq_len of {segments[-1].seq_len}"
            )
        batch = long.batch_tokens or segments[-1].batch_tokens
        steps = math.ceil(long.gate.budget_tokens / batch)
        mix = long.mix or segments[-1].mix
        scaling = long.rope_scaling if config.model.positions == "rope" else None
        segments += [
            Segment(f"context-{length}", "long_context", steps, length, batch, mix, scaling)
            for length in long.lengths
        ]
    if anneal := config.anneal:
        last = segments[-1]
        batch = anneal.batch_tokens or last.batch_tokens
        steps = math.ceil(anneal.tokens / batch)
        mix = anneal.mix or last.mix
        segments.append(
            Segment("anneal", "anneal", steps, last.seq_len, batch, mix, last.rope_scaling)
        )

    segments = [segment for segment in segments if segment.steps]
    if not segments:
        raise UserError("train.steps is 0 and no other phase follows, so there is nothing to do")
    later = [segment for segment in segments if segment.phase != "main"]
    if later and later[0].steps > 1 and not learning_rate(config, later[0], config.train.steps, 1):
        raise UserError(f"the main phase ends at a learning rate of 0, so set {later[0].phase}.lr")
    for segment in segments:
        if segment.batch_tokens % segment.seq_len and not config.post:
            raise UserError(
                f"stage {segment.name}: batch_tokens ({segment.batch_tokens}) "
                f"must be a multiple of seq_len ({segment.seq_len})"
            )
    return segments


def _main_segments(config: Config) -> list[Segment]:
    """Splits `train.steps` at the ramp's thresholds. The last segment holds the steps left."""
    train = config.train
    segment = Segment(
        "main",
        "main",
        train.steps,
        train.seq_len,
        train.batch_tokens,
        config.data.mix,
        config.model.rope_scaling,
    )
    done: list[Segment] = []
    for number, change in enumerate(train.ramp, start=2):
        tokens_to_go = change.from_tokens - sum(earlier.tokens for earlier in done)
        steps = max(0, math.ceil(tokens_to_go / segment.batch_tokens))
        if steps >= segment.steps:
            break
        done.append(replace(segment, steps=steps))
        segment = replace(
            segment,
            name=f"main-{number}",
            steps=segment.steps - steps,
            seq_len=change.seq_len or segment.seq_len,
            batch_tokens=change.batch_tokens or segment.batch_tokens,
            mix=change.mix or segment.mix,
        )
    return [*done, segment]


def planned_tokens(segments: Iterable[Segment]) -> dict[str, float]:
    """Tokens by source, with long-context segments at their full budget."""
    tokens: Counter[str] = Counter()
    for segment in segments:
        tokens.update({source: share * segment.tokens for source, share in segment.shares.items()})
    return dict(sorted(tokens.items()))


def learning_rate(config: Config, segment: Segment, step: int, segment_step: int) -> float:
    """The rate of a step. Both counts start at 1: one for the run, one for the segment."""
    main = main_rate(config, step)
    if segment.phase == "main":
        return main
    held = (config.long_context and config.long_context.lr) or main
    if segment.phase == "long_context":
        return held
    assert config.anneal
    warm = min(1, segment_step / (config.anneal.warmup_steps or 1))
    return (config.anneal.lr or held) * warm * (1 - segment_step / segment.steps)


def main_rate(config: Config, step: int) -> float:
    """Warm-up and decay. After the main phase it stays where that ended."""
    optimizer, steps = config.optimizer, config.train.steps
    step = min(step, steps)
    if step == 0:  # no main phase: later phases start from the peak
        return optimizer.lr
    if step <= optimizer.warmup_steps:
        return optimizer.lr * step / optimizer.warmup_steps
    done = (step - optimizer.warmup_steps) / (steps - optimizer.warmup_steps)
    left = {
        "linear": 1 - done,
        "cosine": (1 + math.cos(math.pi * done)) / 2,
        "wsd": min(1, (1 - done) / optimizer.decay_share),
    }[optimizer.decay]
    return optimizer.lr * (optimizer.final_lr_share + (1 - optimizer.final_lr_share) * left)


def dropout_rate(config: Config, step: int) -> float:
    train = config.train
    if train.dropout_until is None:
        return train.dropout
    return train.dropout * max(0, 1 - (step - 1) / max(train.dropout_until * train.steps, 1))


def averaged_steps(config: Config, segment: Segment) -> set[int]:
    """The evenly spaced steps of a segment whose weights go into the final average."""
    if segment.phase != "anneal" or not config.anneal:
        return set()
    count = config.anneal.checkpoints
    return {math.ceil(segment.steps * number / count) for number in range(1, count + 1)}


def is_milestone(config: Config, step: int) -> bool:
    """Whether a step's checkpoint is one of those, evenly spaced, that are kept for good."""
    every, count = config.checkpoint.every, config.checkpoint.milestones
    steps = sum(segment.steps for segment in plan(config))
    return count > 0 and step % (every * math.ceil(steps / every / count)) == 0
