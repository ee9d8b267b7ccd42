"""One page's way through a finished job."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.output.manifest import Manifest
from pipeline.output.tables import parquet_file
from transforms.url_dedup import normalise_url

Row = dict[str, Any]
MAX_CAPTURES = 20
MAX_LISTED = 20


def explain(out: str, manifest: Manifest, name: str) -> Iterator[str]:
    """Lines that tell the story of the document with this id, or of each capture of this URL."""
    files = [f"{out}/{entry['path']}" for entry in (*manifest["shards"], *manifest["ledger"])]
    name = name.strip().removeprefix("<").removesuffix(">")
    rows = [row for file in files for row in _captures(file, name)]
    if not rows:
        raise UserError(f"no document in {out} has the URL or id {name}")
    shown, ids = rows[:MAX_CAPTURES], [row["id"] for row in rows[:MAX_CAPTURES]]
    traces = [
        file
        for folder in manifest["work"].values()
        for file in storage.walk(
            folder if "://" in folder or folder[0] == "/" else f"{out}/{folder}"
        )
        if file.endswith("-trace.parquet")
    ]
    events = [event for file in traces for event in _matching(file, "id", ids)]
    winners = [row["duplicate_of"] for row in shown if row.get("duplicate_of")]
    related = [row for file in files for row in _matching(file, "id", winners)]
    related += [row for file in files for row in _matching(file, "duplicate_of", ids)]
    for row in shown:
        own = [e for e in events if (e["id"], e["offset"]) == (row["id"], row["offset"])]
        yield from _story(row, own, related, manifest)
        yield ""
    if len(rows) > len(shown):
        yield f"... and {len(rows) - len(shown):,} more captures"
    if not traces:
        yield "The work folder is gone, and with it each rule's value and the lines that were cut."


def _story(row: Row, events: list[Row], related: list[Row], manifest: Manifest) -> Iterator[str]:
    yield row["url"] or row["id"]
    yield f"  {'id':<14}{row['id']}"
    yield f"  {'source':<14}{row['source']} at offset {row['offset']}"
    for stage in manifest["counts"]["stages"]:
        is_last = row.get("stage") == stage
        if not (is_last or manifest["recipe"][stage].get("enabled", True)):
            continue
        yield f"  {stage:<14}{_removal(row) if is_last else _passed(stage, row)}"
        yield from (f"  {'':<16}{_event(event)}" for event in events if event["stage"] == stage)
        if is_last:
            break
    if winner := row.get("duplicate_of"):
        found = next((other for other in related if other["id"] == winner), None)
        original = _summary(found) if found else f"{winner}, of an earlier corpus"
        yield f"  {'duplicate of':<14}{original}"
    copies = [other for other in related if other.get("duplicate_of") == row["id"]]
    yield from (f"  {'duplicated by':<14}{_summary(copy)}" for copy in copies[:MAX_LISTED])
    if len(copies) > MAX_LISTED:
        yield f"  {'':<14}... and {len(copies) - MAX_LISTED:,} more"
    yield f"  {'removed' if 'stage' in row else 'kept':<14}row {row['row']} of {row['file']}"


def _removal(row: Row) -> str:
    return f"REMOVED: {row['reason']}" + (f" ({row['detail']})" if row["detail"] else "")


def _passed(stage: str, row: Row) -> str:
    size = row.get("cluster_size", 1)
    tags = {"minhash": f"the survivor of {size:,} near-duplicates" if size > 1 else None}
    tags |= {name: row.get(name) for name in ("language", "domain", "topic")}
    return f"passed: {tags[stage]}" if tags.get(stage) else "passed"


def _event(event: Row) -> str:
    if event["line"] is not None:
        times = "" if event["value"] is None else f" (appears {event['value']:,.0f} times)"
        return f"cut: {event['line']}{times}"
    bounds = {"at least": event["minimum"], "at most": event["maximum"]}
    limits = ", ".join(f"{words} {bound:g}" for words, bound in bounds.items() if isfinite(bound))
    return f"{event['rule']} {event['value']:.4g}" + (f" ({limits})" if limits else "")


def _summary(row: Row) -> str:
    fate = f"removed by {row['stage']}" if "stage" in row else f"row {row['row']} of {row['file']}"
    return f"{row['url'] or ''} {row['id']}, {fate}".strip()


def _captures(file: str, name: str) -> list[Row]:
    """A URL matches in any of its spellings."""
    with parquet_file(file) as parquet:
        urls = parquet.read(["url"])["url"]
    spellings = [name]
    if wanted := normalise_url(name):
        # Only the host's last label is sure to be spelled the same in all of them.
        host = wanted.split("/")[2]
        stable = max((p for p in host.split(".") if not p.startswith("xn--")), key=len, default="")
        near = urls.filter(
            pc.match_substring(urls, stable.strip("[]").split("]")[0], ignore_case=True)
        )
        spellings += [url for url in pc.unique(near).to_pylist() if normalise_url(url) == wanted]
    rows = [*_matching(file, "id", [name]), *_matching(file, "url", spellings)]
    return list({row["row"]: row for row in rows}.values())


def _matching(file: str, column: str, values: list[str]) -> list[Row]:
    """Reads one column, and the others, the text aside, only of a file that has a match."""
    with parquet_file(file) as parquet:
        names = [name for name in parquet.schema_arrow.names if name not in ("text", "spans")]
        if not values or column not in names:
            return []
        numbers = np.flatnonzero(pc.is_in(parquet.read([column])[column], pa.array(values)))
        if not len(numbers):
            return []
        rows = parquet.read(names).take(numbers).append_column("row", [numbers]).to_pylist()
    return [row | {"file": file} for row in rows]
