"""Muon: steps along the orthogonal factor of Nesterov momentum (Jordan et al., 2024).

A step is scaled to the size of AdamW's (Liu et al., 2025), so that one rate and decay serve both.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.tensor import DTensor

from trainer.model.llama import share_of

NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ITERATIONS = 5
STEP_RMS = 0.2
STACK_VALUES = 2**24  # small matrices are taken together, up to this size


class Muon(torch.optim.Optimizer):
    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        lr, beta, by_shape = group["lr"], group["momentum"], defaultdict(list)
        for parameter in group["params"]:
            momentum = self.state[parameter]["exp_avg"].lerp_(parameter.grad, 1 - beta)
            parameter.grad.lerp_(momentum, beta)
            by_shape[parameter.shape].append(parameter)
        for shape, parameters in by_shape.items():
            method = _shared_out if isinstance(parameters[0], DTensor) else _stacked
            directions = method([parameter.grad for parameter in parameters], group["dtype"])
            for parameter, direction in zip(parameters, directions, strict=True):
                parameter.mul_(1 - lr * group["weight_decay"])
                parameter.add_(direction, alpha=-lr * STEP_RMS * math.sqrt(max(shape)))


def orthogonalised(stack: Tensor) -> Tensor:
    """Brings the singular values of each matrix near 1."""
    if stack.shape[1] > stack.shape[2]:
        return orthogonalised(stack.mT).mT
    a, b, c = NEWTON_SCHULZ
    x = stack / torch.linalg.vector_norm(stack, dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _stacked(matrices: Sequence[Tensor], dtype: torch.dtype) -> Iterator[Tensor]:
    size = max(1, STACK_VALUES // matrices[0].numel())
    for start in range(0, len(matrices), size):
        yield from orthogonalised(torch.stack([*matrices[start : start + size]]).to(dtype))


def _shared_out(matrices: Sequence[DTensor], dtype: torch.dtype) -> Iterator[Tensor]:
    """The ranks that shard the weights take a whole matrix each, and tell one another."""
    group = matrices[0].device_mesh.get_group("shard")
    for start in range(0, len(matrices), group.size()):
        turn = matrices[start : start + group.size()]
        for rank, matrix in enumerate(turn):
            whole = matrix.to(dtype).full_tensor()  # type: ignore[attr-defined]
            if rank == group.rank():
                own = whole
        if group.rank() < len(turn):
            own = orthogonalised(own[None])[0].contiguous()
        for rank, matrix in enumerate(turn):
            whole = own if rank == group.rank() else torch.empty_like(whole)
            dist.broadcast(whole, group=group, group_src=rank)
            yield share_of(matrix, whole)
