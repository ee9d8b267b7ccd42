"""How tables travel between partitions: in chunks, directly or by relays.

Were each of P partitions to write to each, a step would have P² chunks. So they stand in a square
grid. A row goes first to the relay in its sender's row and its target's column, which hands on all
that it has for a target at once. That makes 2 P^1.5 chunks, and moves each byte twice.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import isqrt
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_TARGET = "final target"

Targets = NDArray[np.integer]


class Chunk(NamedTuple):
    to: int
    channel: str
    data: bytes


def direct(channel: str, table: pa.Table, targets: Targets) -> Iterator[Chunk]:
    if (targets[1:] < targets[:-1]).any():
        narrow = targets.astype(np.min_scalar_type(targets.max()))  # NumPy sorts those by radix
        order = np.argsort(narrow, kind="stable")
        table, targets = table.take(order), targets[order]
    starts = np.flatnonzero(np.diff(targets, prepend=-1)).tolist()
    for start, end in pairwise([*starts, len(table)]):
        yield Chunk(int(targets[start]), channel, _packed(table.slice(start, end - start)))


def to_relays(
    channel: str, table: pa.Table, targets: Targets, sender: int, count: int
) -> Iterator[Chunk]:
    width = isqrt(count - 1) + 1
    table = table.append_column(_TARGET, pa.array(targets.astype(np.min_scalar_type(count))))
    return direct(channel, table, targets % width + sender // width * width)


def relayed(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """A chunk that names no targets is one that this relay's own partition keeps."""
    channels = defaultdict(list)
    for chunk in chunks:
        if _TARGET in (table := unpacked(chunk)).column_names:
            channels[chunk.channel].append(table)
        else:
            yield chunk
    while channels:
        channel, tables = channels.popitem()
        table = pa.concat_tables(tables).combine_chunks()
        targets = table[_TARGET].to_numpy().astype(np.int32)
        yield from direct(channel, table.drop_columns(_TARGET), targets)


def empty(to: int, channel: str, schema: pa.Schema) -> Chunk:
    return Chunk(to, channel, schema.serialize().to_pybytes())


def _packed(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def unpacked(chunk: Chunk) -> pa.Table:
    return pa.ipc.open_stream(chunk.data).read_all()
