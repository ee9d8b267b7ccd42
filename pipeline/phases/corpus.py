"""The index of the extracted parts, and which partition is home to each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, sqrt
from typing import Any

import numpy as np

from crawlmill import storage
from pipeline.engine.job import Job, Message
from pipeline.output.manifest import require_manifest
from pipeline.phases.tally import tallies, with_all_parts
from transforms.corpus.exchange import Refs
from transforms.stage import Phase

PARTITION_BYTES = 2**29
"""The memory that a step of dedup may take, besides the worker's own."""
DOCUMENT_BYTES, LINE_BYTES = 2500, 100
"""What the greediest steps take, as measured on web pages: MinHash's, and those of line dedup."""


def partition_count(documents: int, memory: int, is_small: bool) -> int:
    """More than memory asks for only where several workers can share them."""
    return max(1 if is_small else ceil(sqrt(documents / 1000)), ceil(memory / PARTITION_BYTES), 1)


@dataclass(frozen=True)
class Corpus:
    stems: list[str]
    """Each part's path without its ending."""
    part_refs: Refs
    """The `ref` of each part's first row, and then the number of rows."""
    partition_parts: Refs
    """The number of each partition's first part, and then the number of parts."""
    earlier_keys: dict[str, list[str]]
    """The files of earlier corpora, `held` and `rejected`."""
    rules: list[str]
    """The files that hold the input's robots.txt and tdmrep.json."""
    largest_first: list[int]
    """The parts' numbers. In this order, the workers finish at about the same time."""

    @property
    def partition_refs(self) -> Refs:
        return self.part_refs[self.partition_parts[:-1]]

    def parts_of(self, partition: int) -> range:
        return range(self.partition_parts[partition], self.partition_parts[partition + 1])

    def home_of(self, part: int) -> int:
        return int(np.searchsorted(self.partition_parts, part, side="right")) - 1


def index_parts(job: Job, markers: Iterable[str] | None = None) -> None:
    """By default, of the job's own extraction."""
    if storage.exists(index_path(job)):
        return
    totals = with_all_parts(markers or tallies(job))
    parts = totals.pop("parts")
    storage.write_json(extract_totals_path(job), totals)
    storage.write_json(index_path(job), {"parts": parts, "earlier": list(_earlier_keys(job))})


def index_path(job: Job) -> str:
    return f"{job.folder('judge')}/parts.json"


def extract_totals_path(job: Job) -> str:
    return f"{job.folder('judge')}/extract.json"


def _earlier_keys(job: Job) -> Iterator[dict[str, Any]]:
    for corpus in job.against:
        for entry in require_manifest(corpus.folder)["keys"]:
            kind = entry["path"].split("/")[1]
            if kind == "held" or corpus.has_same_recipe:
                yield entry | {"kind": kind, "path": f"{corpus.folder}/{entry['path']}"}


def part_stem(job: Job, phase: Phase, part: int) -> str:
    return f"{job.folder(phase)}/parts/{part:06d}"


def pending(job: Job, phase: Phase) -> list[Message]:
    """The parts that a phase has not committed."""
    done, parts = set(storage.walk(f"{job.folder(phase)}/parts")), corpus_of(job).largest_first
    return [(part, None) for part in parts if f"{part_stem(job, phase, part)}.json" not in done]


def corpus_of(job: Job) -> Corpus:
    return _load(job.folder("extract"), index_path(job), job.recipe.output.partitions, job.is_small)


@lru_cache(maxsize=1)
def _load(extract_folder: str, path: str, forced: int | None, is_small: bool) -> Corpus:
    index = storage.read_json(path)
    part_refs = np.cumsum([0, *(part["rows"] for part in index["parts"])])
    needs = [part["rows"] * DOCUMENT_BYTES + part["lines"] * LINE_BYTES for part in index["parts"]]
    others = sum(e["rows"] for e in index["earlier"]) + sum(p["rules"] for p in index["parts"])
    memory = sum(needs) + others * DOCUMENT_BYTES
    partitions = forced or partition_count(int(part_refs[-1]) + others, memory, is_small)
    edges = np.arange(partitions) * (sum(needs) / partitions)
    firsts = np.searchsorted(np.cumsum([0, *needs[:-1]]), edges)
    partition_parts = np.append(firsts, len(index["parts"]))
    stems = [f"{extract_folder}/{part['name']}" for part in index["parts"]]
    earlier = {
        kind: [entry["path"] for entry in index["earlier"] if entry["kind"] == kind]
        for kind in ("held", "rejected")
    }
    rules = [f"{extract_folder}/{p['name']}-rules.parquet" for p in index["parts"] if p["rules"]]
    order = sorted(range(len(stems)), key=needs.__getitem__, reverse=True)
    return Corpus(stems, part_refs, partition_parts, earlier, rules, order)
