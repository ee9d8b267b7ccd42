"""A lock on a folder of an object store: an object that its holder keeps rewriting.

No clocks are compared. A holder is gone when the object has stood still for a while.
"""

import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from crawlmill.errors import UserError
from crawlmill.storage.retry import Transient, retried
from crawlmill.storage.store import Store

LOCK_NAME = ".lock"
RENEW_SECONDS = 4.0
MISSED_RENEWALS = 10


def this_process() -> dict[str, Any]:
    return {"host": socket.gethostname(), "pid": os.getpid()}


def has_ended(process: dict[str, Any]) -> bool:
    """Whether the process is known to be gone, which only its own machine can tell."""
    if process["host"] == socket.gethostname():
        try:
            os.kill(process["pid"], 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False


@contextmanager
def leased(store: Store, folder: str) -> Iterator[None]:
    lease, stop = _Lease(store, folder), threading.Event()
    lease.take()

    def renew() -> None:
        while not stop.wait(RENEW_SECONDS):
            with suppress(OSError):  # if it is lost, the job's next unit finds another owner
                lease.write()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(RENEW_SECONDS)
        with suppress(OSError):  # it runs out by itself
            lease.release()


class _Lease:
    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder, self._path = store, folder, f"{folder}/{LOCK_NAME}"
        self._token = uuid.uuid4().hex
        self._version: str | None = None

    def take(self) -> None:
        holder, self._version = self._read()
        deadline = time.monotonic() + MISSED_RENEWALS * RENEW_SECONDS
        while holder and not has_ended(holder) and time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 4)
            holder, version = self._read()
            if holder and version != self._version:
                raise UserError(f"another job, on {holder['host']}, is writing to {self._folder}")
            self._version = version
        try:
            self.write()
        except FileExistsError:
            raise UserError(f"another job is writing to {self._folder}") from None

    def write(self) -> None:
        content = {**this_process(), "token": self._token, "renewal": uuid.uuid4().hex}
        swap = partial(self._store.swap, self._path, json.dumps(content).encode(), self._version)
        try:
            self._version = retried(self._path, swap)
        except FileExistsError:
            holder, version = self._read()
            if holder.get("token") != self._token:
                raise
            self._version = version  # an earlier try went through, and its answer was lost

    def release(self) -> None:
        if self._read()[0].get("token") == self._token:
            retried(self._path, partial(self._store.delete, self._path))

    def _read(self) -> tuple[dict[str, Any], str | None]:
        def read() -> tuple[dict[str, Any], str]:
            with closing(self._store.download(self._path, 0)) as download:
                data = b"".join(iter(partial(download.read, 4096), b""))
            if len(data) < download.file.size:
                raise Transient("the connection closed early")
            return json.loads(data), download.file.version

        try:
            return retried(self._path, read)
        except FileNotFoundError:
            return {}, None
