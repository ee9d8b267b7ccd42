"""Large messages between steps go through the job's storage; only their address is shuffled.

Flink fails on a record larger than its sort buffer, and no runner takes an element of over 2 GB.
"""

import hashlib
import pickle
import uuid
from typing import Any, NamedTuple

from crawlmill import storage
from crawlmill.storage.remote import concurrently
from pipeline.engine.job import Message

INLINE_BYTES = 2**18
"""For all of a unit's messages together."""


class Address(NamedTuple):
    path: str
    offset: int
    size: int
    sha256: bytes
    """So that whoever can write to the storage cannot have a worker unpickle their bytes."""


def stored(messages: list[Message], folder: str) -> list[Message]:
    packed = [(unit, pickle.dumps(message)) for unit, message in messages]
    if sum(len(data) for _, data in packed) <= INLINE_BYTES:
        return messages
    path = f"{folder}/{uuid.uuid4().hex}"  # a unit that runs again must not move the offsets
    with storage.create(path) as file:
        return [
            (unit, Address(path, file.tell(), file.write(data), hashlib.sha256(data).digest()))
            for unit, data in packed
        ]


def restored(inbox: list[Any]) -> list[Any]:
    if not any(isinstance(message, Address) for message in inbox):
        return inbox
    return list(concurrently(_load, inbox))


def _load(message: Any) -> Any:
    if not isinstance(message, Address):
        return message
    with storage.open_read(message.path) as file:
        file.seek(message.offset)
        data = file.read(message.size)
    if hashlib.sha256(data).digest() != message.sha256:
        raise storage.changed(message.path)
    return pickle.loads(data)
