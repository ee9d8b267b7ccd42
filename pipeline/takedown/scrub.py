"""Taking the text of some records out of a job's work files, its summary and its token files."""

from collections.abc import Set
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlmill import storage
from pipeline.output.manifest import Manifest
from pipeline.output.report.sample import EXCERPT_CHARS
from pipeline.output.tables import parquet_file, read_table, write_table
from pipeline.takedown.record import Place

HARMLESS = ("id", "url", "language", "language_score", "domain", "source", "offset", "ref")
"""The columns of a document that stay, so that a later job can still count it."""


def scrub_work(out: str, places: Set[Place]) -> None:
    """A part keeps its rows, so the extraction can be reused."""
    offsets = np.unique([offset for _, offset in places])
    for path in list(storage.walk(f"{out}/work")):
        if path.startswith(f"{out}/work/scratch/"):
            storage.remove(path)
        elif path.endswith(".parquet") and "/work/models/" not in path:
            _scrub_table(path, places, offsets)
        elif path.endswith(".json") and "/work/models/" not in path:
            stored = storage.read_json(path)
            if isinstance(stored, dict) and scrub_sample(stored, places):
                storage.write_json(path, stored)


def scrub_sample(holder: dict[str, Any], places: Set[Place]) -> bool:
    """Whether it changed. The commonest cut lines go too, since they do not say whose they are."""
    keys = {id[:EXCERPT_CHARS] for id, _ in places}
    before = holder.get("sample", {}).get("lists", {})
    after = {
        name: [item for item in items if name != "lines" and item["key"] not in keys]
        for name, items in before.items()
    }
    if is_changed := after != before:
        holder["sample"]["lists"] = after
    return is_changed


def remove_stale_tokens(out: str, manifest: Manifest) -> None:
    """A token file is named for its shard's SHA-256. Training makes a missing one again."""
    current = {shard["sha256"] for shard in manifest["shards"]}
    for path in list(storage.walk(f"{out}/tokens")):
        if path.endswith((".tokens", ".index")) and path.rpartition("/")[2][:64] not in current:
            storage.remove(path)


def _scrub_table(path: str, places: Set[Place], offsets: np.ndarray) -> None:
    with parquet_file(path) as parquet:
        if not {"text", "line"}.intersection(parquet.schema_arrow.names):
            return
        is_hit = np.isin(parquet.read(["offset"])["offset"], offsets)
        if is_hit.any():
            own = parquet.read(["id", "offset"]).filter(is_hit).to_pydict()
            is_hit[is_hit] = [place in places for place in zip(*own.values(), strict=True)]
    if not is_hit.any():
        return
    table = read_table(path)
    if "text" not in table.column_names:
        write_table(path, table.filter(pa.array(~is_hit)))
        return
    blanks = {"text": "", "spans": [], "notes": [], "cluster_size": 1}
    columns = [
        values
        if name in HARMLESS
        else pc.if_else(is_hit, pa.scalar(blanks.get(name), values.type), values)
        for name, values in zip(table.column_names, table.columns, strict=True)
    ]
    write_table(path, pa.table(columns, table.schema))
