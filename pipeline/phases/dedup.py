"""Phase two: the stages that compare documents, run on keys. It ends in verdicts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crawlmill import storage
from pipeline.engine.counters import Counters
from pipeline.engine.job import Job, Message, Pass
from pipeline.output.tables import parquet_file, read_documents, read_table, write_table
from pipeline.phases.corpus import corpus_of, index_parts, index_path
from transforms.corpus.exchange import (
    VERDICTS,
    Chunk,
    Earlier,
    Partition,
    Step,
    column,
    common_keys,
)
from transforms.document import Document


class Spilled(NamedTuple):
    """A chunk whose data waits in a file of the job's scratch folder."""

    channel: str
    path: Path
    offset: int
    size: int


def passes(job: Job) -> list[Pass]:
    result = [Pass("keys", partial(plan_keys, job), [partial(write_keys, job)])]
    for name, stage in job.recipe.corpus_stages().items():
        steps = stage.steps(job.input_bytes)
        tasks = [partial(exchange, job, name, number, step) for number, step in enumerate(steps)]
        tasks.append(partial(store_verdicts, job, name))
        result.append(Pass(name, partial(plan_stage, job, name), tasks))
    return result


def stem(job: Job, name: str, number: int) -> str:
    return f"{job.dedup_folder}/{name}/{number:06d}"


def markers(job: Job) -> Iterator[str]:
    corpus = corpus_of(job)
    yield from (f"{stem(job, 'keys', part)}.json" for part in range(len(corpus.stems)))
    for name in job.recipe.corpus_stages():
        yield from (
            f"{stem(job, name, partition)}.json" for partition in range(len(corpus.partition_refs))
        )


def is_finished(job: Job) -> bool:
    done = set(storage.walk(job.dedup_folder))
    return index_path(job) in done and done.issuperset(markers(job))


def _uncommitted(job: Job, name: str, count: int) -> list[int]:
    done = set(storage.walk(f"{job.dedup_folder}/{name}"))
    return [number for number in range(count) if f"{stem(job, name, number)}.json" not in done]


def plan_keys(job: Job) -> list[Message]:
    index_parts(job)
    return [(part, None) for part in _uncommitted(job, "keys", len(corpus_of(job).stems))]


def write_keys(job: Job, part: int, _: list[None]) -> list[Message]:
    corpus, counters = corpus_of(job), Counters()

    def keys(documents: list[Document]) -> pa.Table:
        columns = common_keys(documents)
        for name, stage in job.recipe.corpus_stages().items():
            with counters.timing(name):
                columns |= stage.keys(documents)
        return pa.table(columns)

    table = pa.concat_tables(
        [keys([]), *map(keys, read_documents(f"{corpus.stems[part]}.parquet"))]
    )
    refs = np.arange(corpus.part_refs[part], corpus.part_refs[part + 1])
    write_table(f"{stem(job, 'keys', part)}.parquet", table.append_column("ref", pa.array(refs)))
    storage.write_json(f"{stem(job, 'keys', part)}.json", {"counters": counters.counts})
    return []


def plan_stage(job: Job, name: str) -> list[Message]:
    """All partitions take part, or none: each needs what the others send."""
    count = len(corpus_of(job).partition_refs)
    return [(partition, {}) for partition in range(count)] if _uncommitted(job, name, count) else []


def exchange(
    job: Job, name: str, number: int, step: Step, index: int, messages: list[Any]
) -> list[Message]:
    partition, counters = _receive(job, name, index, messages)
    with counters.timing(name):
        step(partition)
    counters.add("shuffled_bytes", name, amount=sum(len(chunk.data) for chunk in partition.outbox))
    outgoing: dict[int, list[Chunk | Spilled]] = defaultdict(list)
    if job.scratch:
        Path(job.scratch, f"{name}-{number - 2}-{index}").unlink(missing_ok=True)
        path = Path(job.scratch, f"{name}-{number}-{index}")
        with path.open("wb") as file:
            for to, channel, data in partition.outbox:
                outgoing[to].append(Spilled(channel, path, file.tell(), file.write(data)))
    else:
        for chunk in partition.outbox:
            outgoing[chunk.to].append(chunk)
    return [*outgoing.items(), (index, counters.counts)]


def store_verdicts(job: Job, name: str, index: int, messages: list[Any]) -> list[Message]:
    partition, counters = _receive(job, name, index, messages)
    verdicts = partition.received(VERDICTS).sort_by("ref")
    write_table(f"{stem(job, name, index)}.parquet", verdicts, row_group_size=2**15)
    storage.write_json(f"{stem(job, name, index)}.json", {"counters": counters.counts})
    return []


def _receive(job: Job, name: str, index: int, messages: list[Any]) -> tuple[Partition, Counters]:
    """A message is a list of chunks, or the partition's own counters so far."""

    def chunk(item: Chunk | Spilled) -> Chunk:
        if isinstance(item, Chunk):
            return item
        with item.path.open("rb") as file:
            file.seek(item.offset)
            return Chunk(index, item.channel, file.read(item.size))

    inbox = (chunk(item) for message in messages if isinstance(message, list) for item in message)
    earlier = Earlier(*(partial(_earlier_keys, job, index, kind) for kind in ("held", "rejected")))
    load = partial(_survivors, job, name, index)
    partition = Partition(
        index, corpus_of(job).partition_refs, load, inbox, earlier if job.against else None
    )
    return partition, Counters(message for message in messages if isinstance(message, dict))


def _survivors(job: Job, name: str, index: int, columns: list[str]) -> pa.Table:
    paths = [f"{stem(job, 'keys', part)}.parquet" for part in corpus_of(job).parts_of(index)]
    keys = _read_keys(job, paths, columns)
    stages = list(job.recipe.corpus_stages())
    is_left = np.ones(len(keys), bool)
    for earlier in stages[: stages.index(name)]:
        verdicts = read_table(f"{stem(job, earlier, index)}.parquet", ["ref", "removed"])
        removed = column(verdicts.filter(verdicts["removed"]), "ref")
        is_left[removed - corpus_of(job).partition_refs[index]] = False
    return keys.filter(pa.array(is_left)).combine_chunks()


def _earlier_keys(job: Job, index: int, kind: str, columns: list[str]) -> pa.Table:
    corpus = corpus_of(job)
    return _read_keys(job, corpus.earlier_keys[kind][index :: len(corpus.partition_refs)], columns)


def _read_keys(job: Job, paths: list[str], columns: list[str]) -> pa.Table:
    if paths:
        return pa.concat_tables(read_table(path, columns) for path in paths)
    with parquet_file(f"{stem(job, 'keys', 0)}.parquet") as parquet:
        return parquet.schema_arrow.empty_table().select(columns)
