"""Phase one: from input records to parts that hold plain text with its language."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import xxhash

from crawlmill import storage
from pipeline.engine.job import Job, Message, Pass, fingerprint
from pipeline.engine.poison import guarded
from pipeline.inputs.files import FileSlice, plan_units, records_of
from pipeline.inputs.record import Html, Record, parse_date, too_large
from pipeline.output.report.sample import Sample, is_sampled
from pipeline.output.tables import data_table, part_schema, write_table
from pipeline.phases.recorder import Recorder
from pipeline.recipe import Recipe
from transforms.document import Document, Text
from transforms.extract import Extract
from transforms.plain_text import clean, code_content, plain_content
from transforms.stage import Removal, Screen, contained
from transforms.text.content import Content

BATCH_DOCUMENTS = 128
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
    planned = list(plan_units(job.inputs()))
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
    editors, schema = job.recipe.editors(), part_schema(job.recipe.columns("extract"))
    recorder = Recorder(Sample() if unit.is_sampled else None, editors.values())
    parts: list[dict[str, object]] = []
    tables: list[pa.Table] = [data_table([], schema)]

    def write_part() -> None:
        with recorder.counters.timing("write"):
            stem, table = f"{unit.stem}-{len(parts):05d}", pa.concat_tables(tables)
            write_table(f"{stem}.parquet", table, row_group_size=8 * BATCH_DOCUMENTS)
            write_table(f"{stem}-removed.parquet", recorder.take_ledger())
            write_table(f"{stem}-trace.parquet", recorder.take_trace())
            parts.append({"name": stem.rpartition("/")[2], "rows": len(table)})
            del tables[1:]

    size = rows = 0
    for documents in extracted(unit.pieces, job.recipe, recorder):
        if size >= unit.part_bytes or rows + len(recorder.ledger) >= PART_ROWS:
            write_part()
            size = rows = 0
        for name, editor in editors.items():
            documents = recorder.run(name, editor, editor.edit_batch, documents)
        documents = recorder.filter(job.filters("extract"), documents)
        tables.append(data_table(documents, schema))
        size, rows = size + tables[-1].nbytes, rows + len(documents)
    write_part()
    storage.write_json(unit.marker, {"parts": parts, **recorder.results()})
    return []


def extracted(
    pieces: Sequence[FileSlice], recipe: Recipe, recorder: Recorder
) -> Iterator[list[Document]]:
    """Batches of the records that have text. The others go to the recorder's ledger."""
    batch: list[Document] = []
    seen, screens = 0, recipe.screens()
    for piece in pieces:
        records = records_of(piece, recipe.read, recipe.extract.max_bytes)
        while True:
            with recorder.counters.timing("read"):
                record = next(records, None)
            if record is None:
                break
            stage, content = _outcome(record, screens, recipe.extract, recorder)
            document = _document(record, piece, content, recorder)
            if isinstance(content, Removal):
                recorder.remove(document, stage, content)
            else:
                if recipe.extract.text_is == "code" and isinstance(record.payload, str):
                    document.domain = "code"
                batch.append(document)
                recorder.counters.add("extracted_bytes", amount=document.body.size)
            recorder.counters.add("read")
            if (seen := seen + 1) % BATCH_DOCUMENTS == 0:
                yield batch
                batch = []
    yield batch


def _outcome(
    record: Record, screens: dict[str, Screen], extract: Extract, recorder: Recorder
) -> tuple[str, Content | Removal]:
    """The record's text, or its removal, and the stage that gave it."""
    if isinstance(record.payload, Removal):
        return "read", record.payload
    for name, stage in screens.items():
        with recorder.counters.timing(name):
            removal = contained(stage.screen, record.url) if record.url else None
        if removal:
            return name, removal
    with recorder.counters.timing("extract"):
        return "extract", _content(record.payload, extract)


def _content(payload: Html | str, extract: Extract) -> Content | Removal:
    if isinstance(payload, Html):
        return guarded(extract.content, payload)
    if (size := len(payload.encode(errors="replace"))) > extract.max_bytes:
        return too_large(size, extract.max_bytes)
    content = (code_content if extract.text_is == "code" else plain_content)(payload)
    return content if content.text else Removal("no_text")


def _document(
    record: Record, piece: FileSlice, content: Content | Removal, recorder: Recorder
) -> Document:
    body = Text(content if isinstance(content, Content) else Content(""))
    try:
        date = parse_date(record.date)
    except ValueError:
        date = None
        recorder.counters.add("unreadable_dates", piece.file.path)
    return Document(
        id=clean(record.id or "") or _made_id(piece.name, record.offset, body.string),
        body=body,
        url=clean(record.url or "") or None,
        date=date,
        source=clean(piece.file.path),
        offset=record.offset,
    )


def _made_id(file_name: str, offset: int, text: str) -> str:
    return xxhash.xxh3_128_hexdigest(f"{file_name} {offset} {text}".encode(errors="replace"))
