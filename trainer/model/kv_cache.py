"""Keys and values for decoding many replies at once. A prompt's are stored and read once for all.

R counts the replies, P the prompts, and Q the query heads that share a key.
"""

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from trainer.model.attention import Attend, PerDocument

GROWTH = 32  # tokens. Products of whole tensors are twice as fast on a CPU as those of slices


class KvCache:
    """The first pass takes the prompts end to end. Each later one takes a token of each reply."""

    def __init__(self, lengths: Sequence[int], copies: int, like: Tensor) -> None:
        """Scores get the dtype and the device of `like`."""
        self._lengths, self._copies, self._like, self._steps = list(lengths), copies, like, 0
        self._lengths_P = torch.tensor(lengths, device=like.device)
        self._replies_R = torch.arange(len(lengths) * copies, device=like.device)
        self._shared: list[Tensor] = []  # for each layer, 2PGSK
        self._own: list[Tensor] = []  # 2RGSK

    def prefill(self, q_THK: Tensor, k_TGK: Tensor, v_TGK: Tensor) -> Tensor:
        """Serves all layers in turn."""
        parts = torch.stack([k_TGK, v_TGK], dim=1).to(self._like).split(self._lengths)
        self._shared.append(pad_sequence(list(parts)).permute(2, 1, 3, 0, 4).contiguous())
        _, groups, size = k_TGK.shape
        self._own.append(self._like.new_zeros(2, len(self._replies_R), groups, 0, size))
        return PerDocument(self._lengths)(q_THK, k_TGK, v_TGK)

    def step(self) -> tuple[Tensor, list[Attend]]:
        """The next position of each reply, and each layer's attention there."""
        if self._steps % GROWTH == 0:
            for number, own in enumerate(self._own):
                self._own[number] = F.pad(own, (0, 0, 0, GROWTH))
        self._places = self._replies_R // self._copies, self._replies_R % self._copies
        lengths_R, longest = self._lengths_P[self._places[0]], max(self._lengths)
        keys_S = torch.arange(longest + self._own[0].shape[3], device=lengths_R.device)
        is_own_S = (keys_S >= longest) & (keys_S <= longest + self._steps)
        self._hidden_R11S = ~(is_own_S | (keys_S < lengths_R.view(-1, 1, 1, 1)))
        self._steps += 1
        layers = zip(self._shared, self._own, strict=True)
        return lengths_R + self._steps - 1, [partial(self._attend, *layer) for layer in layers]

    def move(self, sources: list[int], holes: list[int], rows: int) -> None:
        """Moves replies into the places of those that have ended, and keeps the first `rows`."""
        for number, own in enumerate(self._own):
            own[:, holes] = own[:, sources]
            self._own[number] = own[:, :rows]
        self._replies_R[holes] = self._replies_R[sources]
        self._replies_R = self._replies_R[:rows]

    def _attend(
        self, shared: Tensor, own: Tensor, q_RHK: Tensor, k_RGK: Tensor, v_RGK: Tensor
    ) -> Tensor:
        own[0, :, :, self._steps - 1], own[1, :, :, self._steps - 1] = k_RGK, v_RGK
        q_RGQK = q_RHK.unflatten(1, (k_RGK.shape[1], -1)).to(own) * q_RHK.shape[-1] ** -0.5
        scores = torch.cat([self._by_prompt(q_RGQK, shared[0].mT), q_RGQK @ own[0].mT], dim=-1)
        weights = scores.masked_fill_(self._hidden_R11S, -torch.inf).softmax(-1)
        first, second = weights.split([shared.shape[3], own.shape[3]], dim=-1)
        return (self._by_prompt(first, shared[1]) + second @ own[1]).flatten(1, 2).type_as(q_RHK)

    def _by_prompt(self, x_RGQI: Tensor, matrices_PGIO: Tensor) -> Tensor:
        """Multiplies each reply's rows by its prompt's matrix, in one product for each prompt."""
        prompts_R, copies_R = self._places
        gathered = x_RGQI.new_zeros(*matrices_PGIO.shape[:2], self._copies, *x_RGQI.shape[2:])
        gathered[prompts_R, :, copies_R] = x_RGQI
        products = gathered.flatten(2, 3) @ matrices_PGIO
        return products.unflatten(2, (self._copies, -1))[prompts_R, :, copies_R]
