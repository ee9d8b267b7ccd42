"""Deals whole examples to steps, and a step's examples to the micro-batches of all ranks.

What a step holds follows from the seed and the data, whatever the layout.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from trainer.data.loader import Slot
from trainer.data.packing import Batch, Piece, pack
from trainer.data.selection import scramble
from trainer.post.examples import Example


@dataclass(frozen=True)
class ExampleBatch(Batch):
    examples: Sequence[int] = ()  # the numbers of those whose pieces it holds, in order

    @classmethod
    def of(
        cls, examples: Sequence[int], pieces: Sequence[Piece], size: int, rows: Sequence[range]
    ) -> "ExampleBatch":
        return cls(**vars(pack(pieces, size, rows)), examples=examples)


def deal(
    examples: Sequence[Example], batch_tokens: int, seed: int
) -> Iterator[tuple[float, list[int]]]:
    """Steps without end, each after the epochs that it completes. No step spans two epochs.

    An epoch has as few steps as `batch_tokens` allows, and they are as even as whole examples
    allow, so its last is no scrap.
    """
    keys = np.array([example.key for example in examples], np.uint64)
    tokens = np.array([example.tokens for example in examples])
    steps = math.ceil(tokens.sum() / batch_tokens)
    for epoch in count():
        order = np.argsort(scramble(scramble(keys, seed), epoch), kind="stable")
        middles = np.cumsum(tokens[order]) - tokens[order] / 2
        places = (middles * steps / tokens.sum()).astype(int)
        done = 0
        for step in np.split(order, np.flatnonzero(np.diff(places)) + 1):
            done += len(step)
            yield epoch + done / len(order), step.tolist()


def spread(lengths: Sequence[int], slot: Slot, batch_tokens: int) -> list[list[int]]:
    """The places of each micro-batch's examples in their step; the longest go first, to the
    emptiest. Rank r takes every `slot.ranks`-th from r."""
    each = math.ceil(batch_tokens / slot.ranks / slot.micro_batch_tokens / slot.stages)
    groups: list[list[int]] = [[] for _ in range(each * slot.stages * slot.ranks)]
    loads = [(0, number) for number in range(len(groups))]
    for place in sorted(range(len(lengths)), key=lambda place: -lengths[place]):
        load, number = loads[0]
        groups[number].append(place)
        heapq.heapreplace(loads, (load + lengths[place], number))
    return groups
