"""Scores pieces of text under any kind of parallelism. Every measure is built on this."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from trainer.data.packing import Piece, pack, round_up
from trainer.parallel.engine import Engine
from trainer.parallel.output import Output


class Scores(NamedTuple):
    nll: np.ndarray  # of each piece's targets together, in nats
    greedy: np.ndarray  # whether greedy decoding gives exactly those targets


Scorer = Callable[[Sequence[Piece]], Scores]


def score(engine: Engine, pieces: Sequence[Piece]) -> Scores:
    nll, misses = totals_by_piece(engine, pieces, Output.losses_and_misses, measures=2)
    return Scores(nll, misses == 0)


def totals_by_piece(
    engine: Engine,
    pieces: Sequence[Piece],
    by_token: Callable[[Output], list[torch.Tensor]],
    measures: int = 1,
) -> np.ndarray:
    """A row for each measure. Every rank passes the same pieces, and gets the totals of all."""
    slot = engine.slot
    groups = _fill_batches(pieces, slot.micro_batch_tokens)
    # FSDP needs the same number of passes from every rank, so some may get an empty batch.
    groups += [[]] * (-len(groups) % slot.ranks)
    totals = torch.zeros(measures, len(pieces), dtype=torch.float64)
    for group in groups[slot.rank :: slot.ranks]:
        lengths = [len(pieces[number]) for number in group]
        size = round_up(max(1, sum(lengths)), slot.multiple)
        if found := engine.infer(pack([pieces[number] for number in group], size), by_token):
            owners = torch.from_numpy(np.repeat(np.array(group, np.int64), lengths))
            totals.index_add_(1, owners, torch.stack(found).cpu().double()[:, : sum(lengths)])
    engine.reshard()
    return engine.cluster.sum(totals).numpy()


def _fill_batches(pieces: Sequence[Piece], capacity: int) -> list[list[int]]:
    groups: list[list[int]] = []
    room = 0
    for number, piece in enumerate(pieces):
        if len(piece) > room:
            groups.append([])
            room = capacity
        groups[-1].append(number)
        room -= len(piece)
    return groups
