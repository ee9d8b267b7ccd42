"""Phase four, fourth pass: indexes the shards and the ledger, for `explain`."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crawlmill import storage
from pipeline.engine.counters import Counters
from pipeline.engine.job import Job, Message, Pass
from pipeline.output.index import COLUMNS, entries, write_index
from pipeline.output.manifest import file_entry
from pipeline.output.tables import parquet_file
from pipeline.phases import layout
from pipeline.phases.shards import staged

INDEX_ROWS = 2**20
"""A file of the index takes tables until they have this many rows."""


class Unit(NamedTuple):
    path: str
    tables: list[str]
    """Below the output folder, as `path` is."""


def passes(job: Job) -> list[Pass]:
    return [Pass("index", partial(plan, job), [partial(index_unit, job)])]


def units(shards: list[layout.Shard]) -> Iterator[Unit]:
    shards = sorted(shard for shard in shards if shard.path.startswith(("data/", "removed/")))
    number = first = rows = 0
    for end, shard in enumerate(shards, start=1):
        if (rows := rows + shard.rows) >= INDEX_ROWS or end == len(shards):
            yield Unit(f"index/part-{number:05d}.parquet", [s.path for s in shards[first:end]])
            number, first, rows = number + 1, end, 0


def plan(job: Job) -> Iterator[Message]:
    done = set(storage.walk(staged(job, "index")))
    for number, unit in enumerate(units(layout.shards(layout.summaries(job)))):
        if not {staged(job, unit.path), f"{staged(job, unit.path)}.json"} <= done:
            yield number, unit


def index_unit(job: Job, _: int, messages: list[Unit]) -> list[Message]:
    [unit], counters = messages, Counters()
    with counters.timing("write"):
        tables = (table for path in unit.tables for table in _entries(job, path))
        count = write_index(staged(job, unit.path), tables)
    marker: dict[str, Any] = {"entry": file_entry(staged(job), unit.path, count)}
    storage.write_json(f"{staged(job, unit.path)}.json", marker | {"counters": counters.counts})
    return []


def _entries(job: Job, path: str) -> Iterator[pa.Table]:
    """A runner may repeat `publish` after it has moved a table."""
    file, first = staged(job, path), 0
    runs = np.array(storage.read_json(f"{file}.json")["parts"], np.int32).reshape(-1, 2)
    parts = np.repeat(*runs.T)
    with parquet_file(file if storage.is_file(file) else f"{job.out}/{path}") as parquet:
        names = [name for name in COLUMNS if name in parquet.schema_arrow.names]
        for batch in parquet.iter_batches(columns=names, use_threads=False):
            rows = np.arange(first, first := first + len(batch))
            yield entries(pa.table(batch), path, rows, parts[rows])
