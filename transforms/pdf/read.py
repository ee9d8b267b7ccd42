"""A PDF's text, or the reason why it has none."""

import re
import threading
from contextlib import closing

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from transforms.pdf.layout import columns_of
from transforms.pdf.margins import without_margins
from transforms.pdf.paragraphs import content_of
from transforms.pdf.pieces import Piece, pieces_of
from transforms.stage import Removal
from transforms.text.content import Content

MAX_PAGES = 3000
MIN_PAGE_CHARS = 50
"""A scan may carry a stamp or a page number as text."""
MAX_UNREADABLE_SHARE = 0.2
_MAY_COPY = 1 << 4
_UNREADABLE = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_one_thread = threading.Lock()
"""PDFium allows no more, even for different documents."""


def pdf_content(data: bytes, max_chars: int) -> Content | Removal:
    if b"%%EOF" not in data.rstrip(b"\0")[-4096:]:
        return Removal("cut_off", "the PDF has no end")
    try:
        with _one_thread, closing(pdfium.PdfDocument(data)) as document:
            pages = _pages(document, max_chars)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        return Removal("encrypted" if is_locked else "damaged", str(error))
    if isinstance(pages, Removal):
        return pages
    text = "".join(piece.text for page in pages for piece in page)
    if len(_UNREADABLE.findall(text)) > MAX_UNREADABLE_SHARE * len(text):
        return Removal("garbled", "the PDF's fonts do not say which letters they draw")
    content = content_of([column for page in without_margins(pages) for column in columns_of(page)])
    return content if content.text else Removal("no_text")


def _pages(document: pdfium.PdfDocument, max_chars: int) -> list[list[Piece]] | Removal:
    if not raw.FPDF_GetDocPermissions(document) & _MAY_COPY:
        return Removal("encrypted", "the PDF forbids copying its text")
    if len(document) > MAX_PAGES:
        return Removal("too_large", f"{len(document)} pages > {MAX_PAGES}")
    pages, chars, scans = [], 0, 0
    for page in document:
        with closing(page), closing(page.get_textpage()) as text:
            if (chars := chars + text.count_chars()) > max_chars:
                return Removal("too_large", f"over {max_chars} characters")
            pages.append(pieces_of(text))
            if text.count_chars() < MIN_PAGE_CHARS:
                scans += any(True for _ in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    if scans and chars < MIN_PAGE_CHARS * len(pages):
        return Removal("scanned", "the PDF has pictures, and no text")
    return pages
