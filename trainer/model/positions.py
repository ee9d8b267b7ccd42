"""How attention learns where tokens are: RoPE or ALiBi. Both act on queries and keys alone."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from trainer.config.model import ModelConfig
from trainer.model.attention import Attend

ALIBI_CHANNELS = 8  # fused kernels want a head size that 8 divides


class Rotation(NamedTuple):
    """RoPE, in the half-split layout that Hugging Face checkpoints use."""

    cos_T1K: Tensor
    sin_T1K: Tensor  # negated in its first half

    @classmethod
    def at(cls, positions_T: Tensor, config: ModelConfig) -> "Rotation":
        angles = positions_T[:, None, None].float() * frequencies(config).to(positions_T.device)
        cos, sin = angles.cos(), angles.sin()
        return cls(torch.cat([cos, cos], dim=-1), torch.cat([-sin, sin], dim=-1))

    def attend(self, attend: Attend, q: Tensor, k: Tensor, v: Tensor, first_head: int) -> Tensor:
        return attend(self._rotate(q), self._rotate(k), v)

    def _rotate(self, x_THK: Tensor) -> Tensor:
        x = x_THK.float()
        swapped = x.roll(x.shape[-1] // 2, dims=-1)
        return torch.addcmul(x * self.cos_T1K, swapped, self.sin_T1K).type_as(x_THK)


class Alibi(NamedTuple):
    """ALiBi as extra channels, so that every kernel serves and no matrix of biases exists.

    Softmax ignores the query's part of `slope * (key - query)`. What is left is the product of a
    head's slope and a key's position, which goes in as base-256 digits that bfloat16 holds exactly.
    """

    weights_HC: Tensor
    digits_T1C: Tensor

    @classmethod
    def at(cls, positions_T: Tensor, config: ModelConfig) -> "Alibi":
        places = torch.tensor([1, 2**8, 2**16], device=positions_T.device)
        weights = torch.tensor(slopes(config.heads), device=places.device)[:, None] * places
        digits = positions_T[:, None, None] // places % 256
        padding = (0, ALIBI_CHANNELS - len(places))
        return cls(F.pad(weights, padding), F.pad(digits, padding))

    def attend(self, attend: Attend, q: Tensor, k: Tensor, v: Tensor, first_head: int) -> Tensor:
        tokens, heads, size = q.shape
        root = math.sqrt(size + ALIBI_CHANNELS)  # the kernels divide scores by it
        weights = (root * self.weights_HC[first_head : first_head + heads]).type_as(q)
        q = torch.cat([q * (root / math.sqrt(size)), weights.expand(tokens, -1, -1)], dim=-1)
        k = torch.cat([k, self.digits_T1C.type_as(k).expand(-1, k.shape[1], -1)], dim=-1)
        return attend(q, k, F.pad(v, (0, ALIBI_CHANNELS)))[..., :size]


Positions = Rotation | Alibi


def positions_at(positions_T: Tensor, config: ModelConfig) -> Positions:
    return (Alibi if config.positions == "alibi" else Rotation).at(positions_T, config)


def frequencies(config: ModelConfig) -> Tensor:
    plain = 1 / config.rope_base ** (
        torch.arange(0, config.head_size, 2).float() / config.head_size
    )
    if (scaling := config.rope_scaling) is None:
        return plain
    turns = scaling.original_length * plain / (2 * math.pi)
    span = scaling.high_freq_factor - scaling.low_freq_factor
    kept = ((turns - scaling.low_freq_factor) / span).clamp(0, 1)
    return kept * plain + (1 - kept) * plain / scaling.factor


def slopes(heads: int) -> list[float]:
    """Heads beyond a power of two take every other slope of the next power."""
    n = 2 ** (heads.bit_length() - 1)
    extra = [2 ** (-4 * j / n) for j in range(1, 2 * (heads - n), 2)]
    return [2 ** (-8 * i / n) for i in range(1, n + 1)] + extra
