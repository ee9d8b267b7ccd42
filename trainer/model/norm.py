"""The norms. torch fuses RMSNorm on a GPU; on a CPU our own backward saves most of the passes."""

from typing import Any

import torch
from torch import Tensor, nn

from trainer.config.model import ModelConfig


def new_norm(config: ModelConfig) -> nn.Module:
    if config.norm == "layer":
        return nn.LayerNorm(config.dim, config.norm_eps, bias=False)
    return RMSNorm(config.dim, config.norm_eps)


class RMSNorm(nn.RMSNorm):
    def forward(self, x_TD: Tensor) -> Tensor:
        if x_TD.is_cpu and type(x_TD) is Tensor:
            return _RMSNorm.apply(x_TD.float(), self.weight.float(), self.eps).type_as(x_TD)
        return super().forward(x_TD)


class _RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x_TD: Tensor, gain_D: Tensor, eps: float) -> Tensor:
        length_T1 = torch.linalg.vector_norm(x_TD, dim=-1, keepdim=True)
        scale_T1 = (length_T1.square() / len(gain_D) + eps).rsqrt()
        unit_TD = x_TD * scale_T1
        ctx.save_for_backward(unit_TD, scale_T1, gain_D)
        return unit_TD * gain_D

    @staticmethod
    def backward(ctx: Any, grad_TD: Tensor) -> tuple[Tensor, Tensor, None]:
        unit_TD, scale_T1, gain_D = ctx.saved_tensors
        product_TD = grad_TD * unit_TD
        along_T1 = (product_TD @ gain_D)[:, None] / -len(gain_D)
        x_grad = (grad_TD * gain_D).addcmul_(unit_TD, along_T1).mul_(scale_T1)
        return x_grad, product_TD.sum(0), None
