"""Phase one: from input records to parts that hold plain text with its language."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crawlmill import storage
from pipeline.engine.job import COUNTS, Job, Message, Pass, committed, fingerprint
from pipeline.inputs.files import FileSlice, plan_units
from pipeline.output.report.sample import Sample, is_sampled
from pipeline.output.tables import data_table, part_schema, write_table
from pipeline.phases.reading import BATCH_DOCUMENTS, extracted
from pipeline.phases.recorder import Recorder
from pipeline.recipe import Recipe
from transforms.document import Document
from transforms.opt_out import RULES
from transforms.stage import Filter

PART_BYTES = (2**23, 2**27)
PART_ROWS = 100_000


class Unit(NamedTuple):
    stem: str
    pieces: list[FileSlice]
    part_bytes: int
    is_sampled: bool

    @property
    def marker(self) -> str:
        return f"{self.stem}.json"


def passes(job: Job) -> list[Pass]:
    return [Pass("extract", partial(plan, job), [partial(extract_unit, job)])]


def units(job: Job) -> Iterator[Unit]:
    part_bytes = min(max(job.input_bytes // 64, PART_BYTES[0]), PART_BYTES[1])
    planned = plan_units(job.inputs()) if job.sample is None else [list(job.sample)]
    for number, pieces in enumerate(planned):
        stem = f"{job.folder('extract')}/{fingerprint(pieces, part_bytes)}"
        yield Unit(stem, pieces, part_bytes, is_sampled(number, len(planned)))


def plan(job: Job) -> Iterator[Message]:
    done = set(storage.walk(job.folder("extract")))
    return ((number, unit) for number, unit in enumerate(units(job)) if unit.marker not in done)


def is_finished(job: Job) -> bool:
    return not any(plan(job))


def extract_unit(job: Job, _: int, messages: list[Unit]) -> list[Message]:
    [unit] = messages
    if answer := committed(unit.marker):
        return answer
    schema = part_schema(job.recipe.columns("extract"))
    recorder = Recorder(Sample() if unit.is_sampled else None, job.recipe.editors().values())
    parts: list[dict[str, object]] = []
    rules: list[dict[str, Any]] = []
    tables: list[pa.Table] = [data_table([], schema)]

    def write_part() -> None:
        with recorder.counters.timing("write"):
            stem, table = f"{unit.stem}-{len(parts):05d}", pa.concat_tables(tables)
            ledger, trace = recorder.take_ledger(), recorder.take_trace()
            parts.append(store_part(stem, table, ledger, trace, rules))
            del tables[1:], rules[:]

    size = rows = 0
    for documents in extracted(unit.pieces, job.recipe, recorder, rules):
        if size >= unit.part_bytes or rows + len(recorder.ledger) >= PART_ROWS:
            write_part()
            size = rows = 0
        documents = prepared(documents, job.recipe, job.filters("extract"), recorder)
        tables.append(data_table(documents, schema))
        size, rows = size + tables[-1].nbytes, rows + len(documents)
    write_part()
    storage.write_json(unit.marker, {"parts": parts, **recorder.results()})
    return [(COUNTS, recorder.counters.counts)]


def prepared(
    documents: list[Document], recipe: Recipe, filters: dict[str, Filter], recorder: Recorder
) -> list[Document]:
    """What happens to a text before it is stored."""
    for name, editor in recipe.editors().items():
        documents = recorder.run(name, editor, editor.edit_batch, documents)
    return recorder.filter(filters, documents)


def store_part(
    stem: str, table: pa.Table, ledger: pa.Table, trace: pa.Table, rules: list[dict[str, Any]]
) -> dict[str, object]:
    """Returns the part's entry in the index."""
    write_table(f"{stem}.parquet", table, row_group_size=8 * BATCH_DOCUMENTS)
    write_table(f"{stem}-removed.parquet", ledger)
    write_table(f"{stem}-trace.parquet", trace)
    if rules:
        write_table(f"{stem}-rules.parquet", pa.Table.from_pylist(rules, RULES))
    texts = (np.frombuffer(chunk.buffers()[-1], np.uint8) for chunk in table["text"].chunks)
    lines = sum(int(np.count_nonzero(text == ord("\n"))) for text in texts)
    sizes = {"rows": len(table), "lines": lines, "rules": len(rules)}
    return {"name": stem.rpartition("/")[2], **sizes}
