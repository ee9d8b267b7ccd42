"""The job's last pass: moves the shards into place, and writes the manifest after all else.

Until it starts, an earlier output in the folder stays as it is.
"""

import os
import re
from functools import partial
from itertools import chain
from typing import Any

from crawlmill import __version__, storage
from pipeline.engine.counters import Counters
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
from pipeline.output.report.sample import SAMPLED_UNITS, TOP, Sample
from pipeline.phases import dedup, index, judge, write
from pipeline.phases.corpus import extract_totals_path
from pipeline.phases.shards import shards, staged
from pipeline.takedown.record import TAKEDOWN, Record


def passes(job: Job) -> list[Pass]:
    return [*index.passes(job), Pass("manifest", partial(publish, job), [])]


def publish(job: Job) -> list[Message]:
    counters, sample = Counters(), Sample()
    paths = sorted(shard.path for shard in shards(job, sample))
    indexes = list(index.units(job, paths))
    for number, unit in enumerate(indexes if index.is_inline(job) else ()):
        index.index_unit(job, number, [unit])
    paths += (unit.path for unit in indexes)
    for marker in storage.read_all_json([extract_totals_path(job), *judge.markers(job)]):
        counters.merge(marker["counters"])
        sample.merge(marker.get("sample"))
    entries: list[dict[str, Any]] = []
    markers = chain(
        dedup.markers(job), write.markers(job), (f"{staged(job, p)}.json" for p in paths)
    )
    for marker in storage.read_all_json(markers):
        counters.merge(marker["counters"])
        entries += [marker["entry"]] if "entry" in marker else []
    manifest = _manifest(job, counters.counts, entries)
    summary = _summary(counters.counts, sample, len(write.markers(job)))

    storage.remove(manifest_path(job.out))
    _replace_tables(job, paths)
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


def _replace_tables(job: Job, paths: list[str]) -> None:
    """A runner may run this again after a failure, so each move is skipped once it is made."""
    waiting = set(storage.walk(staged(job)))
    moves = ((staged(job, path), f"{job.out}/{path}") for path in paths)
    storage.move_all(move for move in moves if move[0] in waiting)
    current = {f"{job.out}/{path}" for path in paths}
    for file in [f for folder in TABLE_FOLDERS for f in storage.walk(f"{job.out}/{folder}")]:
        if file not in current and re.search(r"/part-\d{5,}\.parquet$", file):
            storage.remove(file, empty_parent=True)


def _summary(counts: dict[str, Any], sample: Sample, parts: int) -> dict[str, Any]:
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
        "sample": {"histograms": sample.histograms.counts, "lists": sample.lists},
        "is_partial": parts > SAMPLED_UNITS,
    }
