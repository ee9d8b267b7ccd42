"""A large corpus made of renamed copies of a small one, in a small share of `curate`'s time.

Its shards, ledger, index, extracted parts and traces have the sizes that `curate` gives them.
"""

import random
import string
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlmill import storage
from pipeline.output.index import COLUMNS, entries, write_index
from pipeline.output.manifest import file_entry, manifest_path, require_manifest
from pipeline.output.tables import SHARD_LEVEL, parquet_writer, read_table, write_table
from pipeline.phases.reading import BATCH_DOCUMENTS
from pipeline.phases.write import ROW_GROUP_BYTES

PARTS = 64


def renamed(name: str, tile: int) -> str:
    """An id or a URL, as it is in one tile."""
    return f"{name}-{tile}"


def write_tiled(small: Path, out: Path, tiles: int) -> None:
    manifest = require_manifest(str(small))
    per_part = -(-tiles // PARTS)
    _write_work(small, out, manifest["work"], tiles, per_part)
    indexed = []
    for kind in ("shards", "ledger"):
        written = []
        for entry in manifest[kind]:
            table = read_table(f"{small}/{entry['path']}")
            per_shard = manifest["recipe"]["output"]["shard_size"] // entry["bytes"]
            for number, own in enumerate(_chunks(range(tiles), per_shard)):
                path = f"{Path(entry['path']).parent}/part-{number:05d}.parquet"
                with parquet_writer(f"{out}/{path}", table.schema, SHARD_LEVEL) as writer:
                    for group in _chunks(own, ROW_GROUP_BYTES // max(table.nbytes, 1)):
                        writer.write_table(_tiled(table, group))
                written.append(entry | file_entry(str(out), path, len(own) * len(table)))
                names = read_table(f"{out}/{path}", [c for c in COLUMNS if c in table.column_names])
                parts = np.repeat(np.array(own) // per_part, len(table))
                indexed.append(entries(names, path, np.arange(len(names)), parts))
        manifest[kind] = written
    path = "index/part-00000.parquet"
    manifest["index"] = [file_entry(str(out), path, write_index(f"{out}/{path}", indexed))]
    for count in ("read", "kept", "removed"):
        manifest["counts"][count] *= tiles
    storage.write_json(manifest_path(str(out)), manifest | {"keys": []})


def _write_work(small: Path, out: Path, homes: dict[str, Any], tiles: int, per_part: int) -> None:
    def whole(phase: str, pattern: str) -> pa.Table:
        files = sorted((small / homes[phase]).glob(pattern))
        return pa.concat_tables(read_table(str(file)) for file in files)

    texts, parts = whole("extract", "*[0-9].parquet"), []
    traces = {phase: whole(phase, "**/*-trace.parquet") for phase in ("extract", "judge", "write")}
    for part, own in enumerate(_chunks(range(tiles), per_part)):
        parts.append({"name": f"tiled-{part:05d}"})
        stem = f"{out}/{homes['extract']}/{parts[-1]['name']}"
        write_table(f"{stem}.parquet", _tiled(texts, own), 8 * BATCH_DOCUMENTS)
        for phase, trace in traces.items():
            home = stem if phase == "extract" else f"{out}/{homes[phase]}/parts/{part:06d}"
            write_table(f"{home}-trace.parquet", _tiled(trace, own))
    storage.write_json(f"{out}/{homes['judge']}/parts.json", {"parts": parts})


def _chunks(tiles: range, size: int) -> Iterator[range]:
    return (tiles[start : start + size] for start in range(0, len(tiles), size))


def _enciphered(texts: pa.Array, tile: int) -> pa.Array:
    """Or the tiles would compress to nothing."""
    letters = string.ascii_lowercase.encode()
    cipher = bytes.maketrans(letters, bytes(random.Random(tile).sample(letters, len(letters))))
    *others, data = texts.buffers()
    buffers = [*others, pa.py_buffer(data.to_pybytes().translate(cipher))]
    return pa.Array.from_buffers(texts.type, len(texts), buffers, offset=texts.offset)


def _tiled(table: pa.Table, tiles: Iterable[int]) -> pa.Table:
    def column(name: str, tile: int) -> pa.ChunkedArray:
        if name in COLUMNS:
            return pc.binary_join_element_wise(table[name], renamed("", tile), "")
        if name == "text":
            return pa.chunked_array(
                [_enciphered(own, tile) for own in table[name].chunks], pa.string()
            )
        return pc.add(table[name], tile << 32) if name == "offset" else table[name]

    each = ([column(name, tile) for name in table.column_names] for tile in tiles)
    return pa.concat_tables(pa.table(own, table.schema) for own in each).combine_chunks()
