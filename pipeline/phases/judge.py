"""Phase two: every filter that needs the page alone, and then the keys of what passed."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.engine.counters import Counters
from pipeline.engine.job import COUNTS, Job, Message, Pass, committed
from pipeline.output.report.sample import Sample, is_sampled
from pipeline.output.tables import as_documents, data_table, part_schema, read_table, write_table
from pipeline.phases.corpus import corpus_of, index_parts, index_path, part_stem, pending
from pipeline.phases.reading import BATCH_DOCUMENTS
from pipeline.phases.recorder import Recorder, is_flagged
from transforms.corpus.exchange import CorpusStage, common_keys
from transforms.document import Document


def passes(job: Job) -> list[Pass]:
    return [Pass("judge", partial(plan, job), [partial(judge_part, job)])]


def stem(job: Job, part: int) -> str:
    return part_stem(job, "judge", part)


def is_finished(job: Job) -> bool:
    return storage.is_file(index_path(job)) and not pending(job, "judge")


def plan(job: Job) -> list[Message]:
    index_parts(job)
    return pending(job, "judge")


def judge_part(job: Job, part: int, _: list[None]) -> list[Message]:
    """It stores a document's text again only if a filter changed it."""
    if answer := committed(f"{stem(job, part)}.json"):
        return answer
    corpus, recipe = corpus_of(job), job.recipe
    sample = Sample() if is_sampled(part, len(corpus.stems)) else None
    recorder = Recorder(sample, annotates=recipe.output.annotate)
    schema, stages = part_schema(recipe.columns()), recipe.corpus_stages()
    counting = {name: stage for name, stage in stages.items() if stage.counts_removed}
    tables: dict[str, list[pa.Table]] = {"": [], "-keys": [], "-judged-out": []}

    def add(refs: dict[int, int], batch: list[Document], kept: list[Document]) -> None:
        passed = [d for d in kept if not (recipe.output.annotate and is_flagged(d))]
        is_passed = set(map(id, passed))
        failed = [document for document in batch if id(document) not in is_passed]
        for name, documents, table in (
            ("", kept, data_table(kept, schema, unless_among=bodies)),
            ("-keys", passed, _keys(stages, passed, recorder.counters)),
            ("-judged-out", failed, _keys(counting, failed, recorder.counters)),
        ):
            own = pa.array([refs[id(document)] for document in documents], pa.int64())
            tables[name].append(table.append_column("ref", own))

    first = int(corpus.part_refs[part])
    for batch in _batches(read_table(f"{corpus.stems[part]}.parquet")):
        refs = {id(document): first + row for row, document in enumerate(batch)}
        bodies = {document.body for document in batch}
        add(refs, batch, recorder.filter(job.filters("judge"), batch))
        first += len(batch)
    with recorder.counters.timing("write"):
        for name, own in tables.items():
            write_table(f"{stem(job, part)}{name}.parquet", pa.concat_tables(own))
        write_table(f"{stem(job, part)}-removed.parquet", recorder.take_ledger())
        write_table(f"{stem(job, part)}-trace.parquet", recorder.take_trace())
    storage.write_json(f"{stem(job, part)}.json", recorder.results())
    return [(COUNTS, recorder.counters.counts)]


def judged(job: Job, part: int) -> Iterator[tuple[list[int], list[Document]]]:
    """Batches of the documents that the filters kept, as they left them, with their refs."""
    corpus, table = corpus_of(job), read_table(f"{stem(job, part)}.parquet")
    refs = table["ref"].to_numpy()
    extracted = read_table(f"{corpus.stems[part]}.parquet", ["text"])["text"]
    texts = pc.coalesce(table["text"], extracted.take(refs - corpus.part_refs[part]))
    table = table.drop_columns(["ref", "text"]).append_column("text", texts)
    starts = np.arange(BATCH_DOCUMENTS, len(refs), BATCH_DOCUMENTS)
    return zip((own.tolist() for own in np.split(refs, starts)), _batches(table), strict=True)


def _batches(table: pa.Table) -> Iterator[list[Document]]:
    """At least one, so that an empty part still gives tables with the right columns."""
    for start in range(0, max(len(table), 1), BATCH_DOCUMENTS):
        yield as_documents(table.slice(start, BATCH_DOCUMENTS))


def _keys(
    stages: Mapping[str, CorpusStage], documents: Sequence[Document], counters: Counters
) -> pa.Table:
    columns = common_keys(documents)
    for name, stage in stages.items():
        with counters.timing(name):
            own = stage.keys(documents)
        if taken := own.keys() & {*columns, "ref"}:
            raise UserError(f"{name}: another stage already has a key named {min(taken)}")
        columns |= own
    return pa.table(columns)
