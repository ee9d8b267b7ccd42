"""Chunks as the messages of a step: in parcels for a cluster, or on a disk that workers share."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from crawlmill import storage
from pipeline.engine.job import Message
from transforms.corpus.shuffle import Chunk

PARCEL_BYTES = 2**17
"""Flink shares its memory out among all of a job's sorters, and a record must fit in one."""


class Parcel(NamedTuple):
    """A piece of all that one unit sends to another."""

    sender: int
    offset: int
    data: bytes


class Spilled(NamedTuple):
    """A chunk whose data waits in a file."""

    channel: str
    path: str
    offset: int
    size: int


def parcels(sender: int, chunks: Iterable[Chunk]) -> Iterator[Message]:
    outgoing = defaultdict(list)
    for to, channel, data in chunks:
        outgoing[to].append((channel, data))
    while outgoing:
        to, own = outgoing.popitem()
        data = pickle.dumps(own)
        for at in range(0, len(data), PARCEL_BYTES):
            yield to, Parcel(sender, at, data[at : at + PARCEL_BYTES])


def spilled(path: Path, chunks: Iterable[Chunk]) -> Iterable[Message]:
    outgoing = defaultdict(list)
    with path.open("wb") as file:
        for to, channel, data in chunks:
            outgoing[to].append(Spilled(channel, str(path), file.tell(), file.write(data)))
    return outgoing.items()


def delivered(to: int, messages: list[Any]) -> Iterator[Chunk]:
    """It takes the parcels out of `messages`, so that their memory is freed as they are read."""
    for item in (item for message in messages if isinstance(message, list) for item in message):
        yield Chunk(to, item.channel, storage.read_range(item.path, item.offset, item.size))
    pieces = sorted((message for message in messages if isinstance(message, Parcel)), reverse=True)
    messages[:] = (message for message in messages if not isinstance(message, Parcel))
    for _, own in groupby((pieces.pop() for _ in range(len(pieces))), lambda piece: piece.sender):
        for channel, data in pickle.loads(b"".join(piece.data for piece in own)):
            yield Chunk(to, channel, data)
