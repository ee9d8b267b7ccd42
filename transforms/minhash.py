"""Near-duplicates within each language, by MinHash and locality-sensitive hashing."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from transforms.corpus.clusters import cluster_steps, send_edges
from transforms.corpus.exchange import (
    CorpusStage,
    Partition,
    Step,
    column,
    distinct,
    leaders,
    list_array,
    where,
)
from transforms.corpus.survivors import survivor_steps
from transforms.document import Document
from transforms.stage import Phase, Removal
from transforms.text.hashing import Hashes, mix
from transforms.text.passages import Sketch, sketch
from transforms.text.shingles import shingles, signature

Signatures = NDArray[np.uint32]

BLOCK = 2048
"""Pairs compared at a time: few enough to stay in the processor's cache."""
SECOND_LOOKS = 24
"""Hashes by which a document that is unlike its bucket's leader looks for other partners."""


class MinHash(CorpusStage):
    """Keeps the newest, then the longest, of each cluster of near-duplicates.

    Another stays too if it has a passage of its own, as an article in a large template does.
    """

    is_judgement = False
    replaces = True
    lasting_keys = ("signature", *Sketch._fields)

    shingle_words: int = Field(5, ge=1, le=64, description="Words in a shingle.")
    bands: int = Field(14, ge=1, le=512, description="Bands; one equal band makes a candidate.")
    rows: int = Field(8, ge=1, le=64, description="Hashes in a band.")
    min_similarity: float = Field(
        0.72, ge=0, le=1, description="Estimated Jaccard similarity that confirms a candidate."
    )
    min_own_words: int | None = Field(
        40, ge=1, description="Words in a passage that saves a near-duplicate; null for none."
    )

    def as_of(self, phase: Phase) -> Self:
        limits = {"min_similarity": 0, "min_own_words": None}
        return self.model_copy(update=limits) if phase == "judge" else self

    def key_settings(self) -> dict[str, Any]:
        return self.model_dump(include={"shingle_words", "bands", "rows"})

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        length = self.bands * self.rows
        values, sketches = np.empty((len(documents), length), np.uint32), []
        for row, document in enumerate(documents):
            hashes = shingles(document.body, self.shingle_words)
            values[row] = signature(hashes, length)
            sketches.append(sketch(document.body, hashes))
        return {
            "signature": pa.FixedSizeListArray.from_arrays(values.ravel(), length),
            "landmarks": list_array([own.landmarks for own in sketches], np.uint32),
            "line_words": list_array([own.line_words for own in sketches], np.uint16),
        }

    def steps(self, input_bytes: int) -> list[Step]:
        pairing = [pair_with_leaders, send_signatures]
        finding = [self.send_bands, *pairing, self.look_again, *pairing, self.confirm]
        return [*finding, *cluster_steps(input_bytes), *survivor_steps(self.min_own_words)]

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        if verdict["winner_ref"] < 0:
            return Removal("in_earlier_corpus", duplicate_of=verdict["winner"])
        if verdict["removed"]:
            return Removal("near_duplicate", f"one of {verdict['size']}", verdict["winner"])
        document.cluster_size += verdict["size"] - 1
        return None

    def send_bands(self, partition: Partition) -> None:
        documents = partition.with_held("signature", "language", "digest")
        values = _signatures(documents).reshape(len(documents), self.bands, self.rows)
        buckets = mix(column(documents, "language")[:, None] + np.arange(self.bands, dtype="u8"))
        for row in range(self.rows):
            buckets = mix(buckets ^ values[:, :, row])
        rows = np.repeat(np.arange(len(documents)), self.bands)
        _send_buckets(partition, buckets.ravel(), documents.select(["ref", "digest"]).take(rows))

    def look_again(self, partition: Partition) -> None:
        """Pages of one template crowd a bucket, and two near-duplicates there may both be unlike
        its leader. They meet in the bucket of a hash that they share and the leader lacks."""
        documents = partition.with_held("signature", "language", "digest")
        values = _signatures(documents)
        looks = np.zeros(values.shape, bool)
        partition.keep("similar", self._similar(partition, documents, looks))
        rows, places = looks.nonzero()
        salts = mix(mix(column(documents, "language")[rows]) + places.astype(np.uint64))
        buckets = mix(salts ^ values[rows, places])
        _send_buckets(partition, buckets, documents.select(["ref", "digest"]).take(rows))

    def confirm(self, partition: Partition) -> None:
        found = self._similar(partition, partition.with_held("signature"))
        pairs = pa.concat_tables([partition.received("similar"), found])
        send_edges(partition, column(pairs, "ref"), column(pairs, "leader"))

    def _similar(
        self, partition: Partition, ours: pa.Table, looks: NDArray[np.bool_] | None = None
    ) -> pa.Table:
        """The pairs that are confirmed. Of the others, `looks` marks some hashes that differ."""
        pairs = distinct(partition.received("pairs"))
        theirs = partition.received("signatures").sort_by("ref")
        our_rows = np.searchsorted(column(ours, "ref"), column(pairs, "ref"))
        their_rows = np.searchsorted(column(theirs, "ref"), column(pairs, "leader"))
        our_values, their_values = _signatures(ours), _signatures(theirs)
        is_similar = np.empty(len(pairs), bool)
        for start in range(0, len(pairs), BLOCK):
            block = slice(start, start + BLOCK)
            equal = our_values[our_rows[block]] == their_values[their_rows[block]]
            is_similar[block] = equal.mean(axis=1) >= self.min_similarity
            if looks is not None:
                differs = ~equal[~is_similar[block]]
                rows, places = np.nonzero(differs & (differs.cumsum(axis=1) <= SECOND_LOOKS))
                looks[our_rows[block][~is_similar[block]][rows], places] = True
        return where(pairs, is_similar)


def _send_buckets(partition: Partition, buckets: Hashes, documents: pa.Table) -> None:
    bands = documents.append_column("bucket", pa.array(buckets))
    partition.send("bands", bands, partition.owner(buckets))


def pair_with_leaders(partition: Partition) -> None:
    """Pairs each document of a bucket with one leader, so that a giant bucket costs linear work."""
    bands = partition.received("bands")
    bands = bands.sort_by([("bucket", "ascending"), ("digest", "ascending"), ("ref", "ascending")])
    refs = column(bands, "ref")
    others = refs[leaders(column(bands, "bucket"))]
    pairs = distinct(pa.table({"ref": refs[refs != others], "leader": others[refs != others]}))
    homes = partition.home(column(pairs, "ref"))
    partition.send("pairs", pairs, homes)
    requests = distinct(pa.table({"ref": pairs["leader"], "asker": homes}))
    partition.send("requests", requests, partition.home(column(requests, "ref")))


def send_signatures(partition: Partition) -> None:
    requests = distinct(partition.received("requests"))
    signatures = partition.look_up(column(requests, "ref"), "signature")
    partition.send("signatures", signatures, column(requests, "asker"))


def _signatures(table: pa.Table) -> Signatures:
    values = table["signature"].combine_chunks()
    return values.flatten().to_numpy().reshape(-1, values.type.list_size)
