"""The job's last passes: move the shards into place, and write the manifest after all else.

Until they start, an earlier output in the folder stays as it is.
"""

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from crawlmill import __version__, storage
from crawlmill.storage.remote import concurrently
from pipeline.engine.job import PHASES, Job, Message, Pass
from pipeline.output.card import card
from pipeline.output.manifest import (
    FORMAT_VERSION,
    TABLE_FOLDERS,
    Manifest,
    manifest_path,
    ranked,
    shareable,
)
from pipeline.output.report.render import Result, summary_path, write_report
from pipeline.output.report.sample import SAMPLED_UNITS, TOP
from pipeline.phases import index, layout
from pipeline.phases.corpus import corpus_of, extract_totals_path
from pipeline.phases.shards import staged
from pipeline.phases.tally import blocks, summed
from pipeline.takedown.record import TAKEDOWN, Record


def passes(job: Job) -> list[Pass]:
    return [
        Pass("move", partial(plan, job), [partial(move_tables, job)]),
        Pass("manifest", partial(publish, job), []),
    ]


def _moves(job: Job, summaries: list[dict[str, Any]]) -> dict[str, list[str]]:
    """The tables in blocks, each after the file that sums up their markers."""
    shards = layout.shards(summaries)
    paths = sorted([*(shard.path for shard in shards), *(u.path for u in index.units(shards))])
    return {
        f"{job.folder('write')}/moved/{number:04d}.json": paths[block.start : block.stop]
        for number, block in enumerate(blocks(len(paths)))
    }


def plan(job: Job) -> Iterator[Message]:
    moves = _moves(job, layout.summaries(job))
    storage.remove(manifest_path(job.out))
    return enumerate(moves.items())


def move_tables(job: Job, _: int, messages: list[tuple[str, list[str]]]) -> list[Message]:
    [(summary, paths)] = messages
    markers = list(storage.read_all_json(f"{staged(job, path)}.json" for path in paths))
    list(concurrently(partial(_move, job), paths))
    storage.write_json(summary, summed(markers) | {"entries": [m["entry"] for m in markers]})
    return []


def _move(job: Job, path: str) -> None:
    """A runner may repeat a unit that has made some of its moves."""
    if storage.is_file(source := staged(job, path)) or not storage.is_file(f"{job.out}/{path}"):
        storage.move(source, f"{job.out}/{path}")


def publish(job: Job) -> list[Message]:
    summaries = layout.summaries(job)
    moved = list(storage.read_all_json(_moves(job, summaries)))
    totals = summed([storage.read_json(extract_totals_path(job)), *summaries, *moved])
    entries = [entry for block in moved for entry in block["entries"]]
    manifest = _manifest(job, totals["counters"], entries)
    summary = _summary(totals["counters"], totals["sample"], len(corpus_of(job).stems))

    _remove_other_tables(job, {f"{job.out}/{entry['path']}" for entry in entries})
    storage.write_json(summary_path(job.out), summary)
    write_report(f"{job.out}/report.html", Result(job.out, manifest, summary))
    with storage.create(f"{job.out}/README.md") as file:
        file.write(card(manifest).encode())
    storage.write_json(manifest_path(job.out), manifest, indent=1)
    return []


def _manifest(job: Job, counters: dict[str, Any], entries: list[dict[str, Any]]) -> Manifest:
    shards, ledger, keys, indexes = (
        [entry for entry in entries if entry["path"].startswith(folder)] for folder in TABLE_FOLDERS
    )
    kept, removed = (sum(entry["rows"] for entry in group) for group in (shards, ledger))
    if kept + removed != (read := counters.get("read", 0)):
        raise RuntimeError(f"{read} documents were read, but {kept} kept and {removed} removed")
    stages = ["read", *job.recipe.stages(), *[TAKEDOWN] * bool(job.takedown)]
    return {
        "format_version": FORMAT_VERSION,
        "crawlmill_version": __version__,
        "fingerprint": job.fingerprint,
        "recipe": shareable(job.recipe.as_json()),
        "models": job.models,
        **job.inputs().public(),
        "against": [shareable(corpus._asdict()) for corpus in job.against],
        "takedowns": Record.of(job.out).as_json(),
        "counts": {
            "read": read,
            "kept": kept,
            "removed": removed,
            "stages": {name: ranked(counters.get("removed", {}).get(name, {})) for name in stages},
            "flagged": {name: ranked(own) for name, own in counters.get("flagged", {}).items()},
            "languages": ranked(counters.get("languages", {})),
            "unreadable_dates": ranked(counters.get("unreadable_dates", {})),
        },
        "cost": {
            "cpu_seconds": {k: round(v, 3) for k, v in counters.get("cpu_seconds", {}).items()},
            "shuffled_bytes": counters.get("shuffled_bytes", {}),
        },
        "shards": shards,
        "ledger": ledger,
        "keys": keys,
        "index": indexes,
        "work": {phase: _relative(job.folder(phase), job.out) for phase in PHASES},
    }


def _relative(path: str, out: str) -> str:
    """A local folder that the job reused is named by the way there, such as `../corpus/work`."""
    if storage.is_local(path) and storage.is_local(out):
        return os.path.relpath(path, out)
    return "" if storage.is_local(path) else path.removeprefix(f"{out}/")


def _remove_other_tables(job: Job, current: set[str]) -> None:
    for file in [f for folder in TABLE_FOLDERS for f in storage.walk(f"{job.out}/{folder}")]:
        if file not in current and re.search(r"/part-\d{5,}\.parquet$", file):
            storage.remove(file, empty_parent=True)


def _summary(counts: dict[str, Any], sample: dict[str, Any], parts: int) -> dict[str, Any]:
    names = (
        "lost_bytes",
        "removed_by_language",
        "domains",
        "topics",
        "formats",
        "unjudged",
        "columns",
    )
    return {
        **{name: counts.get(name, {}) for name in names},
        "extracted_bytes": counts.get("extracted_bytes", 0),
        "sites": dict(list(ranked(counts.get("sites", {})).items())[:TOP]),
        "sample": {name: sample[name] for name in ("histograms", "lists")},
        "is_partial": parts > SAMPLED_UNITS,
    }
