"""Phase four, second pass: deals the parts' row groups out to shards, a block of parts at a time.

It also sums up the block's markers, so that no later planner reads more than a file a block.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

from crawlmill import storage
from pipeline.engine.job import Job, Message, Pass
from pipeline.phases import dedup, judge, write
from pipeline.phases.corpus import corpus_of
from pipeline.phases.tally import blocks, summed


class Source(NamedTuple):
    part: int
    file: str
    row_group: int


class Shard(NamedTuple):
    path: str
    """Below the output folder."""
    rows: int
    block: int
    number: int
    """In its block."""


def passes(job: Job) -> list[Pass]:
    return [Pass("layout", partial(plan, job), [partial(lay_out, job)])]


def stem(job: Job, block: int) -> str:
    return f"{job.folder('write')}/blocks/{block:04d}"


def block_parts(job: Job) -> list[range]:
    return blocks(len(corpus_of(job).stems))


def plan(job: Job) -> list[Message]:
    done = set(storage.walk(f"{job.folder('write')}/blocks"))
    return [(n, None) for n in range(len(block_parts(job))) if f"{stem(job, n)}.json" not in done]


def lay_out(job: Job, block: int, _: list[None]) -> list[Message]:
    every = block_parts(job)
    parts = every[block]
    written = list(storage.read_all_json(f"{write.stem(job, part)}.json" for part in parts))
    others = [f"{judge.stem(job, part)}.json" for part in parts]
    others += islice(dedup.markers(job), block, None, len(every))
    packed = list(_packed(zip(parts, written, strict=True), job.recipe.output.shard_size, block))
    sources = [[(g["part"], g["file"], g["number"]) for g in groups] for _, groups in packed]
    storage.write_json(f"{stem(job, block)}-sources.json", sources)
    sizes = [(folder, sum(group["rows"] for group in groups)) for folder, groups in packed]
    totals = summed([*written, *storage.read_all_json(others)])
    storage.write_json(f"{stem(job, block)}.json", totals | {"shards": sizes})
    return []


def _packed(
    markers: Iterable[tuple[int, Any]], shard_size: int, block: int
) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Each shard's folder and row groups. There is a ledger, if only an empty one."""
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list, {} if block else {"removed": []})
    sizes: Counter[str] = Counter()
    for part, marker in markers:
        for group in marker["groups"]:
            groups[folder := group["folder"]].append(group | {"part": part})
            sizes[folder] += group["bytes"]
            if sizes[folder] >= shard_size:
                del sizes[folder]
                yield folder, groups.pop(folder)
    yield from sorted(groups.items())


def summaries(job: Job) -> list[dict[str, Any]]:
    paths = (f"{stem(job, block)}.json" for block in range(len(block_parts(job))))
    return list(storage.read_all_json(paths))


def shards(summaries: list[dict[str, Any]]) -> list[Shard]:
    found, counts = [], Counter[str]()
    for block, summary in enumerate(summaries):
        for number, (folder, rows) in enumerate(summary["shards"]):
            found.append(Shard(f"{folder}/part-{counts[folder]:05d}.parquet", rows, block, number))
            counts[folder] += 1
    return found


def sources(job: Job, shard: Shard) -> list[Source]:
    return [Source(*s) for s in _read(f"{stem(job, shard.block)}-sources.json")[shard.number]]


_read = lru_cache(maxsize=1)(storage.read_json)
