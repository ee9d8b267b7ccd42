"""Pipeline parallelism: micro-batches pass through the parts that different ranks hold."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.pipelining import PipelineStage, Schedule1F1B, ScheduleInterleaved1F1B

from trainer.config.model import ModelConfig
from trainer.parallel.parts import Call, Part


class _Stage(PipelineStage):
    """torch hands on tensors alone. A stage takes the micro-batches in order, so it has the rest
    of each from an iterator."""

    calls: Iterator[Call]

    def forward_maybe_with_nosync(self, *args: Any, **kwargs: Any) -> Any:
        return super().forward_maybe_with_nosync(*args, next(self.calls))


class Pipeline:
    def __init__(
        self,
        parts: Sequence[Part],
        config: ModelConfig,
        mesh: DeviceMesh,
        device: torch.device,
        between: Callable[[Call], Tensor],
    ) -> None:
        """`between` makes an empty tensor like the one that goes from part to part."""
        self._parts, self._device, self._between = parts, device, between
        self._group, self._rank, self._size = mesh.get_group(), mesh.get_local_rank(), mesh.size()
        self._shape: tuple[int, int] | None = None
        is_end = self._rank in (0, self._size - 1)
        is_tied = is_end and config.tie_embeddings and config.head == "tokens"
        self._tied: Any = parts[-1 if self._rank else 0].embed_tokens if is_tied else None

    def backward(self, calls: Sequence[Call]) -> None:
        """Accumulates the gradients of the losses that the calls finish with."""
        if self._shape != (shape := (len(calls), len(calls[0].tokens_T))):
            self._shape = shape
            self._plan(len(calls), self._between(calls[0]))
        for stage in self._stages:
            stage.calls = iter(calls)
        one_each = torch.zeros(len(calls), device=self._device)
        inputs = [one_each] if self._parts[0].is_first else []
        self._schedule.step(*inputs, target=one_each, return_outputs=False)
        if self._tied:
            self._add_other_end(self._tied.weight.grad.to_local())

    def forward(self, call: Call) -> Any:
        """One batch of any size, without gradients. The result is None but on the last rank."""
        result = None
        for part in self._parts:
            x_TD = None
            if not part.is_first:
                x_TD = self._between(call)
                self._exchange([dist.irecv], [x_TD], (self._rank - 1) % self._size)
            if part.is_last:
                result = part(x_TD, call)
            else:
                self._exchange([dist.isend], [part(x_TD, call)], (self._rank + 1) % self._size)
        return result

    def counts(self, name: str) -> bool:
        """Whether a parameter is this rank's to count, and not the copy of a tied embedding."""
        return self._rank == 0 or name != "embed_tokens.weight"

    def norm(self, own: Tensor) -> Tensor:
        """Of all ranks' gradients, from that of this rank's."""
        dist.all_reduce(squared := own.square().to(self._device), group=self._group)
        return squared.sqrt()

    def _plan(self, count: int, between_TD: Tensor) -> None:
        between_TD = torch.empty_like(between_TD, device="meta").requires_grad_()
        start = torch.empty(1, device="meta")
        loss = torch.empty((), device="meta", requires_grad=True)
        self._stages = [
            _Stage(
                part,
                part.number,
                self._size * len(self._parts),
                self._device,
                input_args=start if part.is_first else between_TD,
                output_args=loss if part.is_last else between_TD,
                group=self._group,
            )
            for part in self._parts
        ]
        stages: Any = self._stages
        options: Any = {"loss_fn": lambda loss, _: loss, "scale_grads": False}
        self._schedule = (
            ScheduleInterleaved1F1B(stages, count, **options)
            if len(stages) > 1
            else Schedule1F1B(stages[0], count, **options)
        )

    def _add_other_end(self, gradient: Tensor) -> None:
        """Both ends hold the same shard of a tied embedding, and take the same step with it."""
        theirs, order = torch.empty_like(gradient), -1 if self._rank else 1
        operations, tensors = [dist.isend, dist.irecv][::order], [gradient, theirs][::order]
        self._exchange(operations, tensors, self._size - 1 - self._rank)
        gradient += theirs

    def _exchange(self, operations: Sequence[Any], tensors: Sequence[Tensor], peer: int) -> None:
        batch = [
            dist.P2POp(operation, tensor, group=self._group, group_peer=peer)
            for operation, tensor in zip(operations, tensors, strict=True)
        ]
        for work in dist.batch_isend_irecv(batch):
            work.wait()
