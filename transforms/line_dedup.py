"""Cuts lines that recur across the corpus, such as menus and cookie notices."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field

from transforms.corpus import totals
from transforms.corpus.exchange import (
    VERDICTS,
    CorpusStage,
    Partition,
    Step,
    column,
    flattened,
    leaders,
    list_array,
    where,
)
from transforms.document import Document
from transforms.stage import Phase, Removal
from transforms.text.furniture import CUE_FILES, Line, furniture
from transforms.text.hashing import Hashes, mix

PASSAGE_WORDS = 20
"""Frequent lines that have this many words together stay once in the corpus."""
MIN_MOVED_WORDS = 50
"""A page with less than a passage of its own goes if this much of it stays on other pages."""
OWN_TEXT_WEIGHT, MAX_OWN_WORDS = 1 / 3, 200
BID_ORDER = ("key", "bid", "digest", "id", "ref")


class Lines(NamedTuple):
    """The frequent lines of a partition's documents, an entry for each time that one appears."""

    documents: pa.Table
    """With `other_words`: the number of words outside those lines."""
    rows: NDArray[np.intp]
    numbers: NDArray[np.intp]
    """Among the document's prose lines."""
    words_before: NDArray[np.int64]
    keys: Hashes
    words: NDArray[np.uint16]
    counts: NDArray[np.int64]

    def summed(self, chosen: NDArray[np.bool_] | bool) -> NDArray[Any]:
        """The words in some of the lines, for each document."""
        return np.bincount(self.rows, self.words * chosen, len(self.documents))


