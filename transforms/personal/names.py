"""Redacting a document's URL and id, such that they stay its own and confirm no guess.

A hash of what was hidden would confirm one, so all that is output is made of redacted values.
"""

import xxhash

from transforms.document import Document
from transforms.personal.redact import redact_name, redact_text

MADE_ID = "made_id"
"""The note on a document whose id is a hash of its text."""


def made_id(file_name: str, offset: int, text: str) -> str:
    return xxhash.xxh3_128_hexdigest(f"{file_name} {offset} {text}".encode(errors="replace"))


def redact_names(document: Document, has_changed: bool = False) -> None:
    """`has_changed` says that the text held something."""
    place = document.source, document.offset
    if document.notes.pop(MADE_ID, False) and has_changed:
        document.id = made_id(*place, document.text)
    elif redact_name(document.id) != document.id:
        document.id = redact_name(document.id, made_id(*place, redact_text(document.text)))
    if document.url and redact_name(document.url) != document.url:
        document.url = redact_name(document.url, f"{document.id} {redact_text(document.text)}")
