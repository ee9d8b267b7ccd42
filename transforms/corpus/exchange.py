"""Stages that judge a document by the whole corpus, without any worker holding all of it.

The corpus is dealt out to partitions. Each is home to some documents and owns a range of hashes.
A stage is a fixed list of steps. Every partition runs each step once, and the tables that it sends
are what the partitions receive in the next step. Only keys travel, never text.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from transforms.document import Document
from transforms.stage import Removal, Stage
from transforms.text.hashing import Hashes, hash_text

Refs = NDArray[np.int64]
"""A document's `ref` is its row number in the whole corpus. No result may depend on its value.

A document that an earlier corpus holds has a negative one."""

Load = Callable[[list[str]], pa.Table]


class Earlier(NamedTuple):
    """A partition's share of the keys of earlier corpora."""

    held: Load
    rejected: Load
    """`digest` and `length` of what they removed under the same recipe."""


class Chunk(NamedTuple):
    to: int
    channel: str
    data: bytes


class Partition:
    def __init__(
        self,
        index: int,
        first_refs: Refs,
        load: Load,
        inbox: Iterable[Chunk],
        earlier: Earlier | None = None,
    ) -> None:
        self.index = index
        self.count = len(first_refs)
        self.outbox: list[Chunk] = []
        self.earlier = earlier
        self._first_refs = first_refs
        self._load = load
        self._inbox: dict[str, list[pa.Table]] = defaultdict(list)
        for chunk in inbox:
            self._inbox[chunk.channel].append(pa.ipc.open_stream(chunk.data).read_all())

    def documents(self, *columns: str) -> pa.Table:
        """`ref` and other keys of the documents here that no earlier stage removed, by `ref`."""
        return self._load(["ref", *columns])

    def with_held(self, *columns: str) -> pa.Table:
        """`documents`, after this partition's share of those that earlier corpora hold."""
        own = self.documents(*columns)
        if not self.earlier:
            return own
        held = self.earlier.held(list(columns))
        refs = -1 - self.index - self.count * np.arange(len(held))[::-1]
        return pa.concat_tables([held.add_column(0, "ref", pa.array(refs)).cast(own.schema), own])

    def received(self, channel: str) -> pa.Table:
        """The rows sent here on a channel in the step before, in no particular order."""
        return pa.concat_tables(self._inbox.pop(channel)).combine_chunks()

    def send(self, channel: str, table: pa.Table, to: NDArray[np.integer] | int) -> None:
        """Sends each row to its partition.

        It always sends to itself, if only an empty table, so that it runs the next step and
        knows the columns of each channel there.
        """
        targets = np.broadcast_to(to, len(table))
        order = np.argsort(targets, kind="stable")
        bounds = np.searchsorted(targets[order], np.arange(self.count + 1))
        for partition in {self.index, *np.flatnonzero(np.diff(bounds)).tolist()}:
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table.take(order[bounds[partition] : bounds[partition + 1]]))
            self.outbox.append(Chunk(partition, channel, sink.getvalue().to_pybytes()))

    def keep(self, channel: str, table: pa.Table) -> None:
        """Holds a table for this partition's next step."""
        self.send(channel, table, self.index)

    def broadcast(self, channel: str, table: pa.Table) -> None:
        rows = np.tile(np.arange(len(table)), self.count)
        self.send(channel, table.take(rows), np.repeat(np.arange(self.count), len(table)))

    def home(self, refs: Refs) -> NDArray[np.int32]:
        homes = np.searchsorted(self._first_refs, refs, side="right") - 1
        return np.where(refs < 0, (-1 - refs) % self.count, homes).astype(np.int32)

    def owner(self, hashes: Hashes) -> NDArray[np.int32]:
        return (hashes % np.uint64(self.count)).astype(np.int32)


Step = Callable[[Partition], None]

VERDICTS = "verdicts"
"""The channel on which a stage's last step sends rows to the home of their `ref`. A row whose
`removed` is true takes its document out of the later stages."""


class CorpusStage(Stage):
    def needs_corpus(self) -> bool:
        """False where the settings let this stage do without the dedup phase."""
        return True

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        """The columns that the steps need besides `common_keys`, with a row for each document."""
        raise NotImplementedError

    def steps(self, input_bytes: int) -> list[Step]:
        raise NotImplementedError

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        """Carries out the verdict on a document that has one."""
        raise NotImplementedError


BEST_FIRST = {
    "date": "descending",
    "length": "descending",
    "digest": "ascending",
    "id": "ascending",
}
"""Which of several duplicates survives. Documents without a date come last."""


def common_keys(documents: Sequence[Document]) -> dict[str, pa.Array]:
    return {
        "id": pa.array([d.id for d in documents], pa.large_string()),
        "date": pa.array([d.date for d in documents], pa.timestamp("us", "UTC")),
        "length": pa.array([len(d.text) for d in documents], pa.int32()),
        "digest": pa.array([hash_text(f"{d.url} {d.text}") for d in documents], pa.uint64()),
        "language": pa.array([hash_text(d.language) for d in documents], pa.uint64()),
    }


def column(table: pa.Table, name: str) -> NDArray[Any]:
    return table[name].to_numpy()


def leaders(*keys: NDArray[Any]) -> NDArray[np.intp]:
    """For each of some sorted rows, the first row that has the same keys."""
    rows = np.arange(len(keys[0]))
    is_first = rows == 0
    for key in keys:
        is_first[1:] |= key[1:] != key[:-1]
    return np.maximum.accumulate(rows * is_first)


def distinct(table: pa.Table) -> pa.Table:
    return table.group_by(table.column_names, use_threads=False).aggregate([])


def elect(table: pa.Table, *keys: str, newer_beats_held: bool = False) -> pa.Table:
    """Verdicts for every group of several rows with the same keys: the best stays, the rest go."""
    order = [(key, "ascending") for key in keys]
    order += [("date", "descending")] * newer_beats_held
    table = table.append_column("is_held", pa.array(column(table, "ref") < 0))
    table = table.sort_by([*order, ("is_held", "descending"), *BEST_FIRST.items()])
    best = leaders(*(column(table, key) for key in keys))
    sizes = np.bincount(best)[best]
    verdicts = {
        "ref": table["ref"],
        "removed": best != np.arange(len(table)),
        "winner": table["id"].take(best),
        "winner_is_held": table["is_held"].take(best),
        "size": sizes,
    }
    return pa.table(verdicts).filter(pa.array((sizes > 1) & (column(table, "ref") >= 0)))
