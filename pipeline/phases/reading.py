"""From records to documents: their text, and the stages that need the page as it was crawled."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from pipeline.engine.poison import guarded
from pipeline.inputs.files import FileSlice, records_of
from pipeline.inputs.record import Html, Payload, Pdf, Record, parse_date, too_large
from pipeline.phases.recorder import Recorder
from pipeline.recipe import Recipe
from transforms.document import Document, Text
from transforms.extract import Extract
from transforms.opt_out import rules_row
from transforms.page import Page, PageReader
from transforms.personal.names import MADE_ID, made_id
from transforms.plain_text import CAME_AS_TEXT, clean, code_content, plain_content
from transforms.stage import Removal, contained
from transforms.text.content import Content
from transforms.wishes.rules import Rules

BATCH_DOCUMENTS = 128
READ_AHEAD = 8
EMPTY_PDF = Pdf(b"%PDF-1.4\n%%EOF")


def extracted(
    pieces: Sequence[FileSlice],
    recipe: Recipe,
    recorder: Recorder,
    rules: list[dict[str, Any]] | None = None,
) -> Iterator[list[Document]]:
    """Batches of the records that have text. The others go to the recorder's ledger.

    Each robots.txt and tdmrep.json also adds a row to `rules`.
    """
    batch: list[Document] = []
    seen, reader = 0, Reader(recipe, recorder, [] if rules is None else rules)
    for piece in pieces:
        records = records_of(piece, recipe.read, recipe.extract.max_bytes)
        for record in _read_ahead(records, recorder):
            if document := reader.document(record, piece):
                batch.append(document)
            recorder.counters.add("read")
            if (seen := seen + 1) % BATCH_DOCUMENTS == 0:
                yield batch
                batch = []
    yield batch


def _read_ahead(records: Iterator[Record], recorder: Recorder) -> Iterator[Record]:
    """A few at a time, while the reader's code is in the processor's cache."""
    while True:
        with recorder.counters.timing("read"):
            ahead = list(islice(records, READ_AHEAD))
        if not ahead:
            return
        yield from ahead


def document_of(record: Record, piece: FileSlice, recipe: Recipe) -> Document | None:
    return Reader(recipe, Recorder(), []).document(record, piece)


class Reader:
    def __init__(self, recipe: Recipe, recorder: Recorder, rules: list[dict[str, Any]]) -> None:
        self.recipe, self.recorder, self.rules = recipe, recorder, rules
        self.screens, self.counters = recipe.screens(), recorder.counters
        self.page_readers = dict(recipe.running(PageReader))

    def document(self, record: Record, piece: FileSlice) -> Document | None:
        """None for one that is removed."""
        stage, content = self._outcome(record)
        body = Text(content if isinstance(content, Content) else Content(""))
        own = {"source": piece.file.name, "offset": record.offset, **record.known}
        document = Document(clean(record.id or ""), body, clean(record.url or "") or None, **own)
        document.date = self._date(record, piece)
        if not document.id:
            made_of = content.reason if isinstance(content, Removal) else content.text
            document.id = made_id(piece.name, record.offset, made_of)
            document.notes[MADE_ID] = 1
        if isinstance(record.payload, Rules):
            self.rules.append(rules_row(record.url, document.date, record.payload))
        if isinstance(content, Removal):
            self.recorder.remove(document, stage, content)
            return None
        self.counters.add("extracted_bytes", amount=body.size)
        with self.counters.timing("read"):
            document.columns, license_, document.metadata = self.recipe.read.carried(record.fields)
        document.license = document.license or license_
        if isinstance(record.payload, str):
            if self.recipe.extract.text_is == "code":
                document.domain = "code"
            else:
                document.notes[CAME_AS_TEXT] = 1
        return document if self._passes_page_readers(document, record) else None

    def _outcome(self, record: Record) -> tuple[str, Content | Removal]:
        """The record's text, or its removal, and the stage that gave it."""
        if isinstance(record.payload, Removal):
            return "read", record.payload
        if isinstance(record.payload, Rules):
            return "read", Removal("site_rules", record.payload.kind)
        for name, stage in self.screens.items():
            with self.counters.timing(name):
                removal = contained(stage.screen, record.url) if record.url else None
            if removal:
                return name, removal
        with self.counters.timing("extract"):
            return "extract", _content(record.payload, self.recipe.extract)

    def _passes_page_readers(self, document: Document, record: Record) -> bool:
        markup = record.payload if isinstance(record.payload, Html) else Html("")
        page = Page(*markup, record.headers)
        for name, stage in self.page_readers.items():
            with self.counters.timing(name):
                removal = contained(stage.read_page, document, page)
            if removal:
                self.counters.add("lost_bytes", name, amount=document.body.size)
                self.recorder.remove(document, name, removal)  # with no text: it is unredacted
                return False
        return True

    def _date(self, record: Record, piece: FileSlice) -> datetime | None:
        try:
            return parse_date(record.date)
        except ValueError:
            self.counters.add("unreadable_dates", piece.file.name)
            return None


def _content(payload: Payload, extract: Extract) -> Content | Removal:
    if isinstance(payload, Html):
        return guarded(extract.content, payload)
    if isinstance(payload, Pdf):
        from transforms.pdf.read import pdf_content  # loading PDFium would hold up every job

        return guarded(partial(pdf_content, max_chars=extract.max_bytes), payload, EMPTY_PDF)
    if isinstance(payload, Content):
        return payload
    assert isinstance(payload, str)
    if (size := len(payload.encode(errors="replace"))) > extract.max_bytes:
        return too_large(size, extract.max_bytes)
    content = (code_content if extract.text_is == "code" else plain_content)(payload)
    return content if content.text else Removal("no_text")
