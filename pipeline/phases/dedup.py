"""Phase three: the stages that compare documents, run on keys. It ends in verdicts."""

from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlmill import storage
from pipeline.engine import post
from pipeline.engine.counters import Counters
from pipeline.engine.job import Job, Message, Pass
from pipeline.output.tables import parquet_file, read_table, write_table
from pipeline.phases import judge
from pipeline.phases.corpus import corpus_of
from transforms.corpus import shuffle, winners
from transforms.corpus.exchange import VERDICTS, Keys, Partition, Step, column, where
from transforms.corpus.shuffle import Chunk
from transforms.opt_out import RULES

WINNERS = "final-winners"
"""The last pass, under a name that no stage can have."""


def steps_by_pass(job: Job) -> dict[str, list[Step]]:
    stages = job.recipe.corpus_stages()
    steps = {name: stage.steps(job.input_bytes) for name, stage in stages.items()}
    if (replacing := sum(stage.replaces for stage in stages.values())) > 1:
        steps[WINNERS] = winners.steps(replacing)
    return steps


def passes(job: Job) -> list[Pass]:
    result = []
    for name, steps in steps_by_pass(job).items():
        tasks: list[partial[list[Message]]] = []
        for step in steps:
            tasks.append(partial(exchange, job, name, len(tasks), step))
            if job.has_relays:
                tasks.append(partial(relay, job.scratch, name, len(tasks)))
        tasks.append(partial(store_verdicts, job, name))
        result.append(Pass(name, partial(plan, job, name), tasks))
    return result


def stem(job: Job, name: str, partition: int) -> str:
    return f"{job.folder('dedup')}/{name}/{partition:06d}"


def markers(job: Job, *names: str) -> Iterator[str]:
    """Of the passes with these names; by default of all."""
    for name in names or steps_by_pass(job):
        yield from (f"{stem(job, name, n)}.json" for n in range(len(corpus_of(job).partition_refs)))


def is_finished(job: Job) -> bool:
    return set(storage.walk(job.folder("dedup"))).issuperset(markers(job))


def plan(job: Job, name: str) -> list[Message]:
    """All partitions take part, or none: each needs what the others send."""
    if set(storage.walk(f"{job.folder('dedup')}/{name}")).issuperset(markers(job, name)):
        return []
    for path in Path(job.scratch).iterdir() if job.scratch else ():
        path.unlink()
    return [(partition, {}) for partition in range(len(corpus_of(job).partition_refs))]


def exchange(
    job: Job, name: str, number: int, step: Step, index: int, messages: list[Any]
) -> list[Message]:
    partition, counters = _receive(job, name, index, messages)
    with counters.timing(name):
        chunks = partition.run(step)
    scratch = job.scratch if partition.count > 1 or not job.is_small else None
    return [*_posted(scratch, name, number, index, chunks, counters), (index, counters.counts)]


def relay(
    scratch: str | None, name: str, number: int, index: int, messages: list[Any]
) -> list[Message]:
    """The grid's last row may have relays that are no partition. The first one counts for them."""
    counters = _counters(messages)
    home = index if counters.counts else 0
    with counters.timing(name):
        chunks = list(shuffle.relayed(post.delivered(index, messages)))
    return [*_posted(scratch, name, number, index, chunks, counters), (home, counters.counts)]


def _posted(
    scratch: str | None, name: str, number: int, index: int, chunks: list[Chunk], counters: Counters
) -> list[Message]:
    counters.add("shuffled_bytes", name, amount=sum(len(chunk.data) for chunk in chunks))
    if not scratch:
        return list(post.parcels(index, chunks))
    Path(scratch, f"{number - 2}-{index}").unlink(missing_ok=True)
    return list(post.spilled(Path(scratch, f"{number}-{index}"), chunks))


def store_verdicts(job: Job, name: str, index: int, messages: list[Any]) -> list[Message]:
    partition, counters = _receive(job, name, index, messages)
    verdicts = partition.received(VERDICTS).sort_by("ref")
    write_table(f"{stem(job, name, index)}.parquet", verdicts, row_group_size=2**15)
    storage.write_json(f"{stem(job, name, index)}.json", {"counters": counters.counts})
    return []


def _counters(messages: list[Any]) -> Counters:
    """Beside chunks, each partition sends itself its counters so far."""
    return Counters(message for message in messages if isinstance(message, dict))


def _receive(job: Job, name: str, index: int, messages: list[Any]) -> tuple[Partition, Counters]:
    keys = Keys(
        partial(_losers, job, index) if name == WINNERS else partial(_left, job, name, index),
        partial(_own_keys, job, index, "judged-out"),
        *(partial(_earlier_keys, job, index, k) for k in ("held", "rejected") if job.against),
    )._replace(rules=partial(_rules, job, index))
    refs, inbox = corpus_of(job).partition_refs, post.delivered(index, messages)
    return Partition(index, refs, keys, inbox, job.has_relays), _counters(messages)


def _left(job: Job, name: str, index: int, columns: list[str]) -> pa.Table:
    keys, stages = _own_keys(job, index, "keys", columns), list(job.recipe.corpus_stages())
    is_left = np.ones(len(keys), bool)
    for earlier in stages[: stages.index(name)]:
        verdicts = read_table(f"{stem(job, earlier, index)}.parquet", ["ref", "removed"])
        removed = column(verdicts.filter(verdicts["removed"]), "ref")
        is_left[column(keys, "ref").searchsorted(removed)] = False
    return (keys if is_left.all() else where(keys, is_left)).combine_chunks()


def _losers(job: Job, index: int, columns: list[str]) -> pa.Table:
    tables = []
    for name, stage in job.recipe.corpus_stages().items():
        if stage.replaces:
            path = f"{stem(job, name, index)}.parquet"
            table = read_table(path, ["ref", "removed", "winner", "winner_ref"])
            table = table.filter(pc.field("removed") & pc.field("winner").is_valid())
            tables.append(table.append_column("stage", pa.repeat(name, len(table))))
    return pa.concat_tables(tables).select(columns).combine_chunks()


def _own_keys(job: Job, index: int, kind: str, columns: list[str]) -> pa.Table:
    corpus = corpus_of(job)
    paths = tuple(f"{judge.stem(job, part)}-{kind}.parquet" for part in corpus.parts_of(index))
    if not paths:
        return _no_keys(job, kind, columns)
    if len(corpus.partition_refs) == 1:
        return _held_in_memory(paths).select(columns)
    return pa.concat_tables(read_table(path, columns) for path in paths)


@lru_cache(maxsize=2)
def _held_in_memory(paths: tuple[str, ...]) -> pa.Table:
    return pa.concat_tables(map(read_table, paths)).combine_chunks()


def _earlier_keys(job: Job, index: int, kind: str, columns: list[str]) -> pa.Table:
    corpus = corpus_of(job)
    paths = corpus.earlier_keys[kind][index :: len(corpus.partition_refs)]
    tables = [_no_keys(job, "keys", columns), *(read_table(path, columns) for path in paths)]
    return pa.concat_tables(tables, promote_options="default")


def _rules(job: Job, index: int, columns: list[str]) -> pa.Table:
    corpus = corpus_of(job)
    tables = [read_table(path) for path in corpus.rules[index :: len(corpus.partition_refs)]]
    return pa.concat_tables([RULES.empty_table(), *tables]).select(columns)


def _no_keys(job: Job, kind: str, columns: list[str]) -> pa.Table:
    with parquet_file(f"{judge.stem(job, 0)}-{kind}.parquet") as parquet:
        return parquet.schema_arrow.empty_table().select(columns)
