"""Following a copy to the document that stays, where the one that beat it lost in a later stage.

A partition's documents are here the removed ones that name a winner, with the `stage` that did so.
In the verdicts, `ref` is a winner that was beaten, and `winner` stands for it after `stage`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.corpus.exchange import VERDICTS, Partition, Step, column, distinct

FIELDS = ("winner", "winner_ref", "stage")


def steps(stages: int) -> list[Step]:
    """A winner can lose once in each stage after its own."""
    return [ask, *[forward] * (stages - 2), answer]


def ask(partition: Partition) -> None:
    winners = distinct(partition.documents(*FIELDS).select(FIELDS))
    winners = winners.append_column("ref", winners["winner_ref"])
    winners = winners.append_column("asker", pa.array(np.full(len(winners), partition.index)))
    partition.send("questions", winners, partition.home(column(winners, "ref")))


def forward(partition: Partition) -> None:
    questions = _followed(partition)
    partition.send("questions", questions, partition.home(column(questions, "winner_ref")))


def answer(partition: Partition) -> None:
    moved = _followed(partition).filter(pc.field("ref") != pc.field("winner_ref"))
    partition.send(VERDICTS, moved.select(["ref", "winner", "stage"]), column(moved, "asker"))


def _followed(partition: Partition) -> pa.Table:
    questions, losers = partition.received("questions"), partition.documents(*FIELDS)
    rows = pc.index_in(questions["winner_ref"], losers["ref"].combine_chunks())
    further = {name: pc.coalesce(losers[name].take(rows), questions[name]) for name in FIELDS}
    return pa.table(further | {name: questions[name] for name in ("ref", "asker")})
