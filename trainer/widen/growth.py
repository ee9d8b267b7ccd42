"""What each weight of the wider model is.

To keep the function, whatever writes to the residual stream writes nothing new, and whatever reads
gets random new weights, through which gradients reach the new channels. A norm's mean square then
shrinks by old / new width, which its gain and epsilon make up for.
"""

import math
from dataclasses import dataclass, replace

import torch
import xxhash
from torch import Tensor

from trainer.config.model import ModelConfig
from trainer.pretrained.four_bit import FourBit
from trainer.pretrained.weights import Weight

# By module: what its rows and its columns stand for.
_AXES = {
    "embed_tokens": ("vocabulary", "stream"),
    "lm_head": ("vocabulary", "stream"),
    "q_proj": ("queries", "stream"),
    "k_proj": ("keys", "stream"),
    "v_proj": ("keys", "stream"),
    "o_proj": ("stream", "queries"),
    "gate_proj": ("ffn", "stream"),
    "up_proj": ("ffn", "stream"),
    "down_proj": ("stream", "ffn"),
}
_WRITERS = ("embed_tokens", "o_proj", "down_proj")

Axis = tuple[Tensor, int]
"""Where the old entries go, and the new size."""


@dataclass(frozen=True)
class Growth:
    old: ModelConfig
    new: ModelConfig
    keeps_function: bool
    seed: int
    is_four_bit: bool

    @property
    def model(self) -> ModelConfig:
        share = self.old.dim / self.new.dim if self.keeps_function else 1
        return self.new.model_copy(update={"norm_eps": self.old.norm_eps * share})

    def widened(self, name: str, weight: Weight) -> Weight:
        module = name.split(".")[-2]
        if module in ("q_norm", "k_norm"):  # the head size stays
            return weight
        if module == "score":
            return torch.cat([weight.float(), torch.zeros(self.new.dim - self.old.dim)])
        if isinstance(weight, Tensor) and weight.ndim == 1:
            return self._gains(weight)
        rows, columns = map(self._axis, _AXES[module])
        generator = torch.Generator().manual_seed(
            xxhash.xxh3_64_intdigest(name.encode(), self.seed)
        )
        is_silent = self.keeps_function and module in _WRITERS
        if isinstance(weight, FourBit):
            return _four_bit(weight, rows, columns, None if is_silent else generator)
        result = weight.new_zeros(rows[1], columns[1])
        if not is_silent:
            spread = float(weight[:: len(weight) // 512 + 1].float().std())
            result.normal_(0, spread, generator=generator)
        _place(weight, result, rows[0], columns[0])
        if is_silent and self.old.norm == "layer":  # at the mean, they vanish when it is taken off
            stream = result.T if module == "embed_tokens" else result
            stream[self.old.dim :] = stream[: self.old.dim].mean(0)
        return result

    def _gains(self, gains: Tensor) -> Tensor:
        """In float32, since rounding them moves the logits.

        Not in a 4-bit model, whose tensors transformers does not cast to one type.
        """
        old = gains.float() * (math.sqrt(self.old.dim / self.new.dim) if self.keeps_function else 1)
        fill = float(old.abs().mean()) if self.keeps_function else 1.0
        wide = torch.cat([old, torch.full([self.new.dim - self.old.dim], fill)])
        return wide.type_as(gains) if self.is_four_bit else wide

    def _axis(self, kind: str) -> Axis:
        old, new = (_layout(model, kind) for model in (self.old, self.new))
        places = torch.arange(math.prod(new)).view(new)[tuple(map(slice, old))]
        return places.flatten(), math.prod(new)


def _layout(model: ModelConfig, kind: str) -> tuple[int, ...]:
    """A query head stays with its KV head, whichever of the two kinds grows."""
    return {
        "vocabulary": (model.vocabulary,),
        "stream": (model.dim,),
        "ffn": (model.ffn_dim,),
        "keys": (model.kv_heads, model.head_size),
        "queries": (model.kv_heads, model.heads // model.kv_heads, model.head_size),
    }[kind]


def _place(old: Tensor, result: Tensor, rows: Tensor, columns: Tensor) -> None:
    for own_rows, part in zip(rows.split(1024), old.split(1024), strict=True):
        result[own_rows[:, None], columns] = part


def _four_bit(
    weight: FourBit, rows: Axis, columns: Axis, generator: torch.Generator | None
) -> FourBit:
    """No old weight is rounded again: blocks shrink until new weights have blocks of their own.

    Without a generator, the new weights are zero.
    """
    places, width = columns
    run_starts = torch.cat([places[:1], places[1:][places.diff() > 1]])
    runs = [*run_starts.tolist(), len(places) // len(run_starts)]
    block = math.gcd(weight.block, width, *runs)
    old_scales = weight.scales.repeat_interleave(weight.block // block)
    old_scales = old_scales[: weight.codes.numel() // block].view(len(weight.codes), -1)

    codes = weight.codes.new_full((rows[1], width), int(weight.values.abs().argmin()))
    if generator:
        codes.random_(16, generator=generator)
    scales = torch.full((rows[1], width // block), float(weight.scales.mean()))
    _place(weight.codes, codes, rows[0], places)
    _place(old_scales, scales, rows[0], places[::block] // block)
    return replace(weight, codes=codes, scales=scales.flatten(), block=block)
