"""Finding a few documents in the work folder of a finished job."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
import pyarrow.parquet as pq

from crawlmill import storage
from pipeline.output.lookup import Row, among, rows_at
from pipeline.output.manifest import Manifest
from pipeline.output.tables import parquet_file


def work_rows(out: str, manifest: Manifest, rows: Sequence[Row], column: str) -> list[Row] | None:
    """These documents' rows in the traces, for `line`, or in the extracted parts, for `text`.

    None if the work folder is gone.
    """
    homes = {
        phase: folder if "://" in folder or folder[0] == "/" else f"{out}/{folder}"
        for phase, folder in manifest["work"].items()
        if folder
    }
    files = _files_of_parts(homes, rows) or [
        file for home in homes.values() for file in storage.walk(home) if file.endswith(".parquet")
    ]
    if not files:
        return None
    if column == "line":
        files = [file for file in files if file.endswith("-trace.parquet")]
    else:
        files = [file for file in files if "/work/extract-" in file and file[-9].isdigit()]
    places = {(row["id"], row["offset"]) for row in rows}
    return [*chain(*storage.concurrently(partial(_work_rows, places, column), files))]


def _files_of_parts(homes: dict[str, str], rows: Sequence[Row]) -> list[str]:
    """Nothing unless each row's part is known, and all its files are there."""
    parts = {row[".part"] for row in rows}
    if None in parts:
        return []
    try:
        listed = storage.read_json(f"{homes['judge']}/parts.json")["parts"]
        stems = [f"{homes['extract']}/{listed[part]['name']}" for part in sorted(parts)]
        later = [f"{homes[p]}/parts/{n:06d}" for p in ("judge", "write") for n in sorted(parts)]
        files = [f"{stem}-trace.parquet" for stem in (*stems, *later)]
        files += (f"{stem}.parquet" for stem in stems)
        return [file.path for file in storage.describe_all(files)]
    except (KeyError, FileNotFoundError):
        return []


def _work_rows(places: set[tuple[str, int]], column: str, file: str) -> list[Row]:
    """It reads a row group's other columns only where an offset matches."""
    offsets, found = [offset for _, offset in places], list[Row]()
    with parquet_file(file) as parquet:
        for number in range(parquet.num_row_groups):
            if _may_hold(parquet, parquet.metadata.row_group(number), offsets):
                own = parquet.read_row_group(number, ["offset"], use_threads=False)["offset"]
                if len(rows := np.flatnonzero(among(own, offsets))):
                    found += rows_at(parquet, number, rows, column)
    return [row for row in found if (row["id"], row["offset"]) in places]


def _may_hold(parquet: pq.ParquetFile, group: pq.RowGroupMetaData, offsets: Sequence[int]) -> bool:
    own = group.column(parquet.schema.names.index("offset")).statistics
    return group.num_rows and (own is None or any(own.min <= at <= own.max for at in offsets))
