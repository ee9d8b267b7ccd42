"""Adding up rows of counts over the whole corpus, in three steps of a `CorpusStage`.

A partition offers its counts by key, each key's owner answers with the sums, and it looks them
up. They are integers, so no sum depends on the order of its terms.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from transforms.corpus.exchange import Partition, column
from transforms.text.hashing import Hashes

Counts = NDArray[np.int64]


def offer(partition: Partition, keys: Hashes, counts: Counts) -> None:
    """`counts` has a row for each of the keys, which may repeat."""
    keys, _, sums = _summed(keys, counts)
    table = _table(keys, sums).append_column(
        "sender", pa.array(np.full(len(keys), partition.index))
    )
    partition.send("counts", table, partition.owner(keys))


def answer(partition: Partition) -> None:
    offers = partition.received("counts")
    keys, groups, sums = _summed(column(offers, "key"), _counts(offers))
    partition.send("totals", _table(keys[groups], sums[groups]), column(offers, "sender"))


class Totals:
    """The corpus's sums for the keys that this partition offered."""

    def __init__(self, partition: Partition) -> None:
        table = partition.received("totals").sort_by("key")
        self._keys, self._counts = column(table, "key"), _counts(table)

    def __getitem__(self, keys: Hashes) -> Counts:
        return self._counts[np.searchsorted(self._keys, keys)]


def _summed(keys: Hashes, counts: Counts) -> tuple[Hashes, NDArray[np.intp], Counts]:
    keys, groups = np.unique(keys, return_inverse=True)
    sums = np.zeros((len(keys), counts.shape[1]), np.int64)
    np.add.at(sums, groups, counts)
    return keys, groups, sums


def _table(keys: Hashes, counts: Counts) -> pa.Table:
    rows = pa.FixedSizeListArray.from_arrays(counts.ravel(), counts.shape[1])
    return pa.table({"key": keys, "counts": rows})


def _counts(table: pa.Table) -> Counts:
    rows = table["counts"].combine_chunks()
    return rows.flatten().to_numpy().reshape(len(table), rows.type.list_size)
