"""The settings of post-training: of a run, and of rejection sampling."""

from typing import Annotated, Literal

from pydantic import Field

from trainer.config.fields import AnyCase, Count, Natural, NonNegative, Positive, Section, Share

Stage = Literal["sft", "reward", "dpo"]


class PostConfig(Section):
    objective: Stage
    files: tuple[str, ...]
    epochs: Positive = 1
    held_out: Annotated[float, Field(ge=0, lt=1)] = 0.05
    beta: Positive = 0.1
    nll: NonNegative = 0.2
    mask_formatting: bool = True


class SampleConfig(Section):
    replies: Count = 10
    max_tokens: Count = 1024
    temperature: NonNegative = 0.8
    top_p: Share = 0.95
    seed: Annotated[Natural, Field(lt=2**63)] = 0
    min_score: float | None = None
    batch_replies: Count = 64
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    precision: Annotated[Literal["auto", "float32", "bfloat16"], AnyCase] = "auto"
