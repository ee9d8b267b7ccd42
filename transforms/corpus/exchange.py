"""Stages that judge a document by the whole corpus, without any worker holding all of it.

The corpus is dealt out to partitions. Each is home to some documents and owns a range of hashes.
A stage is a fixed list of steps. Every partition runs each step once, and the tables that it sends
wait at their partitions until a later step receives them. Only keys travel, never text.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from transforms.corpus import shuffle
from transforms.corpus.shuffle import Chunk
from transforms.document import Document
from transforms.stage import Removal, Stage
from transforms.text.hashing import Hashes, hash_text

Refs = NDArray[np.int64]
"""A document's `ref` is its row number in the whole corpus. No result may depend on its value.

A document that an earlier corpus holds has a negative one."""

Load = Callable[[list[str]], pa.Table]


class Keys(NamedTuple):
    """Where a partition finds its keys."""

    left: Load
    """Of the documents that no earlier stage removed, by `ref`."""
    judged_out: Load
    """Of those that a filter removed, for a stage that `counts_removed`."""
    held: Load | None = None
    """Its share of what earlier corpora hold. A key that they lack is null."""
    rejected: Load | None = None
    """Its share of what their neighbours cost a place in those, under the same recipe."""
    rules: Load | None = None
    """Its share of the input's robots.txt and tdmrep.json files."""


class Partition:
    def __init__(
        self, index: int, first_refs: Refs, keys: Keys, inbox: Iterable[Chunk], relays: bool = False
    ) -> None:
        """With `relays`, its chunks must pass through `shuffle.relayed` before the next step."""
        self.index = index
        self.count = len(first_refs)
        self.keys = keys
        self._first_refs = first_refs
        self._relays = relays
        self._outbox: list[Chunk] = []
        self._inbox: dict[str, list[pa.Table]] = defaultdict(list)
        for chunk in inbox:
            self._inbox[chunk.channel].append(shuffle.unpacked(chunk))

    def run(self, step: "Step") -> list[Chunk]:
        """What the step sent, and what it left for a later one."""
        step(self)
        for channel in list(self._inbox):
            self.keep(channel, self.received(channel))
        return self._outbox

    def documents(self, *columns: str) -> pa.Table:
        """`ref` and other keys of the documents here that no earlier stage removed, by `ref`."""
        return self.keys.left(["ref", *columns])

    def with_held(self, *columns: str) -> pa.Table:
        """`documents`, after this partition's share of those that earlier corpora hold."""
        own = self.documents(*columns)
        if not self.keys.held:
            return own
        held = self.keys.held(list(columns))
        refs = -1 - self.index - self.count * np.arange(len(held))[::-1]
        return pa.concat_tables([held.add_column(0, "ref", pa.array(refs)).cast(own.schema), own])

    def received(self, channel: str) -> pa.Table:
        """The rows sent here on a channel in earlier steps, in no particular order."""
        return pa.concat_tables(self._inbox.pop(channel)).combine_chunks()

    def look_up(self, refs: Refs, *columns: str) -> pa.Table:
        """The rows of `with_held` for some documents that are at home here."""
        documents = self.with_held(*columns)
        return documents.take(np.searchsorted(column(documents, "ref"), refs))

    def send(self, channel: str, table: pa.Table, to: NDArray[np.integer] | int) -> None:
        """Sends each row to its partition.

        It always sends to itself, if only an empty table, so that it knows the columns of each
        channel in the next step.
        """
        targets = np.broadcast_to(to, len(table))
        if self._relays or self.index not in targets:
            self._outbox.append(shuffle.empty(self.index, channel, table.schema))
        if self._relays:
            self._outbox += shuffle.to_relays(channel, table, targets, self.index, self.count)
        else:
            self._outbox += shuffle.direct(channel, table, targets)

    def keep(self, channel: str, table: pa.Table) -> None:
        """Holds a table for a later step of this partition."""
        if len(table):
            self._outbox += shuffle.direct(channel, table, np.full(len(table), self.index))
        else:
            self._outbox.append(shuffle.empty(self.index, channel, table.schema))

    def broadcast(self, channel: str, table: pa.Table) -> None:
        """Its cost is the square of the partitions. `totals` adds up counts without that."""
        rows = np.tile(np.arange(len(table)), self.count)
        self.send(channel, table.take(rows), np.repeat(np.arange(self.count), len(table)))

    def home(self, refs: Refs) -> NDArray[np.int32]:
        homes = np.searchsorted(self._first_refs, refs, side="right") - 1
        return np.where(refs < 0, (-1 - refs) % self.count, homes).astype(np.int32)

    def owner(self, hashes: Hashes) -> NDArray[np.int32]:
        return (hashes % np.uint64(self.count)).astype(np.int32)


