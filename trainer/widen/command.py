"""Writes the wider model in its source's own format, and measures what changed."""

from dataclasses import dataclass
from pathlib import Path

from crawlmill.atomic import new_folder
from crawlmill.errors import UserError
from trainer.config.model import ModelConfig
from trainer.pretrained.origin import OwnModel, find_origin
from trainer.pretrained.weights import Weights
from trainer.pretrained.writing import write_like
from trainer.widen.growth import Growth
from trainer.widen.probe import TOKENS, probe_logits
from trainer.widen.shape import wider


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
        grown = ((name, growth.widened(name, source.read(name))) for name in source.shapes)
        write_like(origin, growth.model, grown, folder)
        difference = probe_logits(source) - probe_logits(Weights(find_origin(str(folder))))
    return Outcome(origin.model, growth.model, float(difference.abs().max()))
