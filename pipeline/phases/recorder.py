"""Running documents through stages, with a count and a record of all that happens to them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.engine.counters import Counters
from pipeline.output.report.sample import Sample
from pipeline.output.tables import ANNOTATIONS, REMOVED, TRACE, ledger_row
from transforms.document import Document
from transforms.stage import Editor, Filter, Removal, Stage

Judge = Callable[[Sequence[Document]], Iterable[Removal | None]]


def is_flagged(document: Document) -> bool:
    """Whether a stage would have removed it, were the job not annotating."""
    return document.columns.get(ANNOTATIONS[0]) is not None


class Recorder:
    def __init__(
        self, sample: Sample | None = None, editors: Iterable[Editor] = (), annotates: bool = False
    ) -> None:
        """`editors` scrub the ledger's rows. With `annotates`, a judgement only flags its page."""
        self.counters = Counters()
        self.ledger: list[dict[str, Any]] = []
        self._sample = sample
        self._editors = list(editors)
        self._annotates = annotates
        self._traced: list[tuple[str, int, str, int]] = []
        """A document, a stage, and how many of the next values are theirs."""
        self._values: list[tuple[Any, ...]] = []
        self._lines: list[str | None] = []

    def remove(self, document: Document, stage: str, removal: Removal, text: str = "") -> None:
        """`text` is what the report may show of the document."""
        for editor in self._editors:
            removal = editor.scrub(document, removal)
        self.ledger.append(ledger_row(document, stage, removal))
        self.counters.add("removed", stage, removal.reason)
        self.counters.add("removed_by_language", document.language, f"{stage}.{removal.reason}")
        if self._sample:
            shown = "" if removal.is_private else text
            self._sample.add_removed(self.ledger[-1], shown, document.measures)

    def run(
        self, name: str, stage: Stage, judge: Judge, documents: list[Document]
    ) -> list[Document]:
        """The documents that a stage lets through."""
        bodies = [document.body for document in documents]
        with self.counters.timing(name):
            removals = list(judge(documents)) if documents else []
        kept, lost_bytes = [], 0
        for document, before, removal in zip(documents, bodies, removals, strict=True):
            if removal and self._annotates and stage.is_judgement and not removal.is_private:
                self._flag(document, name, removal)
                document.body, document.cuts, removal = before, [], None
            if removal:
                # A page that an editor failed on may still hold what it looks for.
                text = "" if isinstance(stage, Editor) else document.text or before.string
                self.remove(document, name, removal, text)
            else:
                kept.append(document)
            if removal or document.body is not before:
                lost_bytes += before.size - (0 if removal else document.body.size)
            if document.measures or document.cuts:
                self._record(document, name)
        self.counters.add("lost_bytes", name, amount=lost_bytes)
        return kept

    def filter(self, stages: Mapping[str, Filter], documents: list[Document]) -> list[Document]:
        for name, stage in stages.items():
            documents = self.run(name, stage, stage.check_batch, documents)
        return documents

    def take_ledger(self) -> pa.Table:
        rows, self.ledger = self.ledger, []
        return pa.Table.from_pylist(rows, REMOVED)

    def take_trace(self) -> pa.Table:
        if not self._traced:
            return TRACE.empty_table()
        *names, counts = zip(*self._traced, strict=True)
        owners = pa.table(names, pa.schema(list(TRACE)[:3]))
        owners = owners.take(np.repeat(np.arange(len(counts)), counts))
        table = pa.table([*owners.columns, *zip(*self._values, strict=True), self._lines], TRACE)
        self._traced, self._values, self._lines = [], [], []
        return table

    def results(self) -> dict[str, Any]:
        """What goes into the unit's marker."""
        sample = {"sample": self._sample.as_json()} if self._sample else {}
        return {"counters": self.counters.counts, **sample}

    def _flag(self, document: Document, stage: str, removal: Removal) -> None:
        if not is_flagged(document):
            document.columns.update(zip(ANNOTATIONS, (stage, removal.reason), strict=True))
            self.counters.add("flagged", stage, removal.reason)

    def _record(self, document: Document, stage: str) -> None:
        measures, cuts = document.measures, document.cuts
        self._traced.append((document.id, document.offset, stage, len(measures) + len(cuts)))
        self._values += measures
        self._lines += [None] * len(measures)
        for line, count in cuts:
            self._values.append((None, count, None, None))
            self._lines.append(line)
        document.measures, document.cuts = [], []
