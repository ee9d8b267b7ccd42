"""Phase three: applies the verdicts and the filters to each part."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from crawlmill import storage
from pipeline.engine.job import Job, Message, Pass
from pipeline.output.report.sample import Sample, is_sampled, site_counts
from pipeline.output.tables import (
    data_table,
    parquet_file,
    parquet_writer,
    read_documents,
    read_table,
    write_table,
)
from pipeline.phases import dedup
from pipeline.phases.corpus import corpus_of
from pipeline.phases.recorder import Recorder
from transforms.corpus.exchange import CorpusStage
from transforms.document import Document
from transforms.stage import Removal, contained
from transforms.url_dedup import SAME_PAGE

ROW_GROUP_BYTES = 32 * 2**20
HELD_KEYS = ["id", "date", "length", "digest", "language", "url_high", "url_low", "signature"]

Verdicts = dict[int, dict[str, Any]]
Fate = Literal["held", "rejected"] | None
"""None is a capture that lost to another of its URL, as it would again."""


def passes(job: Job) -> list[Pass]:
    return [Pass("refine", partial(plan, job), [partial(refine_part, job)])]


def stem(job: Job, part: int) -> str:
    return f"{job.refine_folder}/parts/{part:06d}"


def markers(job: Job) -> list[str]:
    return [f"{stem(job, part)}.json" for part in range(len(corpus_of(job).stems))]


def plan(job: Job) -> list[Message]:
    done = set(storage.walk(f"{job.refine_folder}/parts"))
    return [(part, None) for part, marker in enumerate(markers(job)) if marker not in done]


def refine_part(job: Job, part: int, _: list[None]) -> list[Message]:
    """Writes row groups of one language each, small enough to fill shards evenly."""
    corpus = corpus_of(job)
    sample = Sample() if is_sampled(part, len(corpus.stems)) else None
    recorder = Recorder(sample)
    shards: dict[str, list[pa.Table]] = defaultdict(list)
    fates: list[Fate] = []
    for documents in _refined(job, part, recorder, sample, fates):
        languages = defaultdict(list)
        for document in documents:
            languages[document.language].append(document)
            for column in ("language", "domain", "topic"):
                if value := getattr(document, column):
                    recorder.counters.add(f"{column}s", value)
        for language, kept in languages.items():
            shards[f"data/{language}"].append(data_table(kept))
    if sample and shards:
        sample.sites += site_counts(pa.concat_tables(chain(*shards.values()))["url"])

    with recorder.counters.timing("write"):
        ledger = [read_table(f"{corpus.stems[part]}-removed.parquet"), recorder.take_ledger()]
        files = {"data": shards, "removed": {"removed": ledger}, **_lasting_keys(job, part, fates)}
        group_bytes = min(job.recipe.output.shard_size // 4, ROW_GROUP_BYTES)
        groups = [
            group | {"file": name}
            for name, folders in files.items()
            for group in _write_groups(f"{stem(job, part)}-{name}.parquet", folders, group_bytes)
        ]
        write_table(f"{stem(job, part)}-trace.parquet", recorder.take_trace())
    storage.write_json(f"{stem(job, part)}.json", {"groups": groups, **recorder.results()})
    return []


def _refined(
    job: Job, part: int, recorder: Recorder, sample: Sample | None, fates: list[Fate]
) -> Iterator[list[Document]]:
    """Batches of the documents that stay. `fates` gains an entry for each row of the part."""
    corpus, stages = corpus_of(job), job.recipe.corpus_stages()
    first, end = corpus.part_refs[part : part + 2].tolist()
    verdicts = {
        name: _verdicts(f"{dedup.stem(job, name, corpus.home_of(part))}.parquet", first, end)
        for name in stages
    }
    for batch in read_documents(f"{corpus.stems[part]}.parquet"):
        refs = {id(d): first + len(fates) + row for row, d in enumerate(batch)}
        documents, outdated = batch, set()
        for name, stage in stages.items():
            before = documents
            documents = recorder.run(name, partial(_apply, stage, verdicts[name], refs), documents)
            if name == "url_dedup":
                outdated = set(map(id, before)) - set(map(id, documents))
        if sample:
            sample.add_clusters(documents)
        documents = recorder.filter(job.recipe.late_filters(), documents)
        held = set(map(id, documents))
        fates += (
            "held" if key in held else None if key in outdated else "rejected" for key in refs
        )
        yield documents


def _apply(
    stage: CorpusStage, verdicts: Verdicts, refs: dict[int, int], documents: Sequence[Document]
) -> Iterator[Removal | None]:
    for document in documents:
        verdict = verdicts.get(refs[id(document)])
        yield contained(stage.apply, document, verdict) if verdict else None


def _lasting_keys(job: Job, part: int, fates: list[Fate]) -> dict[str, dict[str, list[pa.Table]]]:
    """What a later job needs to deduplicate against this one."""
    with parquet_file(f"{dedup.stem(job, 'keys', part)}.parquet") as parquet:
        keys = parquet.read([name for name in HELD_KEYS if name in parquet.schema_arrow.names])
    files = {}
    for kind, table in (("held", keys), ("rejected", keys.select(SAME_PAGE))):
        chosen = table.filter(pa.array([fate == kind for fate in fates], pa.bool_()))
        files[kind] = {f"keys/{kind}": [chosen]}
    return files


def _verdicts(path: str, first: int, end: int) -> Verdicts:
    """The file is sorted by `ref`."""
    with parquet_file(path) as parquet:
        at = parquet.schema.names.index("ref")
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        refs = [
            (n, group.column(at).statistics) for n, group in enumerate(groups) if group.num_rows
        ]
        chosen = [number for number, own in refs if own.min < end and own.max >= first]
        table = parquet.read_row_groups(chosen, use_threads=False)
    start, stop = table["ref"].to_numpy().searchsorted([first, end])
    return {row["ref"]: row for row in table[start:stop].to_pylist()}


def _write_groups(
    path: str, folders: dict[str, list[pa.Table]], group_bytes: int
) -> list[dict[str, Any]]:
    """For each row group: its folder in the output, its number in this file, and its size."""
    if not any(len(table) for tables in folders.values() for table in tables):
        return []
    schema = next(iter(folders.values()))[0].schema
    names, written = [], list[pq.FileMetaData]()
    with parquet_writer(path, schema, metadata_collector=written) as writer:
        for folder, tables in sorted(folders.items()):
            table = pa.concat_tables(tables)
            rows = max(len(table) * group_bytes // max(table.nbytes, 1), 1)
            rows = min(rows, 2**20)  # pyarrow would split more
            for start in range(0, len(table), rows):
                writer.write_table(table.slice(start, rows))
                names.append(folder)
    groups = map(written[0].row_group, range(len(names)))
    sizes = [sum(g.column(i).total_compressed_size for i in range(g.num_columns)) for g in groups]
    return [{"folder": names[i], "number": i, "bytes": size} for i, size in enumerate(sizes)]