Step = Callable[[Partition], None]

VERDICTS = "verdicts"
"""The channel on which a stage's last step sends rows to the home of their `ref`.

A row whose `removed` is true takes its document out of the later stages. In a stage that
`replaces`, `winner` and `winner_ref` name the document in whose favour it goes."""


class CorpusStage(Stage):
    """A stage that sees the keys of all documents that passed the filters."""

    replaces: ClassVar[bool] = False
    """Whether it removes copies. Such stages run after the others, whose removals are final."""
    follows_dedup: ClassVar[bool] = False
    """Whether it runs after those all the same, since copies would skew what it does."""
    counts_removed: ClassVar[bool] = False
    """Whether it also needs the keys of the documents that a filter removed."""
    lasting_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that a corpus stores, so that this stage can compare a later crawl with it."""

    def needs_corpus(self) -> bool:
        """False where the settings let this stage do without the dedup phase."""
        return True

    def key_settings(self) -> dict[str, Any]:
        """The settings that an earlier corpus must share for its `lasting_keys` to serve."""
        return {}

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


SAME_PAGE = ["digest", "length"]
"""The common keys that are equal only for the very same URL and text."""


def common_keys(documents: Sequence[Document]) -> dict[str, pa.Array]:
    return {
        "id": pa.array([d.id for d in documents], pa.large_string()),
        "date": pa.array([d.date for d in documents], pa.timestamp("us", "UTC")),
        "length": pa.array([len(d.text) for d in documents], pa.int32()),
        "digest": pa.array(map(_digest, documents), pa.uint64()),
        "language": pa.array([hash_text(d.language) for d in documents], pa.uint64()),
    }


def _digest(document: Document) -> int:
    return xxh3_64_intdigest(f"{document.url} ".encode() + document.body.utf8)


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


def best_first(table: pa.Table, *keys: str | tuple[str, str]) -> pa.Table:
    """Sorted by `keys`, and then with what earlier corpora hold before the best of the rest."""
    order = [(key, "ascending") if isinstance(key, str) else key for key in keys]
    table = table.append_column("is_held", pa.array(column(table, "ref") < 0))
    order += [("is_held", "descending"), *BEST_FIRST.items(), ("ref", "ascending")]
    return table.sort_by(order).drop_columns("is_held")


def replacements(table: pa.Table, winners: NDArray[np.intp]) -> pa.Table:
    """A verdict for each row, given the row that stands for it."""
    verdicts = {
        "ref": table["ref"],
        "removed": winners != np.arange(len(table)),
        "winner": table["id"].take(winners),
        "winner_ref": table["ref"].take(winners),
    }
    return pa.table(verdicts)


def flattened(table: pa.Table, name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The items of a column of lists, and the row of each."""
    lists = table[name].combine_chunks()
    lengths = lists.value_lengths().fill_null(0).to_numpy()
    return lists.flatten().to_numpy(), np.repeat(np.arange(len(table)), lengths)


def list_array(lists: Sequence[NDArray[Any]], dtype: type[np.generic]) -> pa.Array:
    values = np.concatenate([np.empty(0, dtype), *lists], dtype=dtype, casting="unsafe")
    return pa.LargeListArray.from_arrays(np.cumsum([0, *map(len, lists)]), values)


def where(table: pa.Table, chosen: NDArray[np.bool_]) -> pa.Table:
    return table.filter(pa.array(chosen))
