"""Phase four: carries out the verdicts on each part, and writes its rows."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crawlmill import storage
from pipeline.engine.job import COUNTS, Job, Message, Pass, committed
from pipeline.output.report.sample import Sample, is_sampled, site_counts
from pipeline.output.tables import data_schema, data_table, parquet_writer, read_table, write_table
from pipeline.phases import judge
from pipeline.phases.corpus import corpus_of, part_stem, pending
from pipeline.phases.recorder import Recorder
from pipeline.phases.verdicts import Verdicts
from transforms.corpus.exchange import SAME_PAGE, common_keys
from transforms.document import Document
from transforms.stage import Removal, RowFilter

ROW_GROUP_BYTES = 32 * 2**20


def passes(job: Job) -> list[Pass]:
    return [Pass("write", partial(pending, job, "write"), [partial(write_part, job)])]


def stem(job: Job, part: int) -> str:
    return part_stem(job, "write", part)


def write_part(job: Job, part: int, _: list[None]) -> list[Message]:
    """Writes row groups of one language each, small enough to fill shards evenly."""
    if answer := committed(f"{stem(job, part)}.json"):
        return answer
    corpus, schema = corpus_of(job), data_schema(job.recipe.columns())
    sample = Sample() if is_sampled(part, len(corpus.stems)) else None
    recorder = Recorder(sample, annotates=job.recipe.output.annotate)
    verdicts = Verdicts(job, part)
    shards: dict[str, list[pa.Table]] = defaultdict(list)
    held: list[int] = []
    for refs, batch in judge.judged(job, part):
        ref_of = dict(zip(map(id, batch), refs, strict=True))
        documents = verdicts.applied(batch, ref_of, recorder)
        for name, stage in job.recipe.running(RowFilter):
            documents = recorder.run(name, stage, partial(check_rows, stage, schema), documents)
        held += (ref_of[id(document)] for document in documents)
        if sample:
            sample.add_kept(documents)
        for language, kept in _by_language(documents, recorder).items():
            shards[f"data/{language}"].append(data_table(kept, schema))

    earlier = (corpus.stems[part], judge.stem(job, part))
    trace = recorder.take_trace()
    if sample:
        traces = [read_table(f"{before}-trace.parquet") for before in earlier]
        sample.add_trace(pa.concat_tables([*traces, trace]))
        sample.sites += site_counts(
            pa.concat_tables([schema.empty_table(), *chain(*shards.values())])["url"]
        )
    with recorder.counters.timing("write"):
        ledger = [
            *(read_table(f"{before}-removed.parquet") for before in earlier),
            recorder.take_ledger(),
        ]
        keys = _lasting_keys(job, part, held, verdicts.rejected)
        files = {"data": shards, "removed": {"removed": ledger}, **keys}
        group_bytes = min(job.recipe.output.shard_size // 4, ROW_GROUP_BYTES)
        groups = [
            group | {"file": name}
            for name, folders in files.items()
            for group in _write_groups(f"{stem(job, part)}-{name}.parquet", folders, group_bytes)
        ]
        write_table(f"{stem(job, part)}-trace.parquet", trace)
    storage.write_json(f"{stem(job, part)}.json", {"groups": groups, **recorder.results()})
    return [(COUNTS, recorder.counters.counts)]


def check_rows(
    stage: RowFilter, schema: pa.Schema, documents: Sequence[Document]
) -> list[Removal | None]:
    return stage.check_rows(data_table(documents, schema))


def _by_language(documents: list[Document], recorder: Recorder) -> dict[str, list[Document]]:
    languages = defaultdict(list)
    for document in documents:
        languages[document.language].append(document)
        for column in ("language", "domain", "topic", "format"):
            if value := getattr(document, column):
                recorder.counters.add(f"{column}s", value)
        if document.quality_score is None and document.junk_score is None:
            recorder.counters.add("unjudged", document.language)
        for column, value in document.columns.items():
            recorder.counters.add("columns", column, amount=value is not None)
    return languages


def _lasting_keys(
    job: Job, part: int, held: list[int], rejected: list[int]
) -> dict[str, dict[str, list[pa.Table]]]:
    """What a later job needs to deduplicate against this one."""
    lasting = (key for stage in job.recipe.corpus_stages().values() for key in stage.lasting_keys)
    names = [*common_keys([]), *lasting]
    keys = read_table(f"{judge.stem(job, part)}-keys.parquet", [*names, "ref"])
    return {
        kind: {
            f"keys/{kind}": [
                keys.filter(pc.is_in(keys["ref"], pa.array(refs, pa.int64()))).select(own)
            ]
        }
        for kind, refs, own in (("held", held, names), ("rejected", rejected, SAME_PAGE))
    }


def _write_groups(
    path: str, folders: dict[str, list[pa.Table]], group_bytes: int
) -> list[dict[str, Any]]:
    """For each row group: its folder in the output, its number in this file, and its sizes."""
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
    return [
        {
            "folder": folder,
            "number": number,
            "rows": (group := written[0].row_group(number)).num_rows,
            "bytes": sum(group.column(i).total_compressed_size for i in range(group.num_columns)),
        }
        for number, folder in enumerate(names)
    ]
