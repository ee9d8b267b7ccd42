"""Finding a few documents in a corpus and its work folder, reading as little as Parquet allows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crawlmill import storage
from pipeline.output.manifest import Manifest
from pipeline.output.tables import parquet_file
from transforms.personal.redact import redact_name, untagged
from transforms.url_dedup import normalise_url

Row = dict[str, Any]
Chooser = Callable[[pa.Table], Any]
"""From some columns of a row group to a mask of its rows."""


class Tables:
    """`data` and the ledger. A row comes without its text, and with its `file` and `row`."""

    def __init__(self, out: str, manifest: Manifest) -> None:
        self._files = [f"{out}/{e['path']}" for e in (*manifest["shards"], *manifest["ledger"])]

    def captures(self, name: str) -> list[Row]:
        """By id, or by any spelling of a URL."""
        wanted = {normalise_url(url) for url in (name, redact_name(name))} - {None}
        # Only the longest plain label of the host is sure to be spelled the same in all of them.
        hosts = (label for url in wanted for label in str(url).split("/")[2].split("."))
        label = max((x for x in hosts if x.isalnum()), key=len, default="")

        def choose(table: pa.Table) -> Any:
            urls, spellings = table["url"], [name]
            if wanted:
                near = urls.filter(pc.match_substring(pc.ascii_lower(urls), label)).unique()
                spellings += (u for u in near.to_pylist() if normalise_url(untagged(u)) in wanted)
            return pc.or_(_among(table["id"], [name]), _among(urls, spellings))

        return [row for file in self._files for row in _rows(file, ["id", "url"], choose)]

    def matching(self, column: str, values: Sequence[str | None]) -> list[Row]:
        if not (given := [value for value in values if value]):
            return []
        files = (_rows(f, [column], lambda t: _among(t[column], given)) for f in self._files)
        return [row for rows in files for row in rows]


def work_rows(out: str, manifest: Manifest, rows: Sequence[Row], column: str) -> list[Row] | None:
    """These documents' rows in the traces, for `line`, or in the extracted parts, for `text`.

    None if the work folder is gone.
    """
    homes = (
        f if "://" in f or f[0] == "/" else f"{out}/{f}"
        for f in filter(None, manifest["work"].values())
    )
    if not (files := [f for home in homes for f in storage.walk(home) if f.endswith(".parquet")]):
        return None
    if column == "line":
        files = [file for file in files if file.endswith("-trace.parquet")]
    else:
        files = [file for file in files if "/work/extract-" in file and file[-9].isdigit()]
    places = {(row["id"], row["offset"]) for row in rows}
    ids, offsets = map(list, zip(*places, strict=True))
    found = (
        row
        for file in files
        for row in _rows(file, ["id"], lambda t: _among(t["id"], ids), offsets, column)
    )
    return [row for row in found if (row["id"], row["offset"]) in places]


def _among(column: pa.ChunkedArray, values: list[str]) -> Any:
    return pc.is_in(column, pa.array(values, column.type))


def _rows(
    file: str, columns: list[str], choose: Chooser, offsets: Sequence[int] = (), also: str = ""
) -> Iterator[Row]:
    """It reads a row group's other columns only where there is a match."""
    with parquet_file(file) as parquet:
        names = [n for n in parquet.schema_arrow.names if n == also or n not in ("text", "spans")]
        first = 0
        for number in range(parquet.num_row_groups if set(columns) <= set(names) else 0):
            group = parquet.metadata.row_group(number)
            if group.num_rows and (not offsets or _may_hold(parquet, group, offsets)):
                rows = np.flatnonzero(choose(parquet.read_row_group(number, columns)))
                if len(rows):
                    table = parquet.read_row_group(number, names).take(rows)
                    for row, values in zip(rows.tolist(), table.to_pylist(), strict=True):
                        yield values | {"file": file, "row": first + row}
            first += group.num_rows


def _may_hold(parquet: pq.ParquetFile, group: pq.RowGroupMetaData, offsets: Sequence[int]) -> bool:
    own = group.column(parquet.schema.names.index("offset")).statistics
    return own is None or any(own.min <= offset <= own.max for offset in offsets)
