"""The element that the public transforms pass on, and the stages' work on it."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import pyarrow as pa

from pipeline.inputs.files import FileSlice
from pipeline.inputs.record import InputFile, Slice
from pipeline.output.report.sample import Sample
from pipeline.phases.extract import prepared
from pipeline.phases.reading import Reader, extracted
from pipeline.phases.recorder import Recorder
from pipeline.phases.write import check_rows
from pipeline.recipe import Recipe
from transforms.document import Document
from transforms.stage import Filter, RowFilter


class History(NamedTuple):
    """What one transform did to a batch."""

    ledger: pa.Table
    trace: pa.Table
    results: dict[str, Any]


@dataclass(frozen=True)
class Batch:
    """Some documents, with the record of those that set out with them and were removed."""

    documents: list[Document]
    place: tuple[int, int] = (0, 0)
    """Its unit, and its number in that. Rows are written in this order."""
    is_sampled: bool = True
    """Whether the report takes examples from it."""
    history: tuple[History, ...] = ()
    judged_out: tuple[Document, ...] = ()
    """What filters removed, which still counts against its site."""
    rules: tuple[dict[str, Any], ...] = ()
    """Each robots.txt and tdmrep.json among its records."""

    def recorder(self) -> Recorder:
        return Recorder(Sample() if self.is_sampled else None)

    def after(self, recorder: Recorder, documents: list[Document]) -> Self:
        """Takes what the recorder holds, but for its sample, which may merge twice."""
        last = History(recorder.take_ledger(), recorder.take_trace(), deepcopy(recorder.results()))
        recorder.counters.counts.clear()
        return replace(self, documents=documents, history=(*self.history, last))


def read_unit(recipe: Recipe, unit: tuple[int, list[FileSlice], bool]) -> Iterator[Batch]:
    number, pieces, is_sampled = unit
    recorder = Recorder(Sample() if is_sampled else None, recipe.editors().values())
    rules: list[dict[str, Any]] = []
    for at, documents in enumerate(extracted(pieces, recipe, recorder, rules)):
        kept = prepared(documents, recipe, recipe.filters("extract"), recorder)
        yield Batch([], (number, at), is_sampled, rules=tuple(rules)).after(recorder, kept)
        rules.clear()


def read_rows(recipe: Recipe, rows: Sequence[Mapping[str, Any]]) -> Iterator[Batch]:
    recorder = Recorder(Sample(), recipe.editors().values())
    reader, file = Reader(recipe, recorder, []), InputFile("", 0, "")
    records = (recipe.read.record(0, deepcopy(dict(row))) for row in rows)
    documents = reader.documents(
        [(r, FileSlice(file, r.url or "", Slice(0, 0, 0))) for r in records]
    )
    kept = prepared(documents, recipe, recipe.filters("extract"), recorder)
    yield Batch([], rules=tuple(reader.rules)).after(recorder, kept)


def filtered(batch: Batch, stages: Mapping[str, Filter]) -> Batch:
    recorder = batch.recorder()
    kept = recorder.filter(stages, batch.documents)
    is_kept = set(map(id, kept))
    failed = (document for document in batch.documents if id(document) not in is_kept)
    return replace(batch.after(recorder, kept), judged_out=(*batch.judged_out, *failed))


def selected(batch: Batch, stages: Mapping[str, RowFilter], schema: pa.Schema) -> Batch:
    recorder, kept = batch.recorder(), batch.documents
    for name, stage in stages.items():
        kept = recorder.run(name, stage, partial(check_rows, stage, schema), kept)
    return batch.after(recorder, kept)
