"""The architecture, and the counts that follow from it."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from trainer.config.fields import AnyCase, Count, Positive, Section


class RopeScaling(Section):
    """Llama 3's long-context scaling: slows the rotations whose wavelength is long."""

    factor: Positive = 8
    low_freq_factor: Positive = 1
    high_freq_factor: Positive = 4
    original_length: Count = 8192

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.high_freq_factor <= self.low_freq_factor:
            raise ValueError("high_freq_factor must be greater than low_freq_factor")
        return self


class ModelConfig(Section):
    layers: Count
    dim: Count
    ffn_dim: Count
    heads: Count
    kv_heads: Count
    head_dim: Count | None = None
    vocab_size: Count | None = None
    tie_embeddings: bool = False
    head: Annotated[Literal["tokens", "score"], AnyCase] = "tokens"
    parallel_block: bool = False
    qk_norm: bool = False
    norm: Annotated[Literal["rms", "layer"], AnyCase] = "rms"
    norm_eps: Positive = 1e-5
    positions: Annotated[Literal["rope", "alibi"], AnyCase] = "rope"
    rope_base: Positive = 500_000
    rope_scaling: RopeScaling | None = None
    init_std: Positive = 0.02

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.heads % self.kv_heads:
            raise ValueError(f"kv_heads ({self.kv_heads}) must divide heads ({self.heads})")
        if self.head_dim is None and self.dim % self.heads:
            raise ValueError(f"heads ({self.heads}) must divide dim ({self.dim})")
        if self.positions == "alibi" and self.rope_scaling:
            raise ValueError("rope_scaling has no meaning with ALiBi")
        if self.positions == "rope" and self.head_size % 2:
            raise ValueError(f"RoPE needs an even head size, not {self.head_size}")
        return self

    @property
    def head_size(self) -> int:
        return self.head_dim or self.dim // self.heads

    @property
    def vocabulary(self) -> int:
        assert self.vocab_size, "the vocabulary is known once the tokenizer is"
        return self.vocab_size

    @property
    def layer_parameters(self) -> int:
        attention = 2 * (self.heads + self.kv_heads) * self.head_size
        gains = self.dim * (1 if self.parallel_block else 2) + 2 * self.head_size * self.qk_norm
        return self.dim * (attention + 3 * self.ffn_dim) + gains

    @property
    def parameters(self) -> int:
        untied = 0 if self.tie_embeddings else self.vocabulary
        rows = self.vocabulary + (1 if self.head == "score" else untied)
        return self.layers * self.layer_parameters + (rows + 1) * self.dim

    def flops(self, tokens: float, attended_pairs: float) -> float:
        """Forward and backward FLOPs. Pairs that the mask hides and recomputation do not count."""
        weights = self.layers * self.layer_parameters + self.vocabulary * self.dim
        return (
            6 * weights * tokens + 12 * self.layers * self.heads * self.head_size * attended_pairs
        )
