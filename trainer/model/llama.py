"""The layers. Parameters have the names of transformers' Llama, less its `model.` prefix."""

import math
from collections.abc import Collection, Iterable

import torch
import torch.nn.functional as F
import xxhash
from torch import Tensor, nn
from torch.distributed.tensor import DTensor, distribute_tensor
from torch.utils.checkpoint import checkpoint

from trainer.config.model import ModelConfig
from trainer.model.attention import Attend
from trainer.model.dropout import Dropout
from trainer.model.norm import new_norm
from trainer.model.positions import Positions, positions_at


class Attention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.head_size = config.head_size
        self.first_head = 0  # of those that this rank holds
        self.q_proj = nn.Linear(config.dim, config.heads * self.head_size, bias=False)
        self.k_proj = nn.Linear(config.dim, config.kv_heads * self.head_size, bias=False)
        self.v_proj = nn.Linear(config.dim, config.kv_heads * self.head_size, bias=False)
        self.o_proj = nn.Linear(config.heads * self.head_size, config.dim, bias=False)
        self.q_norm, self.k_norm = (
            nn.RMSNorm(self.head_size, config.norm_eps) if config.qk_norm else None for _ in "qk"
        )

    def forward(self, x_TD: Tensor, positions: Positions, attend: Attend) -> Tensor:
        q_THK, k_TGK, v_TGK = (
            projection(x_TD).unflatten(-1, (-1, self.head_size))
            for projection in (self.q_proj, self.k_proj, self.v_proj)
        )
        if self.q_norm and self.k_norm:
            q_THK, k_TGK = self.q_norm(q_THK), self.k_norm(k_TGK)
        return self.o_proj(
            positions.attend(attend, q_THK, k_TGK, v_TGK, self.first_head).flatten(1)
        )


class SwiGLU(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.gate_proj = nn.Linear(config.dim, config.ffn_dim, bias=False)
        self.up_proj = nn.Linear(config.dim, config.ffn_dim, bias=False)
        self.down_proj = nn.Linear(config.ffn_dim, config.dim, bias=False)

    def forward(self, x_TD: Tensor) -> Tensor:
        return self.down_proj(F.silu(self.gate_proj(x_TD)) * self.up_proj(x_TD))


class Layer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.input_layernorm = new_norm(config)
        self.self_attn = Attention(config)
        self.post_attention_layernorm = None if config.parallel_block else new_norm(config)
        self.mlp = SwiGLU(config)
        self.recompute = False

    def forward(
        self, x_TD: Tensor, positions: Positions, attend: Attend, dropout: Dropout | None = None
    ) -> Tensor:
        arguments = x_TD, positions, attend, dropout
        if self.recompute and torch.is_grad_enabled():
            return checkpoint(self._transform, *arguments, use_reentrant=False)
        return self._transform(*arguments)

    def _transform(
        self, x_TD: Tensor, positions: Positions, attend: Attend, dropout: Dropout | None
    ) -> Tensor:
        normed_TD = self.input_layernorm(x_TD)
        attended_TD = self.self_attn(normed_TD, positions, attend)
        x_TD = x_TD + (dropout.apply(attended_TD, 0) if dropout else attended_TD)
        if self.post_attention_layernorm is not None:
            normed_TD = self.post_attention_layernorm(x_TD)
        mixed_TD = self.mlp(normed_TD)
        return x_TD + (dropout.apply(mixed_TD, 1) if dropout else mixed_TD)


class Score(nn.Module):
    """In a reward model, what takes the place of the output layer."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(config.dim))


class Llama(nn.Module):
    """Training calls its modules through `trainer.parallel.parts`."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.embed_tokens = nn.Embedding(config.vocabulary, config.dim)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.layers))
        self.norm = new_norm(config)
        has_own = config.head == "tokens" and not config.tie_embeddings
        self.lm_head = nn.Linear(config.dim, config.vocabulary, bias=False) if has_own else None
        self.score = Score(config) if config.head == "score" else None

    @property
    def output_weight(self) -> Tensor:
        return (self.score or self.lm_head or self.embed_tokens).weight

    def hidden(self, tokens_T: Tensor, positions_T: Tensor, attends: Iterable[Attend]) -> Tensor:
        positions = positions_at(positions_T, self.config)
        x_TD = self.embed_tokens(tokens_T)
        for layer, attend in zip(self.layers, attends, strict=False):
            x_TD = layer(x_TD, positions, attend)
        return self.norm(x_TD)

    @torch.no_grad()
    def initialise(self, seed: int, skip: Collection[str] = ()) -> None:
        """Draws each tensor whole from a seed of its own, so that sharding changes no value."""
        for name, parameter in self.named_parameters():
            if name in skip:
                continue
            if name.endswith("norm.weight"):
                parameter.fill_(1)
                continue
            std = self.config.init_std
            if name.endswith(("o_proj.weight", "down_proj.weight")):
                std /= math.sqrt(2 * self.config.layers)
            generator = torch.Generator(parameter.device)
            generator.manual_seed(xxhash.xxh3_64_intdigest(name.encode(), seed))
            values = torch.empty(parameter.shape, device=parameter.device)
            assign(parameter, values.normal_(0, std, generator=generator))


@torch.no_grad()
def assign(parameter: Tensor, whole: Tensor) -> None:
    parameter.copy_(share_of(parameter, whole.to(parameter.device, parameter.dtype)))


def share_of(parameter: Tensor, whole: Tensor) -> Tensor:
    """Every rank has the whole tensor, and keeps the share that it has of the parameter."""
    if not isinstance(parameter, DTensor):
        return whole
    return distribute_tensor(whole, parameter.device_mesh, parameter.placements, src_data_rank=None)
