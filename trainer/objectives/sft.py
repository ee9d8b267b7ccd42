"""Supervised fine-tuning: predict the assistant's tokens, and the token that ends each reply."""

from dataclasses import replace

from torch import Tensor

from trainer.chat.format import Encoded
from trainer.data.packing import IGNORED, Batch, Piece, round_up
from trainer.evaluation.scoring import score
from trainer.objectives.examples import SIZE_MULTIPLE, OnExamples
from trainer.parallel.output import Output
from trainer.post.examples import replies_piece


class Sft(OnExamples):
    def piece(self, side: Encoded) -> Piece:
        return replies_piece(side)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        if output.targets_T.is_cpu and not output.compiled:  # prompts need no logits
            is_ignored = output.targets_T == IGNORED
            size = round_up(max(1, int((~is_ignored).sum())), SIZE_MULTIPLE)
            kept = is_ignored.argsort(stable=True)[:size]
            head = replace(output.head, hidden_TD=output.head.hidden_TD[kept])
            output = replace(output, head=head, targets_T=output.targets_T[kept])
        return super().loss(output, batch)

    def evaluate(self) -> dict[str, float]:
        if not (pieces := self.pieces(self.held_out)):
            return {}
        tokens = sum(int((piece.targets != IGNORED).sum()) for piece in pieces)
        return {"held_out_loss": float(score(self.engine, pieces).nll.sum()) / tokens}
