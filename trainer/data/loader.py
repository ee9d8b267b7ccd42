"""Deals the rows of each step to sources, and a step's rows to ranks.

Every rank works out the whole step and reads only its own rows, so the data of a step does not
depend on the number of ranks or on the size of a micro-batch.
"""

import math
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from trainer.data.dataset import Dataset
from trainer.data.packing import Batch, pack, round_up
from trainer.data.stream import RowOrder, read_pieces
from trainer.schedule import Segment


@dataclass(frozen=True)
class Slot:
    """One rank's place among the ranks that read different rows, and its batch shape."""

    rank: int = 0
    ranks: int = 1
    micro_batch_tokens: int = 8192
    multiple: int = 1  # of a batch's length, so that tensor and context ranks split it evenly
    stages: int = 1  # of a pipeline, which wants a multiple of this many micro-batches

    def micro_batches(self, segment: Segment) -> tuple[int, int]:
        """Their number in a step and the rows in each, the same on every rank."""
        rows = math.ceil(segment.rows / self.ranks)
        count = math.ceil(rows / max(1, self.micro_batch_tokens // segment.seq_len))
        count = round_up(count, self.stages)
        return count, math.ceil(rows / count)


class Row(NamedTuple):
    number: int  # within the step
    source: str
    position: int  # in the source's stream


@dataclass(frozen=True)
class StepData:
    batches: list[Batch]
    drawn: dict[str, int]  # tokens by source in this step, over all ranks


def deal(shares: Mapping[str, float], dealt: Mapping[str, int], rows: int) -> list[str]:
    """Gives each row to the source that is furthest behind its share of the rows so far."""
    counts = {source: dealt.get(source, 0) for source in shares}
    order = []
    for total in range(sum(counts.values()) + 1, sum(counts.values()) + rows + 1):
        behind = {source: share * total - counts[source] for source, share in shares.items()}
        order.append(max(behind, key=behind.__getitem__))
        counts[order[-1]] += 1
    return order


def steps(
    dataset: Dataset,
    segment: Segment,
    slot: Slot,
    in_run: Mapping[str, int],
    in_segment: Mapping[str, int],
) -> Generator[StepData, None, None]:
    """Its steps without end, after the tokens drawn so far in the run and in the segment."""
    starts = {source: in_run.get(source, 0) - in_segment.get(source, 0) for source in segment.mix}
    # A long-context segment may end at any step, so none of its rows is sure to be drawn.
    planned = 0 if segment.phase == "long_context" else segment.steps * segment.rows
    margin = len(segment.mix)  # of rows by which dealing may fall short of a share
    orders = {
        source: RowOrder(dataset.training[source], segment.seq_len, int(share * planned) - margin)
        for source, share in segment.shares.items()
    }
    dealt = {source: in_segment.get(source, 0) // segment.seq_len for source in segment.mix}

    def next_step() -> StepData:
        rows: list[Row] = []
        drawn = dict.fromkeys(segment.mix, 0)
        for source in deal(segment.shares, dealt, segment.rows):
            position = starts[source] + orders[source][dealt[source]] * segment.seq_len
            rows.append(Row(len(rows), source, position))
            drawn[source] += segment.seq_len
            dealt[source] += 1
        return StepData(_read(dataset, segment, slot, rows[slot.rank :: slot.ranks]), drawn)

    with ThreadPoolExecutor(1, "loader") as pool:
        ahead = pool.submit(next_step)
        while True:
            ready = ahead.result()
            ahead = pool.submit(next_step)
            yield ready


def _read(dataset: Dataset, segment: Segment, slot: Slot, rows: list[Row]) -> list[Batch]:
    count, rows_each = slot.micro_batches(segment)
    size, length = round_up(rows_each * segment.seq_len, slot.multiple), segment.seq_len
    batches = []
    for number in range(count):
        own = rows[number * rows_each : (number + 1) * rows_each]
        spans = [s for row in own for s in dataset.training[row.source].spans(row.position, length)]
        pieces = read_pieces(spans, dataset.tokenizer.bos, dataset.tokenizer.eos)
        places = [range(row.number * length, (row.number + 1) * length) for row in own]
        batches.append(pack(pieces, size, places))
    return batches
