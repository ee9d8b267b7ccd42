"""Gzipped JSON Lines with the fields that dolma asks for, which datatrove reads too."""

import json
from typing import Any

import pyarrow as pa
from isal import igzip
from pydantic_core import to_json

from crawlmill import storage
from pipeline.output.tables import parquet_file
from trainer.data.corpus import Shard


def write_jsonl(shard: Shard, path: str) -> int:
    """Returns the number of documents."""
    shard.verify()
    with (
        parquet_file(shard.location) as parquet,
        storage.create(path) as file,
        igzip.IGzipFile("", "wb", fileobj=file, mtime=0) as out,
    ):
        for batch in parquet.iter_batches(256, use_threads=False):
            rows = pa.table(list(map(_as_printed, batch.columns)), batch.schema.names).to_pylist()
            out.write(b"".join(_line(row) for row in rows))
        return parquet.metadata.num_rows


def _as_printed(column: pa.Array) -> pa.Array:
    """A float32 0.7 must not become 0.699999988."""
    return column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column


def _line(row: dict[str, Any]) -> bytes:
    """The fields that came with the input join the columns, unless a name is taken."""
    taken = {*row, "created", "metadata"}
    brought = json.loads(row.pop("metadata", None) or "{}")
    line = {name: row.pop(name) for name in ("id", "text", "source")}
    if row["date"]:
        line["created"] = row["date"]
    line["metadata"] = row | {name: value for name, value in brought.items() if name not in taken}
    if clashing := {name: value for name, value in brought.items() if name in taken}:
        line["metadata"]["metadata"] = clashing
    return to_json(line, inf_nan_mode="null", bytes_mode="base64") + b"\n"
