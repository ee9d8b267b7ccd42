"""What the model made of a batch, as an objective sees it under every layout."""

from dataclasses import dataclass

import torch.distributed as dist
from torch import Tensor

from trainer.model.loss import Head, summed_over


@dataclass(frozen=True)
class Output:
    """Each result covers the whole batch, is the same on all ranks that were given that batch,
    and has its gradient. Results by token are 0 where the target is ignored."""

    head: Head
    targets_T: Tensor
    places_T: Tensor  # of this rank's tokens in the batch
    tokens: int  # in the batch
    context: dist.ProcessGroup | None  # the ranks that split them
    compiled: bool

    def summed_loss(self, z_loss: float = 0) -> Tensor:
        """Cross-entropy. It costs a third less than the sum of `token_losses`."""
        return summed_over(self.head.loss(self.targets_T, z_loss, self.compiled), self.context)

    def token_losses(self) -> Tensor:
        return self._whole(self.head.token_losses(self.targets_T))

    def rewards(self) -> Tensor:
        """By token, from a model whose `head` is `score`."""
        return self._whole(self.head.rewards(self.targets_T))

    def losses_and_misses(self) -> list[Tensor]:
        """By token and without gradients: the loss, and whether another token was likelier."""
        return [self._whole(values.float()) for values in self.head.score(self.targets_T)]

    def _whole(self, values_T: Tensor) -> Tensor:
        spread = values_T.new_zeros(self.tokens).index_copy(0, self.places_T, values_T)
        return summed_over(spread, self.context)
