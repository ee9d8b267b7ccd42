"""A model spread over a cluster, which takes packed batches and gives gradients or scores."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, cast

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import FSDPModule

from trainer.config.model import ModelConfig
from trainer.config.schema import RuntimeConfig
from trainer.data.loader import Slot
from trainer.data.packing import Batch
from trainer.model import blocked
from trainer.model.attention import Attend, BlockSparse, PerDocument
from trainer.model.dropout import StepDropout
from trainer.model.llama import Layer, Llama
from trainer.model.positions import positions_at
from trainer.parallel.cluster import Cluster
from trainer.parallel.context import PerHeldDocument, WithAllKeys, held_by
from trainer.parallel.layout import Layout
from trainer.parallel.output import Output
from trainer.parallel.parts import Call, Part, keep_only
from trainer.parallel.pipeline import Pipeline
from trainer.parallel.sharding import shard_weights, split_tensors
from trainer.parallel.working_copy import WorkingCopy


class Engine:
    def __init__(
        self, config: ModelConfig, runtime: RuntimeConfig, layout: Layout, cluster: Cluster
    ) -> None:
        """Allocates this rank's share of the weights, without values."""
        self.cluster, self._planned, self._runtime = cluster, layout, runtime
        self._on_gpu = cluster.device.type == "cuda"
        is_rounded = cluster.dtype == torch.bfloat16 and config.positions == "rope"
        self._in_blocks = is_rounded and not self._on_gpu
        self._compiled = self._on_gpu if runtime.compile is None else runtime.compile
        if self._compiled or self._on_gpu:
            torch._dynamo.config.recompile_limit = 64  # each segment may bring a new batch shape
        self._mesh = cache(self._new_mesh)
        self.fit(seq_len=1)

        with torch.device("meta"):
            self.model = working = Llama(config)
            if cluster.size == 1 and cluster.dtype != torch.float32:
                working = Llama(config).to(cluster.dtype)
        for layer in working.layers:
            cast(Layer, layer).recompute = runtime.activation_checkpointing
            if self._compiled:
                layer.compile(dynamic=False)
        own = range(cluster.rank // layout.ranks_a_stage, layout.parts, layout.pipeline)
        self._parts = [Part(working, number, layout.parts) for number in own]
        self.pipeline: Pipeline | None = None
        if cluster.size > 1:
            self._spread(config, layout)
        self._working = working
        self.allocate()

    def allocate(self) -> None:
        self.model.to_empty(device=self.cluster.device)
        self._copy = WorkingCopy(self.model, self._working, self.cluster.device)

    def fit(self, seq_len: int) -> None:
        """Takes the layout for sequences of this length. The weights stay where they are."""
        self.layout = layout = self._planned.at(seq_len)
        sizes = {"data": layout.data, "context": layout.context}
        self._context = self._mesh(**sizes)["context"] if layout.context > 1 else None
        self.slot = Slot(
            self.cluster.rank // (layout.context * layout.tensor) % layout.data,
            layout.data,
            self._runtime.micro_batch_tokens,
            layout.batch_multiple,
            layout.pipeline,
        )

    def backward(
        self,
        batches: Sequence[Batch],
        dropout: StepDropout | None = None,
        loss: Callable[[Output, Batch], Tensor] = lambda output, _: output.summed_loss(),
        count: Callable[[Batch], int] = lambda batch: batch.real_tokens,
    ) -> Tensor:
        """Accumulates the gradient of `loss`, or of its first entry, over the `count` of all
        ranks' batches. Returns this rank's part of that mean: the cluster's sum is the whole."""
        layout = self.layout
        counted = self.cluster.sum(torch.tensor(sum(map(count, batches)), device="cpu"))
        items = max(1, int(counted) * layout.data // layout.ranks)
        scale = layout.data * layout.context / items  # FSDP takes the mean over those ranks
        parts: list[Tensor] = []

        def finish(batch: Batch, output: Output) -> Tensor:
            parts.append((found := scale * loss(output, batch)).detach())
            return found.flatten()[0].clone()

        calls = (self._call(b, partial(finish, b), self._on_gpu, dropout) for b in batches)
        self._copy.refresh()
        if self.pipeline:
            self.pipeline.backward(list(calls))
        else:
            for number, call in enumerate(calls, start=1):
                if isinstance(whole := self._parts[0], FSDPModule):
                    whole.set_requires_all_reduce(number == len(batches))
                whole(None, call).backward()
                self._copy.collect_gradients()
        own = sum(parts, torch.zeros((), device=self.cluster.device))
        return own / (layout.ranks_a_stage * layout.context)

    @torch.no_grad()
    def infer(self, batch: Batch, measure: Callable[[Output], Any]) -> Any:
        """The measure of a batch of any size, on one of the ranks that were given it, or None."""
        self._copy.refresh()
        call = self._call(batch, measure, block_sparse=False)
        with torch.compiler.set_stance("force_eager"):  # batches of every shape come this way
            found = self.pipeline.forward(call) if self.pipeline else self._parts[0](None, call)
        is_first = self.cluster.rank % (self.layout.context * self.layout.tensor) == 0
        return found if is_first else None

    def reshard(self) -> None:
        """After `infer`, FSDP still holds layers whole, in the dtype of computation."""
        for module in (module for part in self._parts for module in part.modules()):
            if isinstance(module, FSDPModule):
                module.reshard()

    def _spread(self, config: ModelConfig, layout: Layout) -> None:
        mesh = self._mesh(replicate=layout.replicas, shard=layout.shards * layout.context)
        data_mesh = mesh["replicate", "shard"] if layout.replicas > 1 else mesh["shard"]
        keep_only(self.model, self._parts)
        for part in self._parts:
            if layout.tensor > 1:
                split_tensors(part, config, mesh["tensor"])
            shard_weights(part, data_mesh, self.cluster.dtype, layout.pipeline > 1)
        if layout.pipeline > 1:
            device, dtype = self.cluster.device, self.cluster.dtype

            def between(call: Call) -> Tensor:
                tokens = len(call.tokens_T) // layout.tensor
                return torch.empty(tokens, config.dim, dtype=dtype, device=device)

            self.pipeline = Pipeline(self._parts, config, mesh["pipeline"], device, between)

    def _call(
        self,
        batch: Batch,
        finish: Callable[[Output], Any],
        block_sparse: bool,
        dropout: StepDropout | None = None,
    ) -> Call:
        """Puts this rank's tokens of the batch on its device."""
        layout, device, tokens = self.layout, self.cluster.device, len(batch.inputs)
        held = held_by(self.cluster.rank // layout.tensor % layout.context, layout.context, tokens)
        places = np.concatenate([np.arange(stretch.start, stretch.stop) for stretch in held])
        arrays = (batch.inputs[places], batch.positions[places], batch.targets[places], places)
        tokens_T, positions_T, targets_T, places_T = (
            torch.from_numpy(array).to(device, non_blocking=True) for array in arrays
        )
        attend: Attend
        if block_sparse:
            attend = BlockSparse(places_T, positions_T, tokens)
        elif self._context is not None:
            attend = PerHeldDocument(batch.lengths, held)
        elif self._in_blocks and max(batch.lengths) <= blocked.MAX_LENGTH:
            attend = blocked.Blocked(batch.positions, self.cluster.dtype)
        else:
            attend = PerDocument(batch.lengths)
        group: dist.ProcessGroup | None = None
        if self._context is not None:
            attend, group = WithAllKeys(attend, self._context), self._context.get_group()
        masks = []
        if dropout and dropout.rate:
            ranks = layout.tensor  # they split the tokens of the residual stream
            serials = np.split(batch.serials[places], ranks)[self.cluster.rank % ranks]
            masks = dropout.of_layers(serials, self.model.config, device)
        return Call(
            tokens_T,
            positions_at(positions_T, self.model.config),
            attend,
            masks,
            lambda head: finish(Output(head, targets_T, places_T, tokens, group, self._compiled)),
        )

    def _new_mesh(self, **middle: int) -> DeviceMesh:
        sizes = {"pipeline": self._planned.pipeline, **middle, "tensor": self._planned.tensor}
        shape, names = tuple(sizes.values()), tuple(sizes)
        return init_device_mesh(self.cluster.device.type, shape, mesh_dim_names=names)
