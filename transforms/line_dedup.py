"""Removes lines that recur across the corpus, such as menus and cookie notices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field

from transforms.corpus.exchange import VERDICTS, CorpusStage, Partition, Step, column
from transforms.document import Document, Text
from transforms.stage import Removal
from transforms.text.hashing import Hashes, hash_texts, mix


def line_hashes(body: Text) -> list[int]:
    """A hash for each prose line, white space at its ends aside."""
    return hash_texts(body.prose_lines)


class LineDedup(CorpusStage):
    """Cuts every copy of a frequent line. Blank lines, code and math are exempt."""

    max_count: int = Field(6, ge=1, description="Times that a line may appear in a bucket.")
    bucket_documents: int = Field(
        30_000_000, ge=1, description="Documents of one language that are counted together."
    )

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        hashes = [line_hashes(document.body) for document in documents]
        return {"lines": pa.array(hashes, pa.large_list(pa.uint64()))}

    def steps(self, input_bytes: int) -> list[Step]:
        return [count_languages, self.count_lines, self.find_frequent, self.mark_lines]

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        numbers = np.flatnonzero(document.body.is_prose_line)[verdict["lines"]]
        document.cut_lines(numbers, verdict["counts"])
        return None if document.text else Removal("only_frequent_lines", f"{len(numbers)} lines")

    def count_lines(self, partition: Partition) -> None:
        sizes = (
            partition.received("languages").group_by("language").aggregate([("documents", "sum")])
        )
        keys = self._line_keys(partition.documents("lines", "language", "digest"), sizes)
        keys, counts = np.unique(keys, return_counts=True)
        sender = np.full(len(keys), partition.index, np.int32)
        table = pa.table({"key": keys, "count": counts.astype(np.uint32), "sender": sender})
        partition.send("lines", table, partition.owner(keys))
        partition.keep("languages", sizes)

    def find_frequent(self, partition: Partition) -> None:
        lines = partition.received("lines")
        _, groups = np.unique(column(lines, "key"), return_inverse=True)
        totals = np.bincount(groups, weights=column(lines, "count"))[groups]
        is_frequent = totals > self.max_count
        frequent = pa.table({"key": lines["key"], "count": totals.astype(np.int64)})
        senders = column(lines, "sender")[is_frequent]
        partition.send("frequent", frequent.filter(pa.array(is_frequent)), senders)
        partition.keep("languages", partition.received("languages"))

    def mark_lines(self, partition: Partition) -> None:
        documents = partition.documents("lines", "language", "digest")
        keys = self._line_keys(documents, partition.received("languages"))
        frequent = partition.received("frequent")
        matches = pc.index_in(pa.array(keys), frequent["key"].combine_chunks())
        places = np.flatnonzero(matches.is_valid().to_numpy(zero_copy_only=False))
        counts = frequent["count"].take(matches.drop_null()).combine_chunks()
        ends = np.cumsum(_line_counts(documents))
        owners = np.searchsorted(ends, places, side="right")
        numbers = places - np.append(0, ends)[owners]  # among the document's prose lines
        rows, firsts = np.unique(owners, return_index=True)
        offsets = np.append(firsts, len(numbers))
        verdicts = {
            "ref": documents["ref"].take(rows),
            "removed": np.zeros(len(rows), bool),
            "lines": pa.LargeListArray.from_arrays(offsets, numbers),
            "counts": pa.LargeListArray.from_arrays(offsets, counts),
        }
        partition.keep(VERDICTS, pa.table(verdicts))

    def _line_keys(self, documents: pa.Table, sizes: pa.Table) -> Hashes:
        """Each line's hash, salted with its document's language and bucket."""
        rows = pc.index_in(documents["language"], sizes["language"].combine_chunks())
        totals = sizes["documents_sum"].take(rows).to_numpy()
        buckets = (-(-totals // self.bucket_documents)).astype(np.uint64)
        salts = mix(column(documents, "language") + column(documents, "digest") % buckets)
        lines = pc.list_flatten(documents["lines"]).to_numpy()
        return lines ^ np.repeat(salts, _line_counts(documents))


def count_languages(partition: Partition) -> None:
    languages, counts = np.unique(
        column(partition.documents("language"), "language"), return_counts=True
    )
    partition.broadcast("languages", pa.table({"language": languages, "documents": counts}))


def _line_counts(documents: pa.Table) -> NDArray[np.int64]:
    return pc.list_value_length(documents["lines"]).to_numpy()
