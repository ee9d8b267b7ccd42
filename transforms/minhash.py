"""Near-duplicates within each language, by MinHash and locality-sensitive hashing."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from transforms.corpus.clusters import cluster_steps, send_edges
from transforms.corpus.exchange import (
    BEST_FIRST,
    VERDICTS,
    CorpusStage,
    Partition,
    Step,
    column,
    distinct,
    elect,
    leaders,
)
from transforms.document import Document, Text
from transforms.stage import Removal
from transforms.text.hashing import hash_text, mix, ngram_hashes
from transforms.text.ngrams import least_hashes

Signatures = NDArray[np.uint32]

BLOCK = 2048
"""Pairs compared at a time: few enough to stay in the processor's cache."""


@cache
def permutations(count: int) -> NDArray[np.uint32]:
    """The odd factors and the terms of `count` affine permutations of the 32-bit numbers."""
    factors, terms = mix(np.arange(2 * count, dtype=np.uint64)).astype(np.uint32).reshape(2, count)
    return np.stack([factors | np.uint32(1), terms])


def shingles(body: Text, size: int) -> NDArray[np.uint32]:
    """A text of fewer words than `size` is one shingle, so it matches only its own copies."""
    words = body.words.hashes
    if len(words) < size:
        hashes = np.array([hash_text(" ".join(body.string.lower().split()))], np.uint64)
    else:
        hashes = ngram_hashes(words, size)
    return (hashes >> np.uint64(32)).astype(np.uint32)


def signature(hashes: NDArray[np.uint32], length: int) -> Signatures:
    """The same values as datasketch's `affine32` scheme gives with these permutations."""
    return least_hashes(hashes, permutations(length))


class MinHash(CorpusStage):
    """Keeps the newest, then the longest, of each cluster of near-duplicates."""

    shingle_words: int = Field(5, ge=1, le=64, description="Words in a shingle.")
    bands: int = Field(14, ge=1, le=512, description="Bands; one equal band makes a candidate.")
    rows: int = Field(8, ge=1, le=64, description="Hashes in a band.")
    min_similarity: float = Field(
        0.72, ge=0, le=1, description="Estimated Jaccard similarity that confirms a candidate."
    )

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        length = self.bands * self.rows
        values = np.empty((len(documents), length), np.uint32)
        for row, document in enumerate(documents):
            values[row] = signature(shingles(document.body, self.shingle_words), length)
        return {"signature": pa.FixedSizeListArray.from_arrays(values.ravel(), length)}

    def steps(self, input_bytes: int) -> list[Step]:
        finding = [self.send_bands, pair_with_leaders, send_signatures, self.confirm]
        return [*finding, *cluster_steps(input_bytes), send_members, keep_best]

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        if verdict["winner_is_held"]:
            return Removal("in_earlier_corpus", duplicate_of=verdict["winner"])
        if verdict["removed"]:
            return Removal("near_duplicate", f"one of {verdict['size']}", verdict["winner"])
        document.cluster_size = verdict["size"]
        return None

    def send_bands(self, partition: Partition) -> None:
        documents = partition.with_held("signature", "language", "digest")
        values = _signatures(documents).reshape(len(documents), self.bands, self.rows)
        buckets = mix(column(documents, "language")[:, None] + np.arange(self.bands, dtype="u8"))
        for row in range(self.rows):
            buckets = mix(buckets ^ values[:, :, row])
        bands = {name: np.repeat(column(documents, name), self.bands) for name in ("ref", "digest")}
        partition.send(
            "bands",
            pa.table({"bucket": buckets.ravel(), **bands}),
            partition.owner(buckets.ravel()),
        )

    def confirm(self, partition: Partition) -> None:
        pairs, theirs = partition.received("pairs"), partition.received("signatures").sort_by("ref")
        ours = partition.with_held("signature")
        refs, others = column(pairs, "ref"), column(pairs, "leader")
        our_rows = np.searchsorted(column(ours, "ref"), refs)
        their_rows = np.searchsorted(column(theirs, "ref"), others)
        our_values, their_values = _signatures(ours), _signatures(theirs)
        similar = np.empty(len(pairs), bool)
        for start in range(0, len(pairs), BLOCK):
            block = slice(start, start + BLOCK)
            equal = our_values[our_rows[block]] == their_values[their_rows[block]]
            similar[block] = equal.mean(axis=1) >= self.min_similarity
        send_edges(partition, refs[similar], others[similar])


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
    partition.send(
        "signatures", _look_up(partition, requests, "signature"), column(requests, "asker")
    )
    partition.keep("pairs", distinct(partition.received("pairs")))


def send_members(partition: Partition) -> None:
    members = partition.received("members")
    ranked = _look_up(partition, members, *BEST_FIRST).append_column("cluster", members["cluster"])
    partition.send("members", ranked, partition.home(column(members, "cluster")))


def keep_best(partition: Partition) -> None:
    verdicts = elect(partition.received("members"), "cluster")
    partition.send(VERDICTS, verdicts, partition.home(column(verdicts, "ref")))


def _look_up(partition: Partition, table: pa.Table, *columns: str) -> pa.Table:
    documents = partition.with_held(*columns)
    return documents.take(np.searchsorted(column(documents, "ref"), column(table, "ref")))


def _signatures(table: pa.Table) -> Signatures:
    values = table["signature"].combine_chunks()
    return values.flatten().to_numpy().reshape(-1, values.type.list_size)
