"""A base config grown or shrunk to any size and compute budget."""

import math
from collections.abc import Iterator

from crawlmill.errors import UserError
from trainer.config.model import ModelConfig
from trainer.config.schema import Config
from trainer.experiments.folder import changed

# In the paper's sweep the peak rate falls with parameters, and the batch grows with FLOPs.
LR_EXPONENT = math.log(2e-4 / 4e-4) / math.log(16e9 / 40e6)
BATCH_EXPONENT = math.log(4e6 / 250e3) / math.log(1e22 / 6e18)
MIN_STEPS = 20
MAX_DIM = 32_768


def flops_per_token(model: ModelConfig, length: int) -> float:
    return model.flops(1, (length + 1) / 2)


def shapes(base: ModelConfig) -> Iterator[ModelConfig]:
    """By rising width. Depth grows with its square root, and the other proportions stay."""
    group, dim = base.heads // base.kv_heads, 16
    while dim <= MAX_DIM:
        step = max(8, 2 ** (dim.bit_length() - 4))
        kv_heads = max(1, round(dim / base.head_size / group))
        sizes = {
            "dim": dim,
            "layers": max(1, round(base.layers * math.sqrt(dim / base.dim))),
            "ffn_dim": max(1, round(dim * base.ffn_dim / base.dim / step)) * step,
            "kv_heads": kv_heads,
            "heads": kv_heads * group,
            "head_dim": min(base.head_size, 8 * math.ceil(dim / group / 8)),
        }
        yield base.model_copy(update=sizes)
        dim += step


def nearest_shape(base: ModelConfig, parameters: float) -> ModelConfig:
    return min(shapes(base), key=lambda model: abs(math.log(model.parameters / parameters)))


def at_budget(base: Config, model: ModelConfig, flops: float) -> Config:
    """Warm-up and cosine to a tenth of the peak, with the rate and the batch scaled as above."""
    length, own = base.train.seq_len, base.model
    own_flops = flops_per_token(own, length) * base.train.steps * base.train.batch_tokens
    rows = base.train.batch_tokens / length * (flops / own_flops) ** BATCH_EXPONENT
    batch = max(1, round(rows)) * length
    steps = round(flops / flops_per_token(model, length) / batch)
    if steps < MIN_STEPS:
        raise UserError(
            f"{flops:.3g} FLOPs train {model.parameters:,} parameters for only {steps} steps; "
            "use a larger budget or --ratio, or a config with a smaller vocabulary"
        )
    optimizer = {
        "lr": float(
            f"{base.optimizer.lr * (model.parameters / own.parameters) ** LR_EXPONENT:.3g}"
        ),
        "warmup_steps": min(base.optimizer.warmup_steps, steps // 10),
        "decay": "cosine",
        "final_lr_share": 0.1,
    }
    return changed(
        base.model_copy(update={"model": model, "long_context": None, "anneal": None}),
        train={"steps": steps, "batch_tokens": batch, "ramp": ()},
        optimizer=optimizer,
        eval={"every": steps},
    )
