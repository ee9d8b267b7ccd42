"""From records to documents: their text, and the stages that need the page as it was crawled."""

from collections.abc import Iterable, Iterator, Sequence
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

Found = tuple[Record, FileSlice]

BATCH_DOCUMENTS = 128
AHEAD_BYTES = 2**23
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
    reader = Reader(recipe, recorder, [] if rules is None else rules)
    limit = recipe.extract.max_bytes
    found = ((r, piece) for piece in pieces for r in records_of(piece, recipe.read, limit))
    left = 0
    while not left:
        batch, left = list[Document](), BATCH_DOCUMENTS
        while ahead := _read_ahead(islice(found, left), recorder):
            batch += reader.documents(ahead)
            left -= len(ahead)
        yield batch


def _read_ahead(found: Iterable[Found], recorder: Recorder) -> list[Found]:
    ahead, size = [], 0
    with recorder.counters.timing("read"):
        for record, piece in found:
            ahead.append((record, piece))
            parts = [record.payload] if isinstance(record.payload, str) else record.payload
            size += sum(len(part) for part in parts if isinstance(part, str | bytes))
            if size >= AHEAD_BYTES:
                break
    return ahead


def document_of(record: Record, piece: FileSlice, recipe: Recipe) -> Document | None:
    return next(iter(Reader(recipe, Recorder(), []).documents([(record, piece)])), None)


class Reader:
    """A step takes all records in turn, while its code is in the processor's cache."""

    def __init__(self, recipe: Recipe, recorder: Recorder, rules: list[dict[str, Any]]) -> None:
        self.recipe, self.recorder, self.rules = recipe, recorder, rules
        self.screens, self.counters = recipe.screens(), recorder.counters
        self.page_readers = dict(recipe.running(PageReader))

    def documents(self, found: Sequence[Found]) -> list[Document]:
        """Those that are not removed."""
        records = [record for record, _ in found]
        self.counters.add("read", amount=len(records))
        removed = self._screened(records)
        with self.counters.timing("extract"):
            payloads = {n: record.payload for n, record in enumerate(records) if n not in removed}
            contents = _contents(payloads, self.recipe.extract)
        removed |= {n: ("extract", c) for n, c in contents.items() if isinstance(c, Removal)}
        with self.counters.timing("read"):
            documents = [
                self._document(*own, removed[n][1] if n in removed else contents[n])
                for n, own in enumerate(found)
            ]
        pages = {n: _page(record) for n, record in enumerate(records) if n not in removed}
        for name, stage in self.page_readers.items():
            with self.counters.timing(name):
                for n, page in pages.items():
                    if n not in removed and (why := contained(stage.read_page, documents[n], page)):
                        self.counters.add("lost_bytes", name, amount=documents[n].body.size)
                        removed[n] = name, why
        for n in sorted(removed):
            self.recorder.remove(documents[n], *removed[n])  # with no text: it is unredacted
        return [document for n, document in enumerate(documents) if n not in removed]

    def _screened(self, records: list[Record]) -> dict[int, tuple[str, Removal]]:
        """By its number, each record that needs no parsing, with the stage that removes it."""
        removed = {}
        for n, record in enumerate(records):
            if isinstance(record.payload, Removal):
                removed[n] = "read", record.payload
            elif isinstance(record.payload, Rules):
                removed[n] = "read", Removal("site_rules", record.payload.kind)
        for name, stage in self.screens.items():
            with self.counters.timing(name):
                for n, url in enumerate(record.url for record in records):
                    if url and n not in removed and (why := contained(stage.screen, url)):
                        removed[n] = name, why
        return removed

    def _document(self, record: Record, piece: FileSlice, content: Content | Removal) -> Document:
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
            return document
        self.counters.add("extracted_bytes", amount=body.size)
        document.columns, license_, document.metadata = self.recipe.read.carried(record.fields)
        document.license = document.license or license_
        if isinstance(record.payload, str):
            if self.recipe.extract.text_is == "code":
                document.domain = "code"
            else:
                document.notes[CAME_AS_TEXT] = 1
        return document

    def _date(self, record: Record, piece: FileSlice) -> datetime | None:
        try:
            return parse_date(record.date)
        except ValueError:
            self.counters.add("unreadable_dates", piece.file.name)
            return None


def _page(record: Record) -> Page:
    return Page(*(record.payload if isinstance(record.payload, Html) else Html("")), record.headers)


def _contents(payloads: dict[int, Payload], extract: Extract) -> dict[int, Content | Removal]:
    contents: dict[int, Content | Removal] = {}
    if pages := {n: own for n, own in payloads.items() if isinstance(own, Html)}:
        contents.update(zip(pages, guarded(extract.content, [*pages.values()]), strict=True))
    if pdfs := {n: own for n, own in payloads.items() if isinstance(own, Pdf)}:
        from transforms.pdf.read import pdf_content  # loading PDFium would hold up every job

        parser = partial(pdf_content, max_chars=extract.max_bytes)
        contents.update(zip(pdfs, guarded(parser, [*pdfs.values()], EMPTY_PDF), strict=True))
    return contents | {n: _plain(own, extract) for n, own in payloads.items() if n not in contents}


def _plain(payload: Payload, extract: Extract) -> Content | Removal:
    if isinstance(payload, Content):
        return payload
    assert isinstance(payload, str)
    if (size := len(payload.encode(errors="replace"))) > extract.max_bytes:
        return too_large(size, extract.max_bytes)
    content = (code_content if extract.text_is == "code" else plain_content)(payload)
    return content if content.text else Removal("no_text")
