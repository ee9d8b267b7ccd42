"""Attention as plain matrix products over blocks of queries, for bfloat16 on a CPU.

There torch's fused kernel is two to four times slower. The price is that scores are rounded to
bfloat16, which ALiBi's cannot bear, and that the weights are kept, so documents must be short.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

BLOCK = 128
MAX_LENGTH = 2048


class _Tile(NamedTuple):
    """Blocks of queries side by side, each with as many of the keys."""

    queries: slice
    keys: slice
    bias_BQ1S: Tensor

    def of(self, x: Tensor, part: slice) -> Tensor:
        """From a head's tokens to its blocks, with the queries that share a KV head as rows."""
        return x[:, part].reshape(len(x), len(self.bias_BQ1S), -1, x.shape[-1])


class Blocked:
    def __init__(self, positions_T: np.ndarray, dtype: torch.dtype) -> None:
        places = np.arange(tokens := len(positions_T))
        starts = places - positions_T
        stretches: list[list[int]] = []  # first key, first query, end, blocks
        for first in range(0, tokens, BLOCK):
            key, end = starts[first] // BLOCK * BLOCK, min(first + BLOCK, tokens)
            if key == end - BLOCK and stretches and stretches[-1][0] == stretches[-1][1]:
                stretches[-1][2:] = end, stretches[-1][3] + 1  # both look at themselves alone
            else:
                stretches.append([key, first, end, 1])
        self._tiles = []
        for key, first, end, blocks in stretches:
            keys = places[key:end].reshape(blocks, 1, 1, -1)
            low, high = (x[first:end].reshape(blocks, -1, 1, 1) for x in (starts, places))
            bias = np.where((low <= keys) & (keys <= high), np.float32(0), np.float32(-np.inf))
            tile = _Tile(slice(first, end), slice(key, end), torch.from_numpy(bias).to(dtype))
            self._tiles.append(tile)

    @torch.compiler.disable  # the tiles change with every batch
    def __call__(self, q_THK: Tensor, k_TGK: Tensor, v_TGK: Tensor) -> Tensor:
        q_TGRK = q_THK.unflatten(1, (k_TGK.shape[1], -1)) * q_THK.shape[-1] ** -0.5
        by_head = (x.transpose(0, 1).contiguous() for x in (q_TGRK, k_TGK, v_TGK))
        return _Attention.apply(*by_head, self._tiles).transpose(0, 1).flatten(1, 2)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, tiles: Sequence[_Tile]) -> Tensor:
        weights, parts = [], []
        for tile in tiles:
            scores = tile.of(q, tile.queries) @ tile.of(k, tile.keys).mT
            scores.unflatten(2, (-1, q.shape[2])).add_(tile.bias_BQ1S)
            weights.append(scores.softmax(-1))
            parts.append((weights[-1] @ tile.of(v, tile.keys)).flatten(1, 2))
        ctx.save_for_backward(q, k, v, *weights)
        ctx.tiles = tiles
        return torch.cat(parts, dim=1).view_as(q)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, *weights = ctx.saved_tensors
        q_parts, (k_grad, v_grad) = [], torch.zeros(2, *k.shape)
        for tile, weight in zip(ctx.tiles, weights, strict=True):
            own = tile.of(grad, tile.queries)
            weight_grad = own @ tile.of(v, tile.keys).mT
            scores_grad = torch._softmax_backward_data(weight_grad, weight, -1, weight.dtype)
            q_parts.append((scores_grad @ tile.of(k, tile.keys)).flatten(1, 2))
            k_grad[:, tile.keys] += (scores_grad.mT @ tile.of(q, tile.queries)).flatten(1, 2)
            v_grad[:, tile.keys] += (weight.mT @ own).flatten(1, 2)
        return torch.cat(q_parts, dim=1).view_as(q), k_grad.type_as(k), v_grad.type_as(v), None
