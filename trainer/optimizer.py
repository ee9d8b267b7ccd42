"""AdamW, Lion or Muon with gradient clipping, and their state as named tensors."""

import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor

from trainer.config.schema import OptimizerConfig
from trainer.muon import Muon
from trainer.parallel.pipeline import Pipeline


class Lion(torch.optim.Optimizer):
    """Steps by the sign of a blend of momentum and gradient (Chen et al., 2023)."""

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            blend, memory = group["betas"]
            for parameter in group["params"]:
                momentum, gradient = self.state[parameter]["exp_avg"], parameter.grad
                direction = momentum.mul(blend).add_(gradient, alpha=1 - blend).sign_()
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.add_(direction, alpha=-group["lr"])
                momentum.mul_(memory).add_(gradient, alpha=1 - memory)


class Optimizer:
    def __init__(
        self,
        model: nn.Module,
        config: OptimizerConfig,
        pipeline: Pipeline | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        """Muon takes the layers' matrices and leaves the rest to AdamW. It computes in `dtype`."""
        self._parameters = dict(model.named_parameters())
        self._clip_norm, self._pipeline = config.clip_norm, pipeline
        named = self._parameters.items()
        matrices = [p for name, p in named if p.ndim > 1 and name.startswith("layers.")]
        tables = [p for name, p in named if p.ndim > 1 and not name.startswith("layers.")]
        decay = config.weight_decay
        groups = [
            {"params": tables, "weight_decay": decay, "lr_share": config.embedding_lr_share},
            {"params": [p for _, p in named if p.ndim == 1], "weight_decay": 0.0, "lr_share": 1},
            {"params": matrices, "weight_decay": decay, "lr_share": 1},
        ]
        self._rules: list[torch.optim.Optimizer] = []
        if config.name == "muon":
            self._rules.append(Muon([groups.pop()], {"momentum": config.momentum, "dtype": dtype}))
        self._rules.append(
            Lion(groups, {"betas": config.betas})
            if config.name == "lion"
            else torch.optim.AdamW(groups, config.lr, config.betas, config.eps, fused=True)
        )
        # Made now, not by the first step, so that a checkpoint has tensors to load into.
        for rule in self._rules:
            for parameter in (p for group in rule.param_groups for p in group["params"]):
                state = rule.state[parameter] = {"exp_avg": torch.zeros_like(parameter)}
                if isinstance(rule, torch.optim.AdamW):
                    state["exp_avg_sq"] = torch.zeros_like(parameter)
                    state["step"] = torch.zeros((), device=parameter.device)

    def state(self) -> dict[str, Tensor]:
        """Shares memory with the optimizer, so loading into it restores the optimizer."""
        return {
            f"{name}.{key}": torch.atleast_1d(value) if key == "step" else value
            for name, parameter in self._parameters.items()
            for rule in self._rules
            for key, value in rule.state.get(parameter, {}).items()
        }

    def clip_gradients(self) -> Tensor:
        """Returns their norm before clipping, the same on every rank."""
        pipeline, named = self._pipeline, self._parameters.items()
        own = [p.grad for name, p in named if not pipeline or pipeline.counts(name)]
        norm = nn.utils.get_total_norm([each for each in own if each is not None], foreach=True)
        norm = norm.full_tensor() if isinstance(norm, DTensor) else norm
        norm = pipeline.norm(norm) if pipeline else norm
        nn.utils.clip_grads_with_norm_(self._parameters.values(), self._clip_norm, norm, True)
        return norm

    def step(self, lr: float) -> None:
        for rule in self._rules:
            for group in rule.param_groups:
                group["lr"] = lr * group["lr_share"]
            rule.step()
            rule.zero_grad()
