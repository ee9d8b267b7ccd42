"""Personal data and secrets."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field

from transforms.document import Document, Text
from transforms.fields import Share
from transforms.personal.fields import redact_column, redact_field, redact_json
from transforms.personal.names import redact_names
from transforms.personal.redact import HIDDEN_URL, find, redact_text, replaced
from transforms.stage import Editor, Filter, Measure, Phase, Removal
from transforms.text.content import Content
from transforms.text.hashing import hash_text
from transforms.url_dedup import normalise_url

ITEMS = "pii_items"
"""The note that counts the different items which were replaced."""
DENSE = "pii_dense"
"""The note on a document that was removed for them."""


class Pii(Editor, Filter):
    """Replaces emails, phone, card and national id numbers, IBANs, IP addresses and secrets.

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
        text, spans = document.text, document.body.spans
        if found := find(text, spans):
            document.body = Text(replaced(Content(text, spans), found))
            document.notes[ITEMS] = len({text[item.start : item.end] for item in found})
        url = document.url
        redact_names(document, has_changed=bool(found))
        if url and url != document.url:
            document.notes[HIDDEN_URL] = hash_text(normalise_url(url) or url) >> 12 | 1
        document.metadata = document.metadata and redact_json(document.metadata)
        document.license = redact_field("license", document.license)
        document.columns = {k: redact_column(k, value) for k, value in document.columns.items()}

    def scrub(self, document: Document, removal: Removal) -> Removal:
        redact_names(document)
        if any(measure.removal() for measure in self.measure(document)):
            removal = removal._replace(is_private=True)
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
