"""Checking a corpus against its manifest."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import pyarrow.parquet as pq

from crawlmill import storage
from pipeline.output.manifest import TABLE_FOLDERS, Manifest, listed_files, sha256


def problems(out: str, manifest: Manifest) -> Iterator[str]:
    entries = listed_files(manifest)
    with ThreadPoolExecutor() as threads:
        yield from filter(None, threads.map(partial(_problem, out), entries))
    listed = {entry["path"] for entry in entries}
    for file in (file for folder in TABLE_FOLDERS for file in storage.walk(f"{out}/{folder}")):
        path = file.removeprefix(f"{out}/")
        if path not in listed and "/." not in path:
            yield f"{path}: not in the manifest"
    for count, files in (("kept", "shards"), ("removed", "ledger")):
        if (rows := sum(entry["rows"] for entry in manifest[files])) != manifest["counts"][count]:
            yield f"manifest.json: it counts {manifest['counts'][count]} {count}, but lists {rows}"


def _problem(out: str, entry: dict[str, Any]) -> str | None:
    path = f"{out}/{entry['path']}"
    if not storage.exists(path):
        return f"{entry['path']}: missing"
    if (size := storage.describe(path).size) != entry["bytes"]:
        return f"{entry['path']}: {size} bytes, not {entry['bytes']}"
    if sha256(path) != entry["sha256"]:
        return f"{entry['path']}: its SHA-256 differs"
    with storage.open_read(path) as file:
        rows = pq.read_metadata(file).num_rows
    return None if rows == entry["rows"] else f"{entry['path']}: {rows} rows, not {entry['rows']}"
