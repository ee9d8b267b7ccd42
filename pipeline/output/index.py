"""`index/`: from the hash of an id, a URL or a `duplicate_of` to the rows that have it.

A file covers some of the tables. It is sorted by `key`, so its statistics name one small row group.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from crawlmill import storage
from pipeline.output.tables import parquet_file
from transforms.personal.redact import untagged
from transforms.text.hashing import hash_texts
from transforms.url_dedup import normalise_url

COLUMNS = ("id", "url", "duplicate_of")
ENTRIES = pa.schema(
    {
        "key": pa.uint64(),
        "file": pa.dictionary(pa.int32(), pa.string()),
        "row": pa.int64(),
        "part": pa.int32(),
    }
)
"""`part` is the number of the part in `work/` that the row came from."""
GROUP_ENTRIES = 2**15


def keys_of(column: str, values: Iterable[str]) -> list[int]:
    return hash_texts(f"{column} {value}" for value in values)


def entries(table: pa.Table, file: str, rows: ArrayLike, parts: ArrayLike | None) -> pa.Table:
    """For some of `COLUMNS` of a file. `rows` and `parts` have a number for each of their rows."""
    keys: list[int] = []
    owners: list[int] = []
    for column in (name for name in COLUMNS if name in table.column_names):
        own = [(row, value) for row, value in enumerate(table[column].to_pylist()) if value]
        if column == "url":
            own = [(row, spelling) for row, url in own for spelling in _spellings(url)]
        keys += keys_of(column, (value for _, value in own))
        owners += (row for row, _ in own)
    files = pa.DictionaryArray.from_arrays(np.zeros(len(keys), np.int32), [file])
    homes = pa.nulls(len(keys)) if parts is None else np.take(parts, owners)
    return pa.table([np.array(keys, np.uint64), files, np.take(rows, owners), homes], ENTRIES)


def _spellings(url: str) -> list[str]:
    """A redacted URL is found without its tag, and alone of its like with it."""
    plain = untagged(url)
    return [normalise_url(plain) or plain, *[url] * (plain != url)]


def write_index(path: str, tables: Iterable[pa.Table]) -> int:
    """Gives the number of entries."""
    table = pa.concat_tables([ENTRIES.empty_table(), *tables]).combine_chunks()
    order = np.argsort(table["key"].to_numpy(), kind="stable")
    with storage.create(path) as file:
        pq.write_table(
            table.take(order),
            file,
            GROUP_ENTRIES,
            compression="zstd",
            use_dictionary=["file", "part"],
            column_encoding=dict.fromkeys(("key", "row"), "DELTA_BINARY_PACKED"),
            write_statistics=["key"],
            write_page_checksum=True,
        )
    return len(table)


def with_keys(table: pa.Table, keys: Sequence[int]) -> pa.Table:
    return table.filter(np.isin(table["key"].to_numpy(), np.array(keys, np.uint64)))


def look_up(path: str, keys: Sequence[int]) -> Iterator[pa.Table]:
    with parquet_file(path) as parquet:
        for number in range(parquet.num_row_groups):
            own = parquet.metadata.row_group(number).column(0).statistics
            if own and any(own.min <= key <= own.max for key in keys):
                yield with_keys(parquet.read_row_group(number, use_threads=False), keys)


def moved(table: pa.Table, lost: Mapping[str, Sequence[int]], ledger: str) -> pa.Table | None:
    """The entries once these rows of these files have gone, in this order, to a new ledger file.

    None if that changes none.
    """
    files = table["file"].combine_chunks()
    names, codes = files.dictionary.to_pylist(), files.indices.to_numpy().copy()
    if lost.keys().isdisjoint(names):
        return None
    rows, first = table["row"].to_numpy().copy(), 0
    for file, numbers in lost.items():
        own = np.flatnonzero(pc.equal(files, file))
        before, is_lost = np.searchsorted(numbers, rows[own]), np.isin(rows[own], numbers)
        rows[own] = np.where(is_lost, first + before, rows[own] - before)
        codes[own[is_lost]] = len(names)
        first += len(numbers)
    files = pa.DictionaryArray.from_arrays(codes, [*names, ledger])
    return pa.table([table["key"], files, rows, table["part"]], ENTRIES)
