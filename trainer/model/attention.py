"""Causal attention that stays inside each document, as functions that a layer is handed."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention.flex_attention import BlockMask, flex_attention

BLOCK = 128

# Queries THK, keys SGK and values SGK to an output THK.
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


def causal(q_THK: Tensor, k_SGK: Tensor, v_SGK: Tensor, documents: int = 1) -> Tensor:
    """Attention within documents of one length, or from the last tokens of a single document."""
    # The fused kernels align a causal mask to the first key, so earlier queries are padded in.
    earlier = len(k_SGK) - len(q_THK) if len(q_THK) > 1 else 0
    if earlier:
        return causal(F.pad(q_THK, (0, 0, 0, 0, earlier, 0)), k_SGK, v_SGK)[earlier:]
    q, k, v = (x.unflatten(0, (documents, -1)).transpose(1, 2) for x in (q_THK, k_SGK, v_SGK))
    out = F.scaled_dot_product_attention(q, k, v, is_causal=len(q_THK) > 1, enable_gqa=True)
    return out.transpose(1, 2).flatten(0, 1)


class PerDocument:
    """One kernel call for each run of equally long documents, so no work goes into masked pairs."""

    def __init__(self, lengths: Sequence[int]) -> None:
        runs = [(length, len(list(run))) for length, run in groupby(lengths)]
        self._documents = [count for _, count in runs]
        self._tokens = [length * count for length, count in runs]

    @torch.compiler.disable  # the lengths change with every batch
    def __call__(self, q_THK: Tensor, k_TGK: Tensor, v_TGK: Tensor) -> Tensor:
        runs = (x.split(self._tokens) for x in (q_THK, k_TGK, v_TGK))
        return torch.cat([causal(*run) for run in zip(*runs, self._documents, strict=True)])


class BlockSparse:
    """One FlexAttention call for the batch, which skips the blocks outside all documents."""

    def __init__(self, places_T: Tensor, positions_T: Tensor, keys: int) -> None:
        """Each query has a place in the whole batch and a position in its document."""
        starts_T = places_T - positions_T

        def visible(batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
            return (starts_T[query] <= key) & (key <= places_T[query])

        # From the blocks' bounds: `create_block_mask` would look at every pair of tokens.
        firsts = torch.arange(0, keys, BLOCK, device=places_T.device)
        lasts, starts, places = firsts + BLOCK - 1, starts_T[:, None], places_T[:, None]
        sees_any, sees_all = (
            F.pad(sees, (0, 0, 0, -len(sees) % BLOCK)).unflatten(0, (-1, BLOCK))
            for sees in (
                (starts <= lasts) & (firsts <= places),
                (starts <= firsts) & (lasts <= places),
            )
        )
        full = sees_all.all(1)
        self._mask = BlockMask.from_kv_blocks(
            *_listed(sees_any.any(1) & ~full),
            *_listed(full),
            BLOCK_SIZE=BLOCK,
            mask_mod=visible,
            seq_lengths=(len(places_T), keys),
        )
        self._kernel = _compiled(flex_attention)

    def __call__(self, q_THK: Tensor, k_SGK: Tensor, v_SGK: Tensor) -> Tensor:
        q, k, v = (x.unsqueeze(0).transpose(1, 2) for x in (q_THK, k_SGK, v_SGK))
        out = self._kernel(q, k, v, block_mask=self._mask, enable_gqa=True)
        return out.transpose(1, 2).squeeze(0)


def _listed(blocks: Tensor) -> tuple[Tensor, Tensor]:
    """For each block of queries, how many blocks of keys are marked, and their numbers."""
    marks = blocks.int()[None, None]
    return marks.sum(-1).int(), marks.argsort(dim=-1, descending=True, stable=True).int()


@cache
def _compiled(function: Callable) -> Callable:
    return torch.compile(function, dynamic=False)
