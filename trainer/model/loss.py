"""The output layer and its cross-entropy, a chunk of tokens at a time.

Only one chunk's logits exist at any moment. The gradients are computed while they do, so nothing
is recomputed. Under tensor parallelism each rank holds a slice of the vocabulary.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.tensor import DTensor, Partial, Shard

from trainer.data.packing import IGNORED

# Logits in a chunk: what the cache holds on a CPU, and enough to fill the cores of a GPU.
CHUNK_LOGITS = {"cpu": 2**21, "cuda": 2**29}
MIN_CHUNK_TOKENS = 256


@dataclass(frozen=True)
class Head:
    """A batch's final hidden states, and this rank's rows of the output layer."""

    hidden_TD: Tensor
    weight_VD: Tensor
    group: dist.ProcessGroup | None = None  # the ranks that share the vocabulary

    @classmethod
    def of(cls, hidden_TD: Tensor, weight_VD: Tensor) -> "Head":
        if not isinstance(weight_VD, DTensor):
            return cls(hidden_TD, weight_VD)
        mesh = weight_VD.device_mesh
        sharded = DTensor.from_local(hidden_TD, mesh, [Shard(0)], run_check=False)
        whole = sharded.full_tensor(grad_placements=[Partial()])
        return cls(whole, weight_VD.to_local(), mesh.get_group())

    def loss(self, targets_T: Tensor, z_loss: float = 0, compiled: bool = False) -> Tensor:
        """The summed loss of the targets that are not ignored.

        Its gradient, but not its value, includes `z_loss` times the squared log of each partition.
        """
        return _Loss.apply(self.hidden_TD, self.weight_VD, targets_T, z_loss, self.group, compiled)

    def token_losses(self, targets_T: Tensor) -> Tensor:
        """Each target's loss. The backward pass computes the logits again."""
        return _TokenLosses.apply(self.hidden_TD, self.weight_VD, targets_T, self.group)

    def rewards(self, targets_T: Tensor) -> Tensor:
        """The score at each target, where the weight is a vector, or this rank's stretch of it."""
        rank, width = 0 if self.group is None else self.group.rank(), len(self.weight_VD)
        own_T = self.hidden_TD.narrow(1, rank * width, width).float() @ self.weight_VD.float()
        return summed_over(own_T, self.group) * (targets_T != IGNORED)

    def score(self, targets_T: Tensor) -> tuple[Tensor, Tensor]:
        """Each target's loss, and whether another token was likelier. Both are 0 if ignored."""
        losses, missed = [], []
        for chunk in _chunks(self.hidden_TD, self.weight_VD):
            logits = (self.hidden_TD[chunk] @ self.weight_VD.T).float()
            _, _, picked = _pick(logits, targets_T[chunk], self.group)
            peak, total = _exponentiate(logits, self.group)
            losses.append(peak + total.log() - picked)
            missed.append(picked < peak)
        real = targets_T != IGNORED
        return torch.cat(losses) * real, torch.cat(missed) & real


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        hidden_TD: Tensor,
        weight_VD: Tensor,
        targets_T: Tensor,
        z_loss: float,
        group: dist.ProcessGroup | None,
        compiled: bool,
    ) -> Tensor:
        softmax: Any = _loss_and_gradient
        if hidden_TD.is_cpu and hidden_TD.dtype == torch.bfloat16 and not (group or z_loss):
            softmax = _loss_and_gradient_in_one_pass
        elif compiled:
            softmax = torch.compile(softmax, dynamic=False)
        loss = hidden_TD.new_zeros((), dtype=torch.float32)
        hidden_grad = torch.empty_like(hidden_TD)
        weight_grad = torch.zeros_like(weight_VD, dtype=torch.float32)
        for chunk in _chunks(hidden_TD, weight_VD):
            chunk_loss, logits_grad = softmax(
                hidden_TD[chunk] @ weight_VD.T, targets_T[chunk], group, z_loss
            )
            loss += chunk_loss
            torch.mm(logits_grad, weight_VD, out=hidden_grad[chunk])
            if weight_VD.dtype == torch.float32:
                weight_grad.addmm_(logits_grad.T, hidden_TD[chunk])
            else:
                weight_grad += logits_grad.T @ hidden_TD[chunk]
        ctx.save_for_backward(hidden_grad, weight_grad)
        return loss

    @staticmethod
    def backward(ctx: Any, loss_grad: Tensor) -> tuple[Tensor | None, ...]:
        hidden_grad, weight_grad = ctx.saved_tensors
        weight_grad = (weight_grad * loss_grad).type_as(hidden_grad)
        return hidden_grad * loss_grad, weight_grad, None, None, None, None


