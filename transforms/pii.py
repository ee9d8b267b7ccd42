"""Personal data and secrets."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field

from transforms.document import Document, Text
from transforms.fields import Share
from transforms.personal.redact import find, redact_name, redact_text, replaced
from transforms.stage import Editor, Filter, Measure, Phase, Removal
from transforms.text.content import Content

ITEMS = "pii_items"
"""The note that counts the different items which were replaced."""
DENSE = "pii_dense"
"""The note on a document that was removed for them."""


class Pii(Editor, Filter):
    """Replaces emails, phone numbers, public IP addresses, card numbers, IBANs and access keys.

    It does so before any text is stored, and removes documents that are dense with them.
    """

    is_judgement = False

    max_density: Share = Field(
        0.05, description="Replaced items per word that a document may have."
    )
    min_items: int = Field(6, ge=1, description="Fewest different items that make one dense.")

    def as_of(self, phase: Phase) -> Self:
        limits = {"max_density": 1, "min_items": 1}
        return self.model_copy(update=limits) if phase == "extract" else self

    def edit(self, document: Document) -> None:
        _redact_names(document)
        text, spans = document.text, document.body.spans
        if not (found := find(text, spans)):
            return
        document.body = Text(replaced(Content(text, spans), found))
        document.notes[ITEMS] = len({text[item.start : item.end] for item in found})

    def scrub(self, document: Document, removal: Removal) -> Removal:
        _redact_names(document)
        if isinstance(removal.detail, str):
            return removal._replace(detail=redact_text(removal.detail))
        return removal

    def measure(self, document: Document) -> Iterator[Measure]:
        if (items := document.notes.get(ITEMS, 0)) >= self.min_items:
            density = items / max(document.body.words.count(), items)
            yield Measure("dense_with_pii", density, maximum=self.max_density)

    def check(self, document: Document) -> Removal | None:
        if removal := super().check(document):
            document.notes[DENSE] = 1
        return removal and removal._replace(is_private=True)


def _redact_names(document: Document) -> None:
    """What tells redacted names apart is made of the redacted text, which all may see."""
    if redact_name(document.id) != document.id:
        place = f"{document.source} {document.offset} {redact_text(document.text)}"
        document.id = redact_name(document.id, place)
    if document.url and redact_name(document.url) != document.url:
        document.url = redact_name(document.url, f"{document.id} {redact_text(document.text)}")