class LineDedup(CorpusStage):
    """Cuts frequent lines where they are furniture, and keeps a frequent passage on one page.

    Blank lines, code and math are exempt.
    """

    is_judgement = False
    replaces = True

    max_count: int = Field(6, ge=1, description="Documents of a bucket that may share a line.")
    bucket_documents: int = Field(
        30_000_000, ge=1, description="Documents of one language that are counted together."
    )
    cut: Literal["furniture", "all"] = Field(
        "furniture",
        description="`all` is Llama 3's rule: it counts every appearance, and cuts every one.",
    )

    def model_files(self) -> list[Path]:
        return CUE_FILES

    def as_of(self, phase: Phase) -> Self:
        return type(self)() if phase == "judge" else self

    def keys(self, documents: Sequence[Document]) -> dict[str, pa.Array]:
        bodies = [document.body for document in documents]
        words = np.concatenate([[], *(body.line_words[body.is_prose_line] for body in bodies)])
        lines = list_array([body.line_hashes[body.is_prose_line] for body in bodies], np.uint64)
        words = np.minimum(words.round(), 2**16 - 1).astype(np.uint16)
        marked = [bool(body.spans) for body in bodies]
        return {
            "lines": lines,
            "words_by_line": pa.LargeListArray.from_arrays(lines.offsets, words),
            "has_spans": pa.array(marked, pa.bool_()),
        }

    def steps(self, input_bytes: int) -> list[Step]:
        counting = [count_languages, totals.answer, self.count_lines, self.find_frequent]
        if self.cut == "all":
            return [*counting, self.mark_all]
        return [*counting, self.bid_for_lines, choose_homes, self.mark_lines]

    def apply(self, document: Document, verdict: dict[str, Any]) -> Removal | None:
        numbers = np.flatnonzero(document.body.is_prose_line)[verdict["lines"]].tolist()
        counts = dict(zip(numbers, verdict["counts"], strict=True))
        if self.cut == "furniture" and not verdict["removed"]:
            facts = zip(verdict["kinds"], verdict["words"], strict=True)
            frequent = dict(zip(numbers, facts, strict=True))
            numbers = furniture(document.body, frequent, is_manual=document.domain != "general")
        if numbers:
            document.cut_lines(numbers, map(counts.get, numbers))
        if verdict["removed"]:
            return Removal("only_frequent_lines", f"{len(numbers)} lines", verdict["winner"])
        return None

    def count_lines(self, partition: Partition) -> None:
        documents = partition.documents("lines", "language", "digest")
        languages = np.unique(column(documents, "language"))
        counts = totals.Totals(partition)[languages][:, 0]
        sizes = pa.table({"language": languages, "documents": counts})
        keys, rows = self._line_keys(documents, sizes)
        if self.cut == "furniture":
            keys = keys[_is_first(keys, rows)]
        keys, counts = np.unique(keys, return_counts=True)
        sender = np.full(len(keys), partition.index, np.int32)
        table = pa.table({"key": keys, "count": counts.astype(np.uint32), "sender": sender})
        partition.send("lines", table, partition.owner(keys))
        partition.keep("sizes", sizes)

    def find_frequent(self, partition: Partition) -> None:
        lines = partition.received("lines")
        _, groups = np.unique(column(lines, "key"), return_inverse=True)
        counts = np.bincount(groups, weights=column(lines, "count"))[groups]
        is_frequent = counts > self.max_count
        frequent = pa.table({"key": lines["key"], "count": counts.astype(np.int64)})
        senders = column(lines, "sender")[is_frequent]
        partition.send("frequent", where(frequent, is_frequent), senders)

    def mark_all(self, partition: Partition) -> None:
        lines = self._frequent(partition)
        documents = lines.documents
        cut = np.bincount(lines.rows, minlength=len(documents))
        is_empty = cut == pc.list_value_length(documents["lines"]).to_numpy()
        is_empty &= ~column(documents, "has_spans")
        nobody = pa.nulls(len(documents), pa.int64())
        _keep_verdicts(partition, lines, np.zeros_like(lines.rows), is_empty, documents, nobody)

    def bid_for_lines(self, partition: Partition) -> None:
        """A line's home has it early, and has few other frequent lines and little else.

        Little else counts for little: a post with its comments is still no listing.
        """
        lines = self._frequent(partition, keep=True)
        own = np.minimum(column(lines.documents, "other_words"), MAX_OWN_WORDS)
        offers = (lines.summed(True) + OWN_TEXT_WEIGHT * own)[lines.rows] + lines.words_before
        bids = lines.documents.select(BID_ORDER[2:])
        ranks = pc.sort_indices(bids, [(name, "ascending") for name in BID_ORDER[2:]]).to_numpy()
        order = np.lexsort((np.argsort(ranks)[lines.rows], offers, lines.keys))
        keys, firsts = np.unique(lines.keys[order], return_index=True)
        bids = bids.take(lines.rows[order[firsts]]).append_column("key", pa.array(keys))
        bids = bids.append_column("bid", pa.array(offers[order[firsts]]))
        bids = bids.append_column("sender", pa.array(np.full(len(keys), partition.index)))
        partition.send("bids", bids, partition.owner(keys))

    def mark_lines(self, partition: Partition) -> None:
        lines, homes = self._frequent(partition), partition.received("homes").sort_by("key")
        documents, entries = lines.documents, np.searchsorted(column(homes, "key"), lines.keys)
        home_refs = column(homes, "ref")[entries]
        is_home = home_refs == column(documents, "ref")[lines.rows]
        # The words that each entry's document shares with the entry's home.
        _, pairs = np.unique(mix(home_refs.astype("u8")) + lines.rows.astype("u8"), False, True)
        shared = np.bincount(pairs, lines.words * _is_first(lines.keys, lines.rows))[pairs]
        is_passage = shared >= PASSAGE_WORDS
        kinds = np.where(is_passage, np.where(is_home, Line.AT_HOME, Line.MOVED), Line.COMMON)

        is_moved = kinds == Line.MOVED
        own = column(documents, "other_words") + lines.summed(is_home)
        is_spent = column(documents, "other_words") + lines.summed(~is_moved) < PASSAGE_WORDS
        is_spent &= (own == 0) | (lines.summed(is_moved) >= MIN_MOVED_WORDS)
        is_spent &= ~column(documents, "has_spans")
        order = np.lexsort((entries, -shared * is_moved, lines.rows))
        rows, firsts = np.unique(lines.rows[order], return_index=True)
        largest = np.full(len(documents), -1)
        largest[rows] = np.where(is_moved[order[firsts]], entries[order[firsts]], -1)
        _keep_verdicts(
            partition, lines, kinds, is_spent, homes, pa.array(largest, mask=largest < 0)
        )

    def _frequent(self, partition: Partition, keep: bool = False) -> Lines:
        """`keep` leaves what it needs for a later step."""
        sizes, frequent = partition.received("sizes"), partition.received("frequent")
        if keep:
            partition.keep("sizes", sizes)
            partition.keep("frequent", frequent)
        names = ("lines", "words_by_line", "has_spans", "language", "digest", "id")
        documents = partition.documents(*names)
        keys, rows = self._line_keys(documents, sizes)
        words, _ = flattened(documents, "words_by_line")
        matches = pc.index_in(pa.array(keys), frequent["key"].combine_chunks())
        is_frequent = matches.is_valid().to_numpy(zero_copy_only=False)
        others = np.bincount(rows, words * ~is_frequent, len(documents))
        places = np.flatnonzero(is_frequent)
        firsts, before = rows.searchsorted(rows[places]), words.cumsum(dtype=np.int64) - words
        return Lines(
            documents.append_column("other_words", pa.array(others)),
            rows[places],
            places - firsts,
            before[places] - before[firsts],
            keys[places],
            words[places],
            frequent["count"].take(matches.drop_null()).to_numpy(),
        )

    def _line_keys(self, documents: pa.Table, sizes: pa.Table) -> tuple[Hashes, NDArray[np.intp]]:
        """Each line's hash, salted with its document's language and bucket, and its row."""
        languages = pc.index_in(documents["language"], sizes["language"].combine_chunks())
        counts = sizes["documents"].take(languages).to_numpy()
        buckets = (-(-counts // self.bucket_documents)).astype(np.uint64)
        salts = mix(column(documents, "language") + column(documents, "digest") % buckets)
        lines, rows = flattened(documents, "lines")
        return lines ^ salts[rows], rows


def count_languages(partition: Partition) -> None:
    languages = column(partition.documents("language"), "language")
    totals.offer(partition, languages, np.ones((len(languages), 1), np.int64))


def choose_homes(partition: Partition) -> None:
    bids = partition.received("bids").sort_by([(name, "ascending") for name in BID_ORDER])
    homes = bids.select(["key", "ref", "id"]).take(leaders(column(bids, "key")))
    partition.send("homes", homes, column(bids, "sender"))


def _is_first(keys: Hashes, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Whether each line is the first of its kind in its document."""
    pairs = keys ^ mix(rows.astype(np.uint64))
    order = pairs.argsort()  # a stable sort takes thrice as long
    starts = np.flatnonzero(leaders(pairs[order]) == np.arange(len(keys)))
    is_first = np.zeros(len(keys), bool)
    is_first[np.minimum.reduceat(order, starts)] = True
    return is_first


def _keep_verdicts(
    partition: Partition,
    lines: Lines,
    kinds: NDArray[np.integer],
    is_removed: NDArray[np.bool_],
    homes: pa.Table,
    winners: pa.Array,
) -> None:
    """`winners` has for each document its row of `homes`, or null."""
    rows, firsts = np.unique(lines.rows, return_index=True)
    offsets = np.append(firsts, len(lines.rows))
    lists = {"lines": lines.numbers, "counts": lines.counts, "words": lines.words, "kinds": kinds}
    verdicts = {
        "ref": lines.documents["ref"].take(rows),
        "removed": is_removed[rows],
        "winner": homes["id"].take(winners.take(rows)),
        "winner_ref": homes["ref"].take(winners.take(rows)),
        **{name: pa.LargeListArray.from_arrays(offsets, values) for name, values in lists.items()},
    }
    partition.keep(VERDICTS, pa.table(verdicts))
