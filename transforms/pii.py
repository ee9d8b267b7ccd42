"""Personal data and secrets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from transforms.corpus.exchange import VERDICTS, CorpusStage, Partition, Step, column
from transforms.document import Document, Text
from transforms.fields import Share
from transforms.personal.redact import find, redact_name, redact_text, replaced
from transforms.stage import Filter, Measure, Removal
from transforms.text.content import Content

DENSE = "pii_dense"
"""The note on a document that is to be removed."""
_DENSITY = "pii_density"


class Pii(Filter, CorpusStage):
    """Replaces emails, phone numbers, public IP addresses, card numbers, IBANs and access keys.

    It does so before any text is stored, and removes documents that are dense with them.
    """

    phase = "extract"

    max_density: Share = Field(
        0.05, description="Replaced items per word that a document may have."
    )
    min_items: int = Field(6, ge=1, description="Fewest different items that make one dense.")

    def check(self, document: Document) -> None:
        """A dense document stays until the dedup phase, so that it counts against its site."""
        _redact_names(document)
        text, spans = document.text, document.body.spans
        if not (found := find(text, spans)):
            return
        document.body = Text(replaced(Content(text, spans), found))
        items = len({text[item.start : item.end] for item in found})
        if items >= self.min_items:
            density = document.notes[_DENSITY] = items / max(document.body.words.count(), items)
            if density > self.max_density:
                document.notes[DENSE] = 1

    def scrub(self, document: Document, removal: Removal) -> Removal:
        """For a record that leaves in the extract phase, perhaps before `check` has seen it."""
        _redact_names(document)
        if isinstance(removal.detail, str):
            return removal._replace(detail=redact_text(removal.detail))
        return removal

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        return {_DENSITY: pa.array([d.notes.get(_DENSITY, 0) for d in documents], pa.float64())}

    def steps(self, input_bytes: int) -> list[Step]:
        return [self.mark_dense]

    def mark_dense(self, partition: Partition) -> None:
        documents = partition.documents(_DENSITY)
        rows = np.flatnonzero(density := column(documents, _DENSITY))
        verdicts = {"ref": documents["ref"].take(rows), "removed": density[rows] > self.max_density}
        partition.keep(VERDICTS, pa.table(verdicts))

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        density = Measure("dense_with_pii", document.notes[_DENSITY], maximum=self.max_density)
        return document.judge([density])


def _redact_names(document: Document) -> None:
    """What tells redacted names apart is made of the redacted text, which all may see."""
    if redact_name(document.id) != document.id:
        place = f"{document.source} {document.offset} {redact_text(document.text)}"
        document.id = redact_name(document.id, place)
    if document.url and redact_name(document.url) != document.url:
        document.url = redact_name(document.url, f"{document.id} {redact_text(document.text)}")
