"""What the reward model and DPO share: a loss on the margin of a chosen reply over a rejected."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from trainer.data.packing import Batch
from trainer.evaluation.scoring import totals_by_piece
from trainer.objectives.examples import OnExamples
from trainer.parallel.output import Output
from trainer.post.batches import ExampleBatch
from trainer.post.examples import Example


class OnPairs(OnExamples):
    """P counts pairs. They are numbered through the training ones, and then the held-out."""

    reported = ("loss", "accuracy")

    @abstractmethod
    def by_token(self, output: Output) -> Tensor: ...

    @abstractmethod
    def losses_and_margins(self, totals_P2: Tensor, pairs: Sequence[int]) -> tuple[Tensor, Tensor]:
        """From the totals of `by_token` over each chosen and rejected reply."""

    def count(self, batch: Batch) -> int:
        return len(cast(ExampleBatch, batch).examples)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        pairs = cast(ExampleBatch, batch).examples
        totals = torch.stack([part.sum() for part in self.by_token(output).split(batch.lengths)])
        return self._summed(totals[: 2 * len(pairs)].view(len(pairs), 2), pairs)

    def totals(self, pairs: Sequence[Example]) -> Tensor:
        found = totals_by_piece(self.engine, self.pieces(pairs), lambda o: [self.by_token(o)])
        return torch.from_numpy(found).float().view(-1, 2)

    def evaluate(self) -> dict[str, float]:
        if not (count := len(self.held_out)):
            return {}
        pairs = range(len(self.training), len(self.training) + count)
        loss, accuracy = (self._summed(self.totals(self.held_out), pairs) / count).tolist()
        return {"held_out_loss": loss, "held_out_accuracy": accuracy, "held_out_pairs": count}

    def _summed(self, totals_P2: Tensor, pairs: Sequence[int]) -> Tensor:
        losses_P, margins_P = self.losses_and_margins(totals_P2, pairs)
        wins_P = (margins_P.detach().sign() + 1) / 2  # a tie counts half
        return torch.stack([losses_P.sum(), wins_P.sum()])
