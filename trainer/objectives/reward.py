"""A reward model: a score at the end of a reply, which should be higher for the chosen one."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

from trainer.chat.format import Encoded
from trainer.data.packing import Piece
from trainer.objectives.pairs import OnPairs
from trainer.parallel.output import Output
from trainer.post.examples import reward_piece


class Reward(OnPairs):
    def piece(self, side: Encoded) -> Piece:
        return reward_piece(side)

    def by_token(self, output: Output) -> Tensor:
        return output.rewards()

    def losses_and_margins(self, totals_P2: Tensor, pairs: Sequence[int]) -> tuple[Tensor, Tensor]:
        margins_P = totals_P2[:, 0] - totals_P2[:, 1]
        return -F.logsigmoid(margins_P), margins_P
