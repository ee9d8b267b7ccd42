"""Takes a step as one rank of a cluster that is not there, on tensors that have no values.

The layout, the schedule and the optimizer are the real ones, so the step shows that they work at
that size, and how much memory they take. It is not compiled, which would save some more.
"""

import sys
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import torch.distributed as dist
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.distributed.tensor import DTensor
from torch.distributed.tensor._sharding_prop import ShardingPropagator
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils._python_dispatch import TorchDispatchMode

from trainer.config.schema import Config
from trainer.data.packing import Piece, pack, round_up
from trainer.model import blocked, loss
from trainer.optimizer import Optimizer
from trainer.parallel.cluster import Cluster
from trainer.parallel.engine import Engine
from trainer.parallel.layout import Layout
from trainer.schedule import Segment


@dataclass(frozen=True)
class Memory:
    at_rest: int  # weights and optimizer
    peak: int


class _Alone(Cluster):
    def sum(self, values: torch.Tensor) -> torch.Tensor:
        return values * self.size


class _Meter(TorchDispatchMode):
    """Adds up the storages that are alive."""

    def __init__(self) -> None:
        super().__init__()
        self.now = self.peak = 0
        self.is_paused = False
        self._sizes: dict[int, int] = {}

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if DTensor in types:
            return NotImplemented  # it comes back with this rank's tensors
        if func is torch.ops._c10d_functional.wait_tensor.default:
            return args[0]  # as a real one does
        result = func(*args, **(kwargs or {}))
        if not self.is_paused:
            for tensor in result if isinstance(result, tuple | list) else [result]:
                if isinstance(tensor, torch.Tensor) and not tensor.is_meta:
                    self.count(tensor.untyped_storage())
        return result

    def count(self, storage: torch.UntypedStorage) -> None:
        if id(storage) not in self._sizes:
            weakref.finalize(storage, self._free, id(storage))
        self.now += storage.size() - self._sizes.get(id(storage), 0)
        self._sizes[id(storage)], self.peak = storage.size(), max(self.peak, self.now)

    def _free(self, key: int) -> None:
        self.now -= self._sizes.pop(key)


def rehearse(config: Config, layout: Layout, segment: Segment, rank: int) -> Memory:
    dtype = torch.float32 if config.runtime.precision == "float32" else torch.bfloat16
    cluster = _Alone(torch.device("cpu"), dtype, rank, layout.ranks)
    runtime = config.runtime.model_copy(update={"compile": False})
    with ExitStack() as stack:
        stack.enter_context(patch.object(sys, "excepthook"))  # a process group leaves its own
        dist.init_process_group("fake", store=FakeStore(), rank=rank, world_size=layout.ranks)
        stack.callback(dist.destroy_process_group)
        with patch.object(Engine, "allocate"):  # meshes need tensors with values
            engine = Engine(config.model, runtime, layout, cluster)
        engine.fit(segment.seq_len)
        meter = stack.enter_context(_as_on_a_gpu())
        engine.allocate()
        optimizer = Optimizer(engine.model, config.optimizer, engine.pipeline, dtype)
        at_rest = meter.peak = meter.now

        count, rows = engine.slot.micro_batches(segment)
        document = Piece.of(np.zeros(segment.seq_len + 1))
        batch = pack([document] * rows, round_up(rows * segment.seq_len, engine.slot.multiple))
        # More micro-batches than these would hold no more at once.
        engine.backward([batch] * min(count, max(2, layout.pipeline * min(2, layout.interleave))))
        optimizer.clip_gradients()
        optimizer.step(config.optimizer.lr)
        return Memory(at_rest, meter.peak)


@contextmanager
def _as_on_a_gpu() -> Iterator[_Meter]:
    with ExitStack() as stack:
        stack.enter_context(patch.dict(loss.CHUNK_LOGITS, cpu=loss.CHUNK_LOGITS["cuda"]))
        stack.enter_context(
            patch.object(loss, "_loss_and_gradient_in_one_pass", loss._loss_and_gradient)
        )
        stack.enter_context(patch.object(blocked, "MAX_LENGTH", 0))
        # Or `to_empty` refuses fake parameters, to which their own mode holds weak references.
        stack.enter_context(patch.object(weakref, "getweakrefs", lambda _: []))
        stack.enter_context(FakeTensorMode(allow_non_fake_inputs=True))
        meter, resize = stack.enter_context(_Meter()), torch.UntypedStorage.resize_

        def counted(storage: torch.UntypedStorage, size: int) -> None:  # how FSDP frees a layer
            resize(storage, size)
            meter.count(storage)

        stack.enter_context(patch.object(torch.UntypedStorage, "resize_", counted))
        # DTensor runs each new operation once on whole tensors, to learn the result's shape.
        infer = ShardingPropagator._propagate_tensor_meta_non_cached

        def uncounted(*arguments: Any) -> Any:
            with patch.object(meter, "is_paused", True):
                return infer(*arguments)

        stack.enter_context(
            patch.object(ShardingPropagator, "_propagate_tensor_meta_non_cached", uncounted)
        )
        yield meter
