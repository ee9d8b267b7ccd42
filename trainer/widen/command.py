"""Writes the wider model in its source's own format, and measures what changed."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from crawlmill.atomic import new_folder, write_json
from crawlmill.errors import UserError
from trainer.checkpoint import Checkpoint
from trainer.config.model import ModelConfig
from trainer.pretrained.four_bit import FourBit
from trainer.pretrained.origin import HubModel, OwnModel, find_origin
from trainer.pretrained.weights import Weights, public_name, write_files
from trainer.run import FORMAT_VERSION, Run
from trainer.tokenizer.codec import copy_tokenizer
from trainer.widen.growth import Growth
from trainer.widen.probe import TOKENS, probe_logits
from trainer.widen.shape import wider

FILE_BYTES = 500_000_000


@dataclass(frozen=True)
class Outcome:
    old: ModelConfig
    new: ModelConfig
    logit_difference: float

    def render(self) -> str:
        names = {
            "hidden size": "dim",
            "FFN size": "ffn_dim",
            "heads": "heads",
            "KV heads": "kv_heads",
            "parameters": "parameters",
        }
        sizes = (
            f"{name:<13}{getattr(self.old, key):,} -> {getattr(self.new, key):,}"
            for name, key in names.items()
        )
        difference = f"{self.logit_difference:.2g}, in float32 on {TOKENS} random tokens"
        return "\n".join([*sizes, f"largest logit difference {difference}"])


def widen(
    location: str,
    out: Path,
    dim: int,
    ffn_dim: int | None = None,
    heads: int | None = None,
    keeps_function: bool = True,
    seed: int = 0,
) -> Outcome:
    source = Weights(origin := find_origin(location))
    home = origin.run.path if isinstance(origin, OwnModel) else origin.folder
    if out.resolve().is_relative_to(home.resolve()):
        raise UserError(f"--out must lie outside {home}, which is never changed")
    shape = wider(origin, source.is_four_bit, dim, ffn_dim, heads)
    growth = Growth(origin.model, shape, keeps_function, seed, source.is_four_bit)
    with new_folder(out) as folder:
        if isinstance(origin, OwnModel):
            _write_run(origin, growth.model, _tensors(source, growth), Run(folder))
        else:
            _write_hub_model(origin, growth.model, _tensors(source, growth), folder)
        difference = probe_logits(source) - probe_logits(Weights(find_origin(str(folder))))
    return Outcome(origin.model, growth.model, float(difference.abs().max()))


def _tensors(source: Weights, growth: Growth) -> Iterator[dict[str, Tensor]]:
    for name in source.shapes:
        weight = growth.widened(name, source.read(name))
        key = name if isinstance(source.origin, OwnModel) else public_name(name)
        yield weight.tensors(key) if isinstance(weight, FourBit) else {key: weight}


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
