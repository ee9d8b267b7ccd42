"""Applies tensor parallelism and FSDP2 to a model that is still on the meta device."""

import logging
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    ParallelStyle,
    PrepareModuleInput,
    RowwiseParallel,
    SequenceParallel,
    parallelize_module,
)

from trainer.config.model import ModelConfig
from trainer.model.llama import Layer, Score
from trainer.parallel.parts import Part

# Its advice on the order of collectives, once for each rank, is none that a user could take.
logging.getLogger("torch.distributed.tensor._redistribute").setLevel(logging.ERROR)


def split_tensors(part: Part, config: ModelConfig, mesh: DeviceMesh) -> None:
    """Splits heads, FFN columns and the vocabulary. Between blocks, ranks split the tokens."""
    tokens, whole = Shard(0), Replicate()
    norm = SequenceParallel(sequence_dim=0, use_local_output=True)
    if part.embed_tokens:
        style = RowwiseParallel(input_layouts=whole, output_layouts=tokens)
        parallelize_module(part.embed_tokens, mesh, style, src_data_rank=None)
        # Its output is a collective in flight. A compiled layer would wait for that outside
        # autograd, and the embedding would get no gradient.
        part.embed_tokens.register_forward_hook(lambda _, __, x_TD: x_TD.clone())
    if part.norm:
        parallelize_module(part.norm, mesh, norm, src_data_rank=None)
    if isinstance(part.output, Score):
        split = distribute_tensor(part.output.weight.data, mesh, [Shard(0)], src_data_rank=None)
        part.output.weight = nn.Parameter(split)
    elif part.output:
        parallelize_module(part.output, mesh, ColwiseParallel(), src_data_rank=None)
    layer_plan: dict[str, ParallelStyle] = {
        "input_layernorm": norm,
        "self_attn": PrepareModuleInput(
            input_layouts=(tokens, None, None), desired_input_layouts=(whole, None, None)
        ),
        "self_attn.[qkv]_proj": ColwiseParallel(),
        "self_attn.o_proj": RowwiseParallel(output_layouts=tokens),
        "mlp": PrepareModuleInput(input_layouts=tokens, desired_input_layouts=whole),
        "mlp.gate_proj": ColwiseParallel(),
        "mlp.up_proj": ColwiseParallel(),
        "mlp.down_proj": RowwiseParallel(output_layouts=tokens),
    }
    if config.qk_norm:  # ranks split the heads that it applies to
        layer_plan["self_attn.[qk]_norm"] = SequenceParallel(sequence_dim=1, use_local_output=True)
    if not config.parallel_block:
        layer_plan["post_attention_layernorm"] = norm
    for layer in part.layers:
        parallelize_module(layer, mesh, layer_plan, src_data_rank=None)
        attention = cast(Layer, layer).self_attn
        attention.first_head = mesh.get_local_rank() * config.heads // mesh.size()
        if config.kv_heads < mesh.size():
            for projection in (attention.k_proj, attention.v_proj):
                projection.register_forward_hook(partial(_own_kv_head, mesh, config.kv_heads))


def _own_kv_head(mesh: DeviceMesh, kv_heads: int, _: object, __: object, part: Tensor) -> Tensor:
    """With more ranks than KV heads, each computes a part of one head and needs all of it."""
    sharded = DTensor.from_local(part, mesh, [Shard(1)], run_check=False)
    heads = sharded.full_tensor(grad_placements=[Partial()]).chunk(kv_heads, dim=1)
    return heads[mesh.get_local_rank() * kv_heads // mesh.size()]


def shard_weights(part: Part, mesh: DeviceMesh, dtype: torch.dtype, in_pipeline: bool) -> None:
    """FSDP2 on a 1-D mesh, HSDP on a 2-D one. Gradients are reduced in float32."""
    # Inputs stay as they are: RoPE's tables must keep their precision.
    policy = MixedPrecisionPolicy(dtype, torch.float32, cast_forward_inputs=False)
    # In a pipeline, micro-batches follow one another too closely to gather a layer for each.
    reshard = mesh.size() > 1 and not in_pipeline
    for layer in part.layers:
        fully_shard(layer, mesh=mesh, mp_policy=policy, reshard_after_forward=reshard)
    fully_shard(part, mesh=mesh, mp_policy=policy)
