"""This process's device and its place among the ranks. A lone process is a cluster of one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, TypeVar, cast

import torch
import torch.distributed as dist

from crawlmill.errors import UserError
from crawlmill.terminal import say
from trainer.config.schema import Config, RuntimeConfig
from trainer.parallel import machine

Result = TypeVar("Result")

# The other ranks wait this long while one trains a tokenizer or tokenizes a shard.
PREPARATION_TIMEOUT = timedelta(hours=6)


def launched_ranks() -> int | None:
    """The number of ranks, in a process that torchrun started."""
    return int(os.environ["WORLD_SIZE"]) if {"RANK", "WORLD_SIZE"} <= os.environ.keys() else None


def pick_device(runtime: RuntimeConfig, local_rank: int = 0) -> torch.device:
    if runtime.device == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if sign := "runtime.device is cuda" if runtime.device == "cuda" else machine.sign_of_gpus():
            raise UserError(
                f"torch sees no GPU, though {sign}: {machine.why_no_gpu()}. To use the CPU, "
                "set runtime.device=cpu, or an empty CUDA_VISIBLE_DEVICES"
            )
        return torch.device("cpu")
    if local_rank >= torch.cuda.device_count():
        raise UserError(
            f"{local_rank + 1} GPUs are needed on this machine and torch sees "
            f"{torch.cuda.device_count()}; use fewer processes, or set runtime.device=cpu"
        )
    return torch.device("cuda", local_rank)


def pick_dtype(runtime: RuntimeConfig, device: torch.device) -> torch.dtype:
    if runtime.precision == "auto":
        return torch.bfloat16 if device.type == "cuda" else torch.float32
    return getattr(torch, runtime.precision)


def for_training(config: Config, in_float32: bool = False) -> RuntimeConfig:
    """On a CPU, training takes bfloat16 where the processor has it, which scoring does not."""
    runtime = config.runtime
    if runtime.precision != "auto" or pick_device(runtime).type != "cpu":
        return runtime
    is_fast = machine.cpu_has_bfloat16() and not in_float32
    return runtime.model_copy(update={"precision": "bfloat16" if is_fast else "float32"})


@dataclass(frozen=True)
class Cluster:
    device: torch.device
    dtype: torch.dtype  # of the computation; weights and optimizer state are always float32
    rank: int = 0
    size: int = 1
    control: dist.ProcessGroup | None = None  # over gloo, for Python objects
    background: dist.ProcessGroup | None = None  # the same, for one other thread

    def in_background(self) -> "Cluster":
        return replace(self, control=self.background)

    def say(self, message: str) -> None:
        if self.rank == 0:
            say(message)

    def sum(self, values: torch.Tensor) -> torch.Tensor:
        if self.size > 1:
            dist.all_reduce(values)
        return values

    def spread(self, function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        """Shares the items out. Every rank gets all results, or the same `UserError`."""
        if self.size == 1:
            return [function(item) for item in items]
        mine: list[Result] | UserError
        try:
            mine = [function(item) for item in items[self.rank :: self.size]]
        except UserError as error:
            mine = UserError(str(error))
        shares: list[Any] = [None] * self.size
        dist.all_gather_object(shares, mine, self.control)
        for share in shares:
            if isinstance(share, UserError):
                raise share
        return [shares[i % self.size][i // self.size] for i in range(len(items))]

    def on_first(self, function: Callable[[], Result]) -> Result:
        """Runs `function` on rank 0 while the others wait for its result."""
        return self.spread(lambda _: function(), [None])[0]


@contextmanager
def join(runtime: RuntimeConfig, rendezvous: str | None = None) -> Iterator[Cluster]:
    """Joins the ranks that the environment describes, as torchrun sets it."""
    size = launched_ranks() or 1
    rank = int(os.environ["RANK"]) if size > 1 else 0
    device = pick_device(runtime, int(os.environ.get("LOCAL_RANK", 0)))
    dtype = pick_dtype(runtime, device)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    else:
        machine.keep_freed_memory()
    if size == 1:
        yield Cluster(device, dtype)
        return

    if interface := machine.interface_for_gloo():
        os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    dist.init_process_group(backend, rendezvous, rank=rank, world_size=size)
    try:
        groups = (dist.new_group(backend="gloo", timeout=PREPARATION_TIMEOUT) for _ in range(2))
        yield Cluster(device, dtype, rank, size, *cast(Iterator[dist.ProcessGroup], groups))
    finally:
        dist.destroy_process_group()
