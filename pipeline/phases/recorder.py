"""Running documents through stages, with a count and a record of all that happens to them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from pipeline.engine.counters import Counters
from pipeline.output.report.sample import Sample
from pipeline.output.tables import REMOVED, TRACE, ledger_row
from transforms.document import Document
from transforms.stage import Filter, Removal

Judge = Callable[[Sequence[Document]], Iterable[Removal | None]]
Scrub = Callable[[Document, Removal], Removal]
"""Takes personal data out of what the ledger will say of a document."""


class Recorder:
    def __init__(self, sample: Sample | None = None, scrub: Scrub | None = None) -> None:
        self.counters = Counters()
        self.ledger: list[dict[str, Any]] = []
        self._sample = sample
        self._scrub = scrub
        self._trace: list[tuple[Any, ...]] = []

    def remove(self, document: Document, stage: str, removal: Removal, text: str = "") -> None:
        """`text` is what the report may show of the document."""
        if self._scrub:
            removal = self._scrub(document, removal)
        self.ledger.append(ledger_row(document, stage, removal))
        self.counters.add("removed", stage, removal.reason)
        self.counters.add("removed_by_language", document.language, f"{stage}.{removal.reason}")
        if self._sample:
            self._sample.add_removed(self.ledger[-1], text, document.measures)

    def run(self, stage: str, judge: Judge, documents: list[Document]) -> list[Document]:
        """The documents that a stage lets through."""
        bodies = [document.body for document in documents]
        with self.counters.timing(stage):
            removals = list(judge(documents)) if documents else []
        kept, lost_bytes = [], 0
        for document, before, removal in zip(documents, bodies, removals, strict=True):
            if removal:
                # A page that redaction removed, or failed on, may still hold what it looks for.
                text = "" if stage == "pii" else document.text or before.string
                self.remove(document, stage, removal, text)
            else:
                kept.append(document)
            lost_bytes += before.size - (0 if removal else document.body.size)
            if document.measures or document.cuts:
                self._record(document, stage)
        self.counters.add("lost_bytes", stage, amount=lost_bytes)
        return kept

    def filter(self, stages: Mapping[str, Filter], documents: list[Document]) -> list[Document]:
        for name, stage in stages.items():
            documents = self.run(name, stage.check_batch, documents)
        if self._sample:
            self._sample.add_kept(documents)
        return documents

    def take_ledger(self) -> pa.Table:
        rows, self.ledger = self.ledger, []
        return pa.Table.from_pylist(rows, REMOVED)

    def take_trace(self) -> pa.Table:
        rows, self._trace = self._trace, []
        trace = pa.table(list(zip(*rows, strict=True)), TRACE) if rows else TRACE.empty_table()
        if self._sample:
            self._sample.add_trace(trace)
        return trace

    def results(self) -> dict[str, Any]:
        """What goes into the unit's marker."""
        sample = {"sample": self._sample.as_json()} if self._sample else {}
        return {"counters": self.counters.counts, **sample}

    def _record(self, document: Document, stage: str) -> None:
        key = (document.id, document.offset, stage)
        self._trace += [(*key, *measure, None) for measure in document.measures]
        self._trace += [(*key, None, count, None, None, line) for line, count in document.cuts]
        document.measures, document.cuts = [], []
