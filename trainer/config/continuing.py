"""What takes the place of a preset's choices for random weights, given a model to start from."""

import math
from typing import Any

from trainer.config.schema import Config
from trainer.pretrained.origin import HubModel, Origin

SCHEDULE_KEYS = {"warmup_steps", "decay", "decay_share", "final_lr_share"}
"""Of the optimizer's keys, those that stay the preset's."""
HUB_LR = 3e-5
SHARE_OF_PEAK = 0.1


def optimizer_after(parent: Origin, batch_tokens: int) -> dict[str, Any]:
    """A run's own optimizer, near the rate at which it ended, and lower for a smaller batch."""
    if isinstance(parent, HubModel):
        return {"name": "adamw", "lr": HUB_LR}
    config: Config = parent.run.config()
    noise = min(1, math.sqrt(batch_tokens / config.train.batch_tokens))
    lr = float(f"{config.optimizer.lr * SHARE_OF_PEAK * noise:.3g}")
    return config.optimizer.model_dump(exclude=SCHEDULE_KEYS) | {"lr": lr}
