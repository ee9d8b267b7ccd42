"""Cuts a model into runs of layers. Without pipeline parallelism, the one part is all of it."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from torch import Tensor, nn

from trainer.model.attention import Attend
from trainer.model.dropout import Dropout
from trainer.model.llama import Llama
from trainer.model.loss import Head
from trainer.model.positions import Positions


class Call(NamedTuple):
    """All that a part needs to know of a batch."""

    tokens_T: Tensor
    positions: Positions
    attend: Attend
    dropouts: list[Dropout]  # one for each layer of the model, or none
    finish: Callable[[Head], Any]  # runs in the last part, where FSDP has gathered the weights


class Part(nn.Module):
    """Shares its modules with the model, so their parameters keep their names there."""

    def __init__(self, model: Llama, number: int, parts: int) -> None:
        super().__init__()
        self.number, self.is_first, self.is_last = number, number == 0, number == parts - 1
        self.numbers = layer_ranges(model.config.layers, parts)[number]
        is_tied = self.is_last and model.config.tie_embeddings and model.score is None
        self.embed_tokens = model.embed_tokens if self.is_first or is_tied else None
        self.layers = nn.ModuleList(model.layers[n] for n in self.numbers)
        self.norm = model.norm if self.is_last else None
        self.output = (model.score or model.lm_head) if self.is_last else None

    def forward(self, x_TD: Tensor | None, call: Call) -> Any:
        """The first part embeds the call's tokens, and the last one finishes it."""
        if self.is_first and self.embed_tokens:
            x_TD = self.embed_tokens(call.tokens_T)
        for number, layer in zip(self.numbers, self.layers, strict=True):
            dropout = call.dropouts[number] if call.dropouts else None
            x_TD = layer(x_TD, call.positions, call.attend, dropout)
        if not self.norm:
            return x_TD
        output: Any = self.output or self.embed_tokens
        return call.finish(Head.of(self.norm(x_TD), output.weight))


def layer_ranges(layers: int, parts: int) -> list[range]:
    """The embedding and the output layer each count as a layer, so the ends hold one less."""
    each, spare = divmod(layers + 2, parts)
    sizes = [each + (0 < number <= spare) for number in range(parts)]
    sizes[0] -= 1
    sizes[-1] -= 1
    return [range(*bounds) for bounds in pairwise(accumulate(sizes, initial=0))]


def keep_only(model: Llama, parts: list[Part]) -> None:
    """Drops the modules that other ranks hold."""
    held = {module for part in parts for module in part.modules()}
    for parent in (model.layers, model):
        for name, child in list(parent.named_children()):
            if child not in held and child is not model.layers:
                setattr(parent, name, None)
