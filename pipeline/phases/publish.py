"""The job's last pass: moves the shards into place, and writes the manifest after all else.

Until it starts, an earlier output in the folder stays as it is.
"""

import re
from functools import partial
from itertools import chain
from typing import Any

from crawlmill import storage
from pipeline.engine.counters import Counters
from pipeline.engine.job import Job, Message, Pass, manifest_path
from pipeline.output.card import card
from pipeline.output.manifest import TABLE_FOLDERS, build_manifest, ranked
from pipeline.output.report.render import Result, summary_path, write_report
from pipeline.output.report.sample import SAMPLED_UNITS, TOP, Sample
from pipeline.phases import dedup, judge, write
from pipeline.phases.corpus import extract_totals_path
from pipeline.phases.shards import shards, staged


def passes(job: Job) -> list[Pass]:
    return [Pass("manifest", partial(publish, job), [])]


def publish(job: Job) -> list[Message]:
    counters, sample = Counters(), Sample()
    paths = sorted(shard.path for shard in shards(job, sample))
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
    manifest = build_manifest(job, counters.counts, entries)
    summary = _summary(counters.counts, sample, len(write.markers(job)))

    storage.remove(manifest_path(job.out))
    _replace_tables(job, paths)
    storage.write_json(summary_path(job.out), summary)
    write_report(f"{job.out}/report.html", Result(job.out, manifest, summary))
    with storage.create(f"{job.out}/README.md") as file:
        file.write(card(manifest).encode())
    storage.write_json(manifest_path(job.out), manifest, indent=1)
    return []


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
