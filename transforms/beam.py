"""A filter as a transform, for use in one's own Beam pipeline."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import apache_beam as beam

from transforms.corpus.exchange import CorpusStage
from transforms.document import Document
from transforms.stage import Editor, Filter


class ApplyFilter(beam.PTransform):
    """From documents to `.kept`, documents, and `.removed`, pairs of a document and its removal."""

    def __init__(self, stage: Filter) -> None:
        super().__init__()
        if stage.runs and isinstance(stage, CorpusStage) and stage.needs_corpus():
            raise ValueError(f"{type(stage).__name__} needs the whole corpus; use pipeline.beam")
        if stage.runs:
            stage.model_files()  # a missing model fails here, not on a worker
        self._stage = stage

    def expand(self, documents: beam.PCollection) -> Any:
        batches = documents | "Batch" >> beam.BatchElements(max_batch_size=128)
        return batches | "Check" >> beam.FlatMap(_check, self._stage).with_outputs(
            "removed", main="kept"
        )


def copies(documents: list[Document]) -> list[Document]:
    """Stages edit documents, and Beam forbids changing an input."""
    return [
        replace(d, notes=dict(d.notes), columns=dict(d.columns), measures=[], cuts=[])
        for d in documents
    ]


def _check(batch: list[Document], stage: Filter) -> Iterator[Any]:
    if not stage.runs:
        yield from batch
        return
    documents = copies(batch)
    if isinstance(stage, Editor):
        for document in documents:
            stage.edit(document)
    for document, removal in zip(documents, stage.check_batch(documents), strict=True):
        yield beam.pvalue.TaggedOutput("removed", (document, removal)) if removal else document
