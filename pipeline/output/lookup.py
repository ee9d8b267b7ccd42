"""Finding a few documents in a corpus, reading as little as Parquet allows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crawlmill import storage
from pipeline.output import index
from pipeline.output.manifest import Manifest
from pipeline.output.tables import parquet_file
from transforms.personal.redact import redact_name
from transforms.url_dedup import normalise_url

Row = dict[str, Any]
Place = tuple[str, int, int | None]
"""A file below the corpus's folder, a row of it, and its part if the index tells."""


class Found(NamedTuple):
    rows: list[Row]
    """The first few. Each comes without its text, and with its `.file`, `.row` and `.part`."""
    total: int


class Tables:
    """`data` and the ledger. Without an index that fits them, they are scanned."""

    def __init__(self, out: str, manifest: Manifest) -> None:
        self._out = out
        self._files = [entry["path"] for entry in (*manifest["shards"], *manifest["ledger"])]
        self._index = [f"{out}/{entry['path']}" for entry in manifest.get("index", ())]

    def captures(self, name: str, limit: int) -> Found:
        """By id, or by any spelling of a URL."""
        normal = {url for url in map(normalise_url, (name, redact_name(name))) if url}
        # Only the longest plain label of the host is sure to be spelled the same in all of them.
        hosts = (label for url in normal for label in url.split("/")[2].split("."))
        label = max((x for x in hosts if x.isalnum()), key=len, default="")

        def near(table: pa.Table) -> Any:
            masks = [among(table[column], [name]) for column in ("id", "url")]
            masks += [pc.match_substring(pc.ascii_lower(table["url"]), label)] * bool(normal)
            return reduce(pc.or_kleene, masks).fill_null(False)

        keys = [*index.keys_of("id", [name]), *index.keys_of("url", {name, *normal})]
        return self._find([keys], limit, ["id", "url"], near)[0]

    def matching(self, column: str, values: Sequence[str], limit: int) -> dict[str, Found]:
        """For each value, the rows that have it in `id` or in `duplicate_of`."""
        queries = [[key] for key in index.keys_of(column, values)]
        found = self._find(queries, limit, [column], lambda table: among(table[column], values))
        return dict(zip(values, found, strict=True))

    def _find(
        self,
        queries: list[list[int]],
        limit: int,
        columns: list[str],
        near: Callable[[pa.Table], Any],
    ) -> list[Found]:
        """`near` serves a scan: from `columns` to a mask of all rows that may have a key."""
        keys = [*chain(*queries)]
        if not keys:
            return []
        if self._index:
            try:
                each = storage.concurrently(lambda f: [*index.look_up(f, keys)], self._index)
                return self._fetch([*chain(*each)], queries, limit)
            except (OSError, pa.ArrowInvalid, _Stale):
                self._index = []
        scans = (self._scan(file, columns, near) for file in self._files)
        return self._fetch([index.with_keys(t, keys) for t in chain(*scans)], queries, limit)

    def _scan(
        self, file: str, columns: list[str], near: Callable[[pa.Table], Any]
    ) -> Iterator[pa.Table]:
        with parquet_file(f"{self._out}/{file}") as parquet:
            first, has_all = 0, set(columns) <= set(parquet.schema_arrow.names)
            for number in range(parquet.num_row_groups if has_all else 0):
                table = parquet.read_row_group(number, columns)
                if len(table) and len(rows := np.flatnonzero(near(table))):
                    yield index.entries(table.take(rows), file, first + rows, None)
                first += len(table)

    def _fetch(self, hits: list[pa.Table], queries: list[list[int]], limit: int) -> list[Found]:
        table = pa.concat_tables([index.ENTRIES.empty_table(), *hits])
        chosen = [self._first(index.with_keys(table, keys), limit) for keys in queries]
        wanted = defaultdict(set)
        for file, row, _ in chain(*(places for places, _ in chosen)):
            wanted[file].add(row)
        paths = [(f"{self._out}/{file}", sorted(rows)) for file, rows in wanted.items()]
        rows = dict(zip(wanted, storage.concurrently(lambda p: _at(*p), paths), strict=True))
        found = []
        for keys, (places, total) in zip(queries, chosen, strict=True):
            own = [rows[file][row] | {".part": part} for file, row, part in places]
            if not all(_has_any(row, keys) for row in own):
                raise _Stale
            found.append(Found(own, total))
        return found

    def _first(self, hits: pa.Table, limit: int) -> tuple[list[Place], int]:
        """In the order of the manifest, and then the number of all."""
        files = pc.index_in(hits["file"].cast(pa.string()), pa.array(self._files, pa.string()))
        if files.null_count:
            raise _Stale
        numbers = files.to_numpy().astype(np.int64) << 40 | hits["row"].to_numpy()
        _, firsts = np.unique(numbers, return_index=True)  # a row's id may be its URL
        rows = hits.take(firsts[:limit]).to_pylist()
        return [(row["file"], row["row"], row["part"]) for row in rows], len(firsts)


class _Stale(Exception):
    """The index is of other tables, as in the middle of a takedown."""


def _has_any(row: Row, keys: list[int]) -> bool:
    own = pa.table({name: pa.array([row.get(name)], pa.string()) for name in index.COLUMNS})
    return bool(len(index.with_keys(index.entries(own, "", [0], None), keys)))


def _at(file: str, numbers: list[int]) -> dict[int, Row]:
    rows, first = {}, 0
    with parquet_file(file) as parquet:
        if numbers[-1] >= parquet.metadata.num_rows:
            raise _Stale
        for group in range(parquet.num_row_groups):
            end = first + parquet.metadata.row_group(group).num_rows
            if own := [number for number in numbers if first <= number < end]:
                found = rows_at(parquet, group, np.array(own) - first)
                for number, row in zip(own, found, strict=True):
                    rows[number] = row | {".file": file, ".row": number}
            first = end
    return rows


def rows_at(
    parquet: pq.ParquetFile, group: int, numbers: np.ndarray, also: str = ""
) -> Iterator[Row]:
    """Rising rows of a row group, without the long columns. Small batches reuse their memory."""
    names = [n for n in parquet.schema_arrow.names if n == also or n not in ("text", "spans")]
    for batch in parquet.iter_batches(4096, [group], names, use_threads=False):
        for number in numbers[numbers < len(batch)]:
            yield batch.slice(number, 1).to_pylist()[0]
        if not len(numbers := numbers[numbers >= len(batch)] - len(batch)):
            return


def among(column: pa.ChunkedArray, values: Sequence[object]) -> Any:
    return pc.is_in(column, pa.array(values, column.type))