class _TokenLosses(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, hidden_TD: Tensor, weight_VD: Tensor, targets_T: Tensor, group: Any
    ) -> Tensor:
        ctx.save_for_backward(hidden_TD, weight_VD, targets_T)
        ctx.group = group
        return Head(hidden_TD, weight_VD, group).score(targets_T)[0]

    @staticmethod
    def backward(ctx: Any, grad_T: Tensor) -> tuple[Tensor | None, ...]:
        hidden_TD, weight_VD, targets_T = ctx.saved_tensors
        hidden_grad = torch.empty_like(hidden_TD)
        weight_grad = torch.zeros_like(weight_VD, dtype=torch.float32)
        for chunk in _chunks(hidden_TD, weight_VD):
            hidden, factor = hidden_TD[chunk], grad_T[chunk, None]
            _, logits_grad = _loss_and_gradient(hidden @ weight_VD.T, targets_T[chunk], ctx.group)
            hidden_grad[chunk] = (logits_grad @ weight_VD) * factor
            weight_grad += logits_grad.T @ (hidden * factor).type_as(hidden)
        return hidden_grad, weight_grad.type_as(weight_VD), None, None


def summed_over(part: Tensor, group: dist.ProcessGroup | None) -> Tensor:
    """For ranks that all go on to the same loss, so that each takes the gradient of its part."""
    if group is None:
        return part
    return _reduce(part.detach().clone(), group) + (part - part.detach())


def _loss_and_gradient(
    logits_TV: Tensor, targets_T: Tensor, group: dist.ProcessGroup | None, z_loss: float = 0
) -> tuple[Tensor, Tensor]:
    """The summed loss and its gradient by the logits, computed in float32. Consumes the logits."""
    logits = logits_TV.float()
    real = targets_T != IGNORED
    column, here, picked = _pick(logits, targets_T, group)
    peak, total = _exponentiate(logits, group)
    log_partition = peak + total.log()
    factor = real / total * (1 + 2 * z_loss * log_partition)
    gradient = logits.mul_(factor[:, None])
    if torch.compiler.is_compiling():  # fuses, where a scatter would write all of it in float32
        is_target = torch.arange(logits.shape[1], device=logits.device) == column
        gradient = gradient - (is_target & here[:, None]).float()
    else:
        gradient.scatter_add_(1, column, -here[:, None].float())
    return ((log_partition - picked) * real).sum(), gradient.type_as(logits_TV)


def _loss_and_gradient_in_one_pass(
    logits_TV: Tensor, targets_T: Tensor, *_: Any
) -> tuple[Tensor, Tensor]:
    """Rounds the probabilities to bfloat16, as their gradient would be in any case."""
    real, column = targets_T != IGNORED, targets_T.clamp(min=0)[:, None]
    gradient = logits_TV.softmax(-1)
    chances = gradient.gather(1, column).float()
    gradient.scatter_(1, column, (chances - 1).type_as(gradient))
    gradient.index_fill_(0, (~real).nonzero()[:, 0], 0)
    return -chances[real].clamp(min=1e-37).log().sum(), gradient


def _exponentiate(logits_TV: Tensor, group: dist.ProcessGroup | None) -> tuple[Tensor, Tensor]:
    """Overwrites the logits with exp(logit - peak). Returns each row's peak and sum."""
    peak = _reduce(logits_TV.amax(-1), group, dist.ReduceOp.MAX)
    logits_TV.sub_(peak[:, None]).mul_(math.log2(math.e)).exp2_()  # on a CPU, far faster than exp
    return peak, _reduce(logits_TV.sum(-1), group)


def _pick(
    logits_TV: Tensor, targets_T: Tensor, group: dist.ProcessGroup | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Each target's column, whether it lies in this rank's slice, and its logit on any rank."""
    width = logits_TV.shape[1]
    local = targets_T - (0 if group is None else group.rank() * width)
    here = (local >= 0) & (local < width)
    column = local.clamp(0, width - 1)[:, None]
    return column, here, _reduce(logits_TV.gather(1, column)[:, 0] * here, group)


def _reduce(x: Tensor, group: dist.ProcessGroup | None, op: Any = dist.ReduceOp.SUM) -> Tensor:
    if group is not None:
        dist.all_reduce(x, op, group)
    return x


def _chunks(hidden_TD: Tensor, weight_VD: Tensor) -> Iterator[slice]:
    fitting = CHUNK_LOGITS[hidden_TD.device.type] // len(weight_VD)
    # Products in bfloat16 are so fast that adding up the chunks' gradients would cost as much.
    least = MIN_CHUNK_TOKENS * (4 if hidden_TD.is_cpu and hidden_TD.itemsize == 2 else 1)
    size = max(1, fitting // least) * least
    return (slice(start, start + size) for start in range(0, len(hidden_TD), size))
