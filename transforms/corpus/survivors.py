"""Which documents of a cluster stay: the best, and each that has a passage which no better one has.

Every member is compared with the best at its own home, so a million copies are spread over all
partitions. Only the passages that the best lacks come together, to be compared with each other.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from transforms.corpus.exchange import (
    BEST_FIRST,
    VERDICTS,
    Partition,
    Step,
    best_first,
    column,
    distinct,
    flattened,
    leaders,
    list_array,
    replacements,
    where,
)
from transforms.text.passages import Sketch, own_passages

BLOCK = 4096


def survivor_steps(min_own_words: int | None) -> list[Step]:
    """They follow `cluster_steps`. Each verdict has the `size` of the group that it belongs to."""
    if min_own_words is None:
        return [send_members, keep_best]
    comparing = (partial(step, min_own_words) for step in (compare_with_best, compare_the_rest))
    return [send_members, ask_for_sketches, send_sketches, *comparing]


def send_members(partition: Partition) -> None:
    members = partition.received("members")
    ranked = partition.look_up(column(members, "ref"), *BEST_FIRST)
    ranked = ranked.append_column("cluster", members["cluster"])
    partition.send("members", ranked, partition.home(column(members, "cluster")))


def keep_best(partition: Partition) -> None:
    _send_verdicts(partition, _elected(partition))


def ask_for_sketches(partition: Partition) -> None:
    members = _elected(partition)
    members = members.filter(members["removed"])
    homes = partition.home(column(members, "ref"))
    partition.send("members", members, homes)
    requests = distinct(pa.table({"ref": members["winner_ref"], "asker": homes}))
    partition.send("requests", requests, partition.home(column(requests, "ref")))


def send_sketches(partition: Partition) -> None:
    requests = partition.received("requests")
    sketches = partition.look_up(column(requests, "ref"), "landmarks")
    partition.send("sketches", sketches, column(requests, "asker"))


def compare_with_best(min_words: int, partition: Partition) -> None:
    members, best = partition.received("members"), partition.received("sketches").sort_by("ref")
    members = members.sort_by("winner_ref")
    own = partition.look_up(column(members, "ref"), *Sketch._fields, *BEST_FIRST)
    winners = np.searchsorted(column(best, "ref"), column(members, "winner_ref"))
    found = list(_passages(own, best, winners, min_words))
    rows = np.array([row for row, _ in found], np.intp)
    passages = own.drop_columns(list(Sketch._fields)).take(rows)
    passages = passages.append_column("winner_ref", members["winner_ref"].take(rows))
    for name in Sketch._fields:
        values = [getattr(sketch, name) for _, sketch in found]
        passages = passages.append_column(name, list_array(values, np.uint32))
    partition.send("passages", passages, partition.home(column(passages, "winner_ref")))

    copies = where(members, ~np.isin(np.arange(len(members)), rows))
    _send_verdicts(partition, copies)
    counts = copies.group_by("winner_ref", use_threads=False).aggregate([("ref", "count")])
    partition.send("copies", counts, partition.home(column(counts, "winner_ref")))


def compare_the_rest(min_words: int, partition: Partition) -> None:
    passages = best_first(partition.received("passages"), "winner_ref")
    documents = passages.take(np.unique(leaders(column(passages, "ref"))))
    winners = np.fromiter(_holders(passages, min_words), np.intp, len(documents))
    sizes = np.bincount(winners)[winners]
    verdicts = replacements(documents, winners).append_column("size", pa.array(sizes))
    _send_verdicts(partition, verdicts)

    counts = partition.received("copies").group_by("winner_ref").aggregate([("ref_count", "sum")])
    best = partition.look_up(column(counts, "winner_ref"), "id")
    sizes = column(counts, "ref_count_sum") + 1
    _send_verdicts(
        partition, replacements(best, np.arange(len(best))).append_column("size", pa.array(sizes))
    )


def _elected(partition: Partition) -> pa.Table:
    members = best_first(partition.received("members"), "cluster")
    best = leaders(column(members, "cluster"))
    return replacements(members, best).append_column("size", pa.array(np.bincount(best)[best]))


def _send_verdicts(partition: Partition, verdicts: pa.Table) -> None:
    verdicts = verdicts.filter(pc.field("ref") >= 0)
    partition.send(VERDICTS, verdicts, partition.home(column(verdicts, "ref")))


def _passages(
    members: pa.Table, best: pa.Table, winners: NDArray[np.intp], min_words: int
) -> Iterator[tuple[int, Sketch]]:
    """The members' rows, with each passage that their row of `best` lacks. `winners` is sorted.

    A corpus that stored no sketches is taken to hold all of its near-duplicates' passages.
    """
    is_known = best["landmarks"].is_valid().to_numpy()
    for first in range(0, len(members), BLOCK):
        block, rows = members.slice(first, BLOCK), winners[first : first + BLOCK]
        landmarks, texts = flattened(block, "landmarks")
        line_words, _ = flattened(block, "line_words")
        theirs, owners = flattened(best.slice(rows[0], rows[-1] + 1 - rows[0]), "landmarks")
        found = pc.is_in(
            (rows[texts] << 32) | landmarks, pa.array((owners + rows[0] << 32) | theirs)
        )
        is_shared = found.to_numpy(zero_copy_only=False) | ~is_known[rows[texts]]
        for start, end in own_passages(line_words, texts, is_shared, min_words).T.tolist():
            yield first + texts[start], Sketch(landmarks[start:end], line_words[start:end])


def _holders(passages: pa.Table, min_words: int) -> Iterator[int]:
    """For each document in turn, the number of the one that holds its passages, or its own."""
    rows = zip(*(column(passages, n) for n in ("winner_ref", "ref", *Sketch._fields)), strict=True)
    holders: dict[int, int] = {}
    cluster = None
    for number, ((winner, ref), group) in enumerate(groupby(rows, key=lambda row: row[:2])):
        if winner != cluster:
            holders, cluster = {}, winner
        sketches = [Sketch(*row[2:]) for row in group]
        landmarks, line_words = map(np.concatenate, zip(*sketches, strict=True))
        texts = np.repeat(np.arange(len(sketches)), [len(s.landmarks) for s in sketches])
        found = np.array([holders.get(landmark, -1) for landmark in landmarks.tolist()])
        if ref < 0 or own_passages(line_words, texts, found >= 0, min_words).size:
            holders.update(dict.fromkeys(landmarks[found < 0].tolist(), number))
            yield number
        else:
            yield Counter(found[found >= 0].tolist()).most_common(1)[0][0]
