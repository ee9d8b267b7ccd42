"""Mixed precision for a lone process, which FSDP does for several, at more cost."""

import torch
from torch import nn


class WorkingCopy:
    """The weights in the dtype of computation. Does nothing if they are the model's own."""

    def __init__(self, model: nn.Module, working: nn.Module, device: torch.device) -> None:
        self._pairs = []
        if working is not model:
            copies = working.to_empty(device=device).parameters()
            self._pairs = list(zip(model.parameters(), copies, strict=True))

    @torch.no_grad()
    def refresh(self) -> None:
        for weight, copy in self._pairs:
            copy.copy_(weight)

    def collect_gradients(self) -> None:
        """Adds them up in float32."""
        for weight, copy in self._pairs:
            assert copy.grad is not None
            weight.grad = copy.grad.float() if weight.grad is None else weight.grad.add_(copy.grad)
            copy.grad = None
