"""The wider architecture, or the reason why there is none with the nearest that would work."""

import math

from crawlmill.errors import UserError
from trainer.config.model import ModelConfig
from trainer.pretrained.four_bit import MIN_BLOCK
from trainer.pretrained.origin import HubModel, Origin


def wider(
    origin: Origin, is_four_bit: bool, dim: int, ffn_dim: int | None, heads: int | None
) -> ModelConfig:
    """The head size stays, since RoPE and the scale of the scores depend on it."""
    old = origin.model
    ffn_dim, heads = ffn_dim or old.ffn_dim, heads or old.heads
    block = MIN_BLOCK if is_four_bit else 1
    in_blocks = f"4-bit weights are stored in blocks of {MIN_BLOCK}"
    group = old.heads // old.kv_heads
    if any(size % block for size in (old.dim, old.ffn_dim, old.heads * old.head_size)):
        raise UserError(f"{in_blocks}, which do not divide this model's own widths")
    if heads != old.heads and old.positions == "alibi":
        raise UserError(f"ALiBi's slopes follow from the number of heads; keep {old.heads}")
    if heads != old.heads and old.head_size % block:
        raise UserError(f"{in_blocks}, which do not divide a head; keep {old.heads} heads")

    why = "each KV head serves equally many"
    _require("--heads", heads, old.heads, [group, old.kv_heads], why)
    _require("--ffn-size", ffn_dim, old.ffn_dim, [block], in_blocks)
    is_llama = not isinstance(origin, HubModel) or origin.settings["model_type"] == "llama"
    reasons = [in_blocks] * is_four_bit
    reasons += [f"transformers' Llama needs a multiple of its {heads} heads"] * is_llama
    step = math.lcm(block, heads if is_llama else 1)
    _require("--hidden-size", dim, old.dim, [step], ", and ".join(reasons))
    if (dim, ffn_dim, heads) == (old.dim, old.ffn_dim, old.heads):
        raise UserError(f"the model has that shape already; the next hidden size is {dim + step}")

    kv_heads = old.kv_heads if heads % group else heads // group
    changes = {"dim": dim, "ffn_dim": ffn_dim, "heads": heads, "kv_heads": kv_heads}
    return old.model_copy(update=changes | {"head_dim": old.head_size})


def _require(option: str, wanted: int, old: int, steps: list[int], why: str) -> None:
    """`wanted` must be at least `old`, and a multiple of one of the steps."""
    if wanted >= old and any(wanted % step == 0 for step in steps):
        return
    above = min((max(wanted, old) // step + 1) * step for step in steps)
    below = max(wanted // step * step for step in steps)
    nearest = f"{below} or {above}" if below > old else str(above)
    why = why if wanted >= old else f"the model has {old} already"
    raise UserError(f"{option} {wanted} cannot work: {why}. The nearest that can: {nearest}")
