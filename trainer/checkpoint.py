"""Distributed checkpoints made of safetensors and JSON alone, so that loading one runs no code.

    checkpoint.json   format version, architecture, progress, and the size of every file
    model/            one safetensors file a rank
    optimizer/        the same; absent from a final model

Ranks write into a hidden folder, which rank 0 renames once all of them have finished.
"""

import os
import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import torch.distributed.checkpoint as dcp
from pydantic import BaseModel, ValidationError
from torch import Tensor, nn

from crawlmill.atomic import write_text
from crawlmill.errors import UserError
from trainer.config.model import ModelConfig
from trainer.files import parse_versioned
from trainer.parallel.cluster import Cluster
from trainer.progress import CHECKPOINT_VERSION, Progress

warnings.filterwarnings("ignore", "torch.distributed is disabled")  # one process is fine


class Checkpoint(BaseModel):
    format_version: int = CHECKPOINT_VERSION
    model: ModelConfig  # with the RoPE scaling in force at this step
    context_length: int
    progress: Progress
    files: dict[str, int] = {}

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Reads the description, and checks that the tensor files are all there and whole."""
        path = folder / "checkpoint.json"
        try:
            checkpoint = cls.model_validate(
                parse_versioned(path.read_bytes(), path, CHECKPOINT_VERSION)
            )
        except (OSError, ValidationError) as error:
            raise UserError(f"cannot read {path}: {error}") from error
        if wrong := checkpoint.files.items() ^ _sizes(folder).items():
            raise UserError(
                f"the checkpoint {folder} is damaged: {min(wrong)[0]} is missing, cut off or "
                "foreign; restore it, or move the checkpoint away to fall back on the one before"
            )
        return checkpoint

    def write(
        self, folder: Path, parts: Mapping[str, Mapping[str, Tensor]], cluster: Cluster
    ) -> None:
        partial = folder.with_name(f".{folder.name}.partial")
        cluster.on_first(lambda: shutil.rmtree(partial, ignore_errors=True))
        for part, tensors in parts.items():
            writer = dcp.HuggingFaceStorageWriter(str(partial / part), save_distributed=True)
            group = cluster.control
            dcp.save(dict(tensors), storage_writer=writer, process_group=group, no_dist=not group)
        for file in partial.glob(f"*/shard-{cluster.rank + 1:05d}-*"):
            with file.open("rb") as written:  # or a power cut could leave a checkpoint of zeros
                os.fsync(written.fileno())
        cluster.spread(bool, [])  # waits for every rank

        def commit() -> None:
            self.describe(partial)
            partial.rename(folder)

        cluster.on_first(commit)

    def describe(self, folder: Path) -> None:
        """Completes a folder whose tensor files have been written."""
        described = self.model_copy(update={"files": _sizes(folder)})
        write_text(folder / "checkpoint.json", described.model_dump_json(indent=2) + "\n")


def weights(model: nn.Module) -> dict[str, Tensor]:
    """Shares memory with the model, so loading into it restores the model."""
    return {name: parameter.detach() for name, parameter in model.named_parameters()}


def load_into(tensors: Mapping[str, Tensor], folder: Path) -> None:
    """Fills whole or sharded tensors, however the ranks that wrote them were laid out."""
    try:
        reader = dcp.HuggingFaceStorageReader(str(folder))
        dcp.load(dict(tensors), storage_reader=reader, no_dist=True)
    except dcp.CheckpointException as error:
        cause, _ = next(iter(error.failures.values()))
        raise UserError(f"cannot load the tensors in {folder}: {cause}") from error


def _sizes(folder: Path) -> dict[str, int]:
    files = sorted(folder.glob("*/*.safetensors"))
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}
