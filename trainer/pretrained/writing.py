"""Writes new weights as the kind of model that they came from: a run, or a Hugging Face folder."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from torch import Tensor

from crawlmill.atomic import write_json
from trainer.checkpoint import Checkpoint
from trainer.config.model import ModelConfig
from trainer.pretrained.four_bit import FourBit
from trainer.pretrained.origin import HubModel, Origin, OwnModel
from trainer.pretrained.weights import Weight, public_name, write_files
from trainer.run import FORMAT_VERSION, Run
from trainer.tokenizer.codec import copy_tokenizer

FILE_BYTES = 500_000_000


def write_like(
    origin: Origin, model: ModelConfig, weights: Iterable[tuple[str, Weight]], folder: Path
) -> None:
    def tensors() -> Iterator[dict[str, Tensor]]:
        for name, weight in weights:
            key = name if isinstance(origin, OwnModel) else public_name(name)
            yield weight.tensors(key) if isinstance(weight, FourBit) else {key: weight}

    if isinstance(origin, OwnModel):
        _write_run(origin, model, tensors(), Run(folder))
    else:
        _write_hub_model(origin, model, tensors(), folder)


def _write_run(
    origin: OwnModel, model: ModelConfig, tensors: Iterator[dict[str, Tensor]], run: Run
) -> None:
    """A finished run, so that every command takes it."""
    run.start(origin.run.config().model_copy(update={"model": model}), origin.run.sources())
    shutil.copytree(origin.tokenizer, run.tokenizer)
    (run.final / "model").mkdir(parents=True)
    write_files(tensors, run.final / "model", FILE_BYTES)
    checkpoint = Checkpoint.read(origin.folder).model_copy(update={"model": model})
    checkpoint.describe(run.final)
    totals = {"steps": checkpoint.progress.step, "tokens": checkpoint.progress.tokens}
    summary = {"format_version": FORMAT_VERSION, **totals, **checkpoint.progress.model_dump()}
    write_json(run.summary_file, summary)


def _write_hub_model(
    origin: HubModel, model: ModelConfig, tensors: Iterator[dict[str, Tensor]], folder: Path
) -> None:
    settings: dict[str, Any] = origin.settings | {
        "hidden_size": model.dim,
        "intermediate_size": model.ffn_dim,
        "num_attention_heads": model.heads,
        "num_key_value_heads": model.kv_heads,
        "head_dim": model.head_size,
        "rms_norm_eps": model.norm_eps,
    }
    if quantised := settings.get("quantization_config"):
        settings["quantization_config"] = quantised | {"bnb_4bit_use_double_quant": False}
    write_json(folder / "config.json", settings)
    copy_tokenizer(origin.folder, folder)
    write_files(tensors, folder, FILE_BYTES)
