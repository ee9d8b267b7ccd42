"""Keys and values for decoding many replies at once. R counts the replies, and P the prompts."""

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from trainer.model.attention import Attend, PerDocument


class KvCache:
    """The first pass takes the prompts end to end, each once. Later ones take a token a reply.

    Prompts are aligned at their ends, so that every reply writes to the same place.
    """

    def __init__(self, lengths: Sequence[int], prompts_R: Tensor, new_tokens: int) -> None:
        self._lengths, self._prompts_R = list(lengths), prompts_R
        self._end = max(lengths)
        self._capacity = self._end + new_tokens
        self._starts_R = self._end - torch.tensor(lengths, device=prompts_R.device)[prompts_R]
        self._layers: list[Tensor] = []  # each 2RGSK

    def prefill(self, q_THK: Tensor, k_TGK: Tensor, v_TGK: Tensor) -> Tensor:
        """Serves all layers in turn."""
        _, groups, size = k_TGK.shape
        own = k_TGK.new_zeros(2, len(self._lengths), groups, self._end, size)
        for number, part in enumerate(torch.stack([k_TGK, v_TGK]).split(self._lengths, dim=1)):
            own[:, number, :, -part.shape[1] :] = part.transpose(1, 2)
        stored = k_TGK.new_empty(2, len(self._prompts_R), groups, self._capacity, size)
        stored[:, :, :, : self._end] = own[:, self._prompts_R]
        self._layers.append(stored)
        return PerDocument(self._lengths)(q_THK, k_TGK, v_TGK)

    def step(self) -> tuple[Tensor, list[Attend]]:
        """The next position of each reply, and each layer's attention there."""
        self._end += 1
        places_S = torch.arange(self._end, device=self._starts_R.device)
        visible_R11S = places_S >= self._starts_R.view(-1, 1, 1, 1)
        attends: list[Attend] = [
            partial(_attend, stored[:, :, :, : self._end], visible_R11S) for stored in self._layers
        ]
        return self._end - 1 - self._starts_R, attends

    def move(self, sources: list[int], holes: list[int], rows: int) -> None:
        """Moves replies into the places of those that have ended, and keeps the first `rows`."""
        for number, stored in enumerate(self._layers):
            stored[:, holes, :, : self._end] = stored[:, sources, :, : self._end]
            self._layers[number] = stored[:, :rows]
        self._starts_R[holes] = self._starts_R[sources]
        self._starts_R = self._starts_R[:rows]


def _attend(stored: Tensor, visible: Tensor, q_RHK: Tensor, k_RGK: Tensor, v_RGK: Tensor) -> Tensor:
    stored[0, :, :, -1], stored[1, :, :, -1] = k_RGK, v_RGK
    # The heads that share keys go in as queries of one head, so the cache is read once.
    queries = q_RHK.unflatten(1, (k_RGK.shape[1], -1))
    return F.scaled_dot_product_attention(queries, stored[0], stored[1], visible).flatten(1, 2)
