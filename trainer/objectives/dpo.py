"""Direct preference optimization, with Llama 3's two changes.

The token that ends a reply is in both replies, so the loss would push it both ways: it is masked.
The chosen reply's NLL is added, or its likelihood would fall along with the rejected one's.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from trainer.chat.format import Encoded
from trainer.checkpoint import weights
from trainer.data.packing import IGNORED, Piece
from trainer.files import remembered
from trainer.objectives.pairs import OnPairs
from trainer.parallel.engine import Engine
from trainer.parallel.output import Output
from trainer.post.examples import replies_piece
from trainer.tokenizer.codec import Tokenizer


class Dpo(OnPairs):
    def piece(self, side: Encoded) -> Piece:
        return replies_piece(side, with_ends=not self.post.mask_formatting)

    def by_token(self, output: Output) -> Tensor:
        return -output.token_losses()

    def prepare(self, tokenizer: Tokenizer, engine: Engine) -> None:
        """The parent is the reference. It scores the pairs once, and then needs no memory."""
        super().prepare(tokenizer, engine)
        pairs = self.training + self.held_out
        used = sorted({number for step in self.plan for number in step})
        used += range(len(self.training), len(pairs))

        def score() -> list[list[float]]:
            engine.cluster.say(f"scoring {len(used):,} pairs with the reference model")
            self.parent().load_into(weights(engine.model))
            parts = used[: len(used) - len(self.held_out)], used[len(used) - len(self.held_out) :]
            # Batched as `evaluate` does, the held-out pairs start with margins of exactly 0.
            return [row for part in parts for row in self.totals([pairs[n] for n in part]).tolist()]

        key = str([self.identity, self.post.mask_formatting, used])
        self._reference_P2 = torch.zeros(len(pairs), 2)
        found = remembered(self.run.path / "reference.json", key, score)
        self._reference_P2[used] = torch.tensor(found)
        chosen = (self.piece(pair.sides[0]) for pair in pairs)
        self._tokens_P = torch.tensor([max(1, int((c.targets != IGNORED).sum())) for c in chosen])

    def losses_and_margins(self, totals_P2: Tensor, pairs: Sequence[int]) -> tuple[Tensor, Tensor]:
        numbers = torch.tensor(pairs, dtype=torch.int64)
        gains_P2 = totals_P2 - self._reference_P2[numbers].to(totals_P2)
        margins_P = self.post.beta * (gains_P2[:, 0] - gains_P2[:, 1])
        nll_P = -totals_P2[:, 0] / self._tokens_P[numbers].to(totals_P2)
        return -F.logsigmoid(margins_P) + self.post.nll * nll_P, margins_P
