"""Rewriting a corpus without some rows.

The record is written first, so a job that runs after a kill leaves them out too. The new files wait
in `work/` until all are whole, with the new manifest last; the next takedown finishes their move.
"""

from collections import Counter, defaultdict
from copy import deepcopy
from typing import Any

import numpy as np
import pyarrow as pa

from crawlmill import storage
from pipeline.output.card import card
from pipeline.output.index import moved, write_index
from pipeline.output.manifest import (
    Manifest,
    file_entry,
    listed_files,
    manifest_path,
    ranked,
    require_manifest,
    sha256,
)
from pipeline.output.report.render import Result, summary_path, write_report
from pipeline.output.report.sample import site_counts
from pipeline.output.tables import (
    REMOVED,
    SHARD_LEVEL,
    parquet_file,
    parquet_writer,
    read_table,
)
from pipeline.takedown.record import TAKEDOWN, Record, record_path
from pipeline.takedown.request import Found, Match
from pipeline.takedown.scrub import remove_stale_tokens, scrub_sample, scrub_work

_COUNTED = {"domain": "domains", "topic": "topics", "format": "formats"}


def carry_out(out: str, manifest: Manifest, found: Found) -> None:
    record, places = Record.merged(Record.of(out), found.record), {m.place for m in found.matches}
    staging = _staging(out, manifest)
    storage.remove(staging)
    storage.write_json(record_path(out), record.as_json(), indent=1)
    scrub_work(out, places)

    manifest = deepcopy(manifest) | {"takedowns": record.as_json()}
    rows = _stage_tables(out, manifest, [m for m in found.matches if m.file.startswith("data/")])
    if storage.is_file(summary_path(out)):
        summary = storage.read_json(summary_path(out))
        scrub_sample(summary, places)
        _discount(summary, rows)
        storage.write_json(summary_path(staging), summary)
        write_report(f"{staging}/report.html", Result(out, manifest, summary))
    else:
        storage.remove(f"{out}/report.html")
    with storage.create(f"{staging}/README.md") as file:
        file.write(card(manifest).encode())
    storage.write_json(manifest_path(staging), manifest, indent=1)
    finish(out)


def finish(out: str) -> Manifest:
    """Moves a takedown's files into place if they are all there, and gives the manifest."""
    before = require_manifest(out)
    staging = _staging(out, before)
    if not storage.is_file(manifest_path(staging)):
        return before
    manifest = storage.read_json(manifest_path(staging))
    storage.remove_drafts(out)
    files = [path for path in storage.walk(staging) if path != manifest_path(staging)]
    storage.move_all((path, out + path.removeprefix(staging)) for path in files)
    old, new = ({entry["path"] for entry in listed_files(own)} for own in (before, manifest))
    for path in old - new:
        storage.remove(f"{out}/{path}", empty_parent=True)
    remove_stale_tokens(out, manifest)
    storage.move(manifest_path(staging), manifest_path(out))
    storage.remove(staging)
    return manifest


def _staging(out: str, manifest: Manifest) -> str:
    return f"{out}/work/takedown-{manifest['fingerprint']}"


def _stage_tables(out: str, manifest: Manifest, matches: list[Match]) -> list[dict[str, Any]]:
    """Writes the new shards and ledger file, enters them in `manifest`, and gives the lost rows."""
    if not matches:
        return []
    staging, numbers = _staging(out, manifest), defaultdict(list)
    for match in matches:
        numbers[match.file].append(match.number)
    rows: list[dict[str, Any]] = []
    for shard in (shard for shard in manifest["shards"] if shard["path"] in numbers):
        path = shard["path"]
        rows += _copy_without(f"{out}/{path}", f"{staging}/{path}", numbers[path])
        shard |= file_entry(staging, path, shard["rows"] - len(numbers[path]))
        if not shard["rows"]:
            storage.remove(f"{staging}/{path}")
    manifest["shards"] = [shard for shard in manifest["shards"] if shard["rows"]]

    path = f"removed/part-{len(manifest['ledger']):05d}.parquet"
    ledger = [match.row | {"stage": TAKEDOWN, "reason": match.kind} for match in matches]
    with parquet_writer(f"{staging}/{path}", REMOVED, SHARD_LEVEL) as writer:
        writer.write_table(pa.Table.from_pylist(ledger, REMOVED))
    manifest["ledger"].append(file_entry(staging, path, len(ledger)))
    _stage_index(out, manifest, numbers, path)
    counts = manifest["counts"]
    counts["kept"], counts["removed"] = counts["kept"] - len(rows), counts["removed"] + len(rows)
    reasons = Counter(counts["stages"].get(TAKEDOWN)) + Counter(match.kind for match in matches)
    counts["stages"][TAKEDOWN] = ranked(reasons)
    languages = Counter(counts["languages"]) - Counter(row["language"] for row in rows)
    counts["languages"] = ranked(languages)
    return rows


def _stage_index(out: str, manifest: Manifest, lost: dict[str, list[int]], ledger: str) -> None:
    """An index that is damaged or has lost a file is dropped, and `explain` scans."""
    staging, files = _staging(out, manifest), manifest.get("index", [])
    paths = {f"{out}/{entry['path']}": entry["sha256"] for entry in files}
    if not all(storage.is_file(path) and sha256(path) == own for path, own in paths.items()):
        files.clear()
    for entry in files:
        if table := moved(read_table(f"{out}/{entry['path']}"), lost, ledger):
            count = write_index(f"{staging}/{entry['path']}", [table])
            entry |= file_entry(staging, entry["path"], count)


def _copy_without(source: str, target: str, numbers: list[int]) -> list[dict[str, Any]]:
    lost, first = [], 0
    with (
        parquet_file(source) as parquet,
        parquet_writer(target, parquet.schema_arrow, SHARD_LEVEL) as writer,
    ):
        for group in map(parquet.read_row_group, range(parquet.num_row_groups)):
            is_lost = np.isin(first + np.arange(len(group)), numbers)
            lost += group.filter(pa.array(is_lost)).to_pylist()
            if not is_lost.all():
                writer.write_table(group.filter(pa.array(~is_lost)))
            first += len(group)
    return lost


def _discount(summary: dict[str, Any], rows: list[dict[str, Any]]) -> None:
    lost = summary["lost_bytes"]
    lost[TAKEDOWN] = lost.get(TAKEDOWN, 0) + sum(len(row["text"].encode()) for row in rows)
    gone: dict[str, Counter[Any]] = {
        name: Counter(row.get(column) for row in rows) for column, name in _COUNTED.items()
    }
    gone["sites"] = site_counts(pa.array([row["url"] for row in rows], pa.string()))
    for name in gone.keys() & summary.keys():
        summary[name] = ranked(Counter(summary[name]) - gone[name])
