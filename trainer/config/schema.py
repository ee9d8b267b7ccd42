"""The whole config. docs/training-config.md describes every key."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, field_validator, model_validator

from trainer.config.data import DataConfig, Mix, TokenizerConfig
from trainer.config.fields import (
    AnyCase,
    Count,
    Natural,
    NonNegative,
    OneOrMany,
    Positive,
    Section,
    Share,
    suggestion,
)
from trainer.config.model import ModelConfig, RopeScaling
from trainer.config.post import PostConfig

FORMAT_VERSION = 1

Beta = Annotated[float, Field(ge=0, lt=1)]


class RampStep(Section):
    """A change part-way through the main phase. What it leaves out stays as it was."""

    from_tokens: Count
    batch_tokens: Count | None = None
    seq_len: Count | None = None
    mix: Mix | None = None


class TrainConfig(Section):
    steps: Natural
    seq_len: Count
    batch_tokens: Count
    seed: Annotated[Natural, Field(lt=2**63)] = 0
    ramp: tuple[RampStep, ...] = ()
    init_from: str | None = None
    init_optimizer: bool = False
    dropout: Beta = 0
    dropout_until: Annotated[float, Field(gt=0, le=1)] | None = None
    z_loss: NonNegative = 0

    @field_validator("ramp")
    @classmethod
    def _in_order(cls, ramp: tuple[RampStep, ...]) -> tuple[RampStep, ...]:
        if any(a.from_tokens >= b.from_tokens for a, b in pairwise(ramp)):
            raise ValueError("from_tokens must rise from one entry to the next")
        return ramp


class OptimizerConfig(Section):
    name: Annotated[Literal["adamw", "lion", "muon"], AnyCase] = "adamw"
    lr: Positive
    embedding_lr_share: Positive = 1
    warmup_steps: Natural = 0
    decay: Annotated[Literal["cosine", "linear", "wsd"], AnyCase] = "cosine"
    decay_share: Annotated[float, Field(gt=0, le=1)] = 0.2
    final_lr_share: Share = 0.1
    betas: Annotated[tuple[Beta, Beta], OneOrMany] = (0.9, 0.95)
    momentum: Beta = 0.95
    eps: Positive = 1e-8
    weight_decay: NonNegative = 0.1
    clip_norm: Positive = 1.0

    @model_validator(mode="before")
    @classmethod
    def _lions_own_betas(cls, values: Any) -> Any:
        is_lion = isinstance(values, dict) and str(values.get("name")).strip().lower() == "lion"
        return {"betas": (0.9, 0.99), **values} if is_lion else values


class Gate(Section):
    """What a long-context stage must show before the next one starts."""

    budget_tokens: Count
    min_tokens: Natural = 0
    every: Count = 100
    loss_tolerance: NonNegative = 0.01
    needle_accuracy: Share = 1.0
    on_budget: Annotated[Literal["stop", "advance"], AnyCase] = "stop"

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.min_tokens > self.budget_tokens:
            raise ValueError("min_tokens must not exceed budget_tokens")
        return self


class LongContextConfig(Section):
    lengths: Annotated[tuple[Count, ...], OneOrMany, Field(min_length=1)]
    gate: Gate
    rope_scaling: RopeScaling | None = RopeScaling()
    batch_tokens: Count | None = None
    mix: Mix | None = None
    lr: Positive | None = None

    @field_validator("lengths")
    @classmethod
    def _rising(cls, lengths: tuple[int, ...]) -> tuple[int, ...]:
        if any(a >= b for a, b in pairwise(lengths)):
            raise ValueError("each length must be greater than the one before")
        return lengths


class AnnealConfig(Section):
    tokens: Count
    batch_tokens: Count | None = None
    mix: Mix | None = None
    lr: Positive | None = None
    warmup_steps: Natural = 0
    checkpoints: Count = 5


class ParallelConfig(Section):
    """Ranks that these leave over shard the weights with FSDP."""

    replicas: Count = 1
    tensor: Count = 1
    context: Count = 1
    context_tokens: Count | None = None
    pipeline: Count = 1
    interleave: Count = 1
    planned_gpus: Count = 1


class RuntimeConfig(Section):
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    precision: Annotated[Literal["auto", "float32", "bfloat16"], AnyCase] = "auto"
    compile: bool | None = None
    activation_checkpointing: bool = False
    micro_batch_tokens: Count = 8192
    peak_tflops: Positive | None = None


class CheckpointConfig(Section):
    every: Count = 1000
    keep: Count = 2
    milestones: Natural = 10


class EvalConfig(Section):
    every: Count = 1000
    tokens: Count = 1_000_000
    needles: Count = 20
    choices: Annotated[tuple[str, ...], OneOrMany] = ()


class Config(Section):
    format_version: Count = FORMAT_VERSION
    model: ModelConfig
    tokenizer: TokenizerConfig = TokenizerConfig()
    data: DataConfig = DataConfig()
    train: TrainConfig
    optimizer: OptimizerConfig
    long_context: LongContextConfig | None = None
    anneal: AnnealConfig | None = None
    post: PostConfig | None = None
    parallel: ParallelConfig = ParallelConfig()
    runtime: RuntimeConfig = RuntimeConfig()
    checkpoint: CheckpointConfig = CheckpointConfig()
    eval: EvalConfig = EvalConfig()

    @model_validator(mode="after")
    def _mixes_name_sources(self) -> Self:
        known = list(self.data.known_sources)
        for section in (self.data, *self.train.ramp, self.long_context, self.anneal):
            for name in (section and section.mix) or ():
                if name not in known:
                    raise ValueError(
                        f"a mix names the unknown source {name!r}; {suggestion(name, known)}"
                    )
        for key, by_source in (("fim", self.data.fim), ("skip", self.data.skip)):
            if stray := min(by_source.keys() - known, default=None):
                hint = suggestion(stray, known)
                raise ValueError(f"data.{key} names the unknown source {stray!r}; {hint}")
        return self

    def as_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)

    def with_vocabulary(self, tokens: int, multiple: int = 64) -> Self:
        """Sizes the embedding for a tokenizer, unless the config sizes it."""
        size = self.model.vocab_size or -(-tokens // multiple) * multiple
        return self.model_copy(update={"model": self.model.model_copy(update={"vocab_size": size})})
