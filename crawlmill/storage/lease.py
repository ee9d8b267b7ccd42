"""The lock on a folder. In a bucket it is an object that its holder keeps rewriting.

No clocks are compared. A holder is gone when the object has stood still for a while.
"""

import fcntl
import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from crawlmill.errors import UserError
from crawlmill.storage.names import is_local
from crawlmill.storage.remote import store_of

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
def locked(folder: str) -> Iterator[None]:
    """Keeps other jobs out of a folder, until this process ends in whatever way."""
    with ExitStack() as stack:
        if is_local(folder):
            Path(folder).mkdir(parents=True, exist_ok=True)
        try:
            if is_local(folder):
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            else:
                stack.callback(_Lease(folder).release)
        except (BlockingIOError, FileExistsError):
            raise UserError(f"another job is writing to {folder}") from None
        yield


class _Lease:
    def __init__(self, folder: str) -> None:
        self._store, self._path = store_of(folder), f"{folder}/{LOCK_NAME}"
        self._token, self._stop = uuid4().hex, threading.Event()
        holder, self._version = self._read()
        deadline = time.monotonic() + MISSED_RENEWALS * RENEW_SECONDS
        while holder and not has_ended(holder) and time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 4)
            seen, (holder, self._version) = self._version, self._read()
            if holder and seen != self._version:
                raise UserError(f"another job, on {holder['host']}, is writing to {folder}")
        self._write()
        self._renewing = threading.Thread(target=self._renew, daemon=True)
        self._renewing.start()

    def release(self) -> None:
        self._stop.set()
        self._renewing.join(RENEW_SECONDS)
        with suppress(OSError):  # it runs out by itself
            if self._read()[0].get("token") == self._token:
                self._store.delete(self._path)

    def _renew(self) -> None:
        while not self._stop.wait(RENEW_SECONDS):
            with suppress(OSError):  # if it is lost, the job's next unit finds another owner
                self._write()

    def _write(self) -> None:
        content = json.dumps({**this_process(), "token": self._token, "renewal": uuid4().hex})
        try:
            self._version = self._store.swap(self._path, content.encode(), self._version)
        except FileExistsError:
            holder, version = self._read()
            if holder.get("token") != self._token:
                raise
            self._version = version  # an earlier try went through, and its answer was lost

    def _read(self) -> tuple[dict[str, Any], str | None]:
        with suppress(FileNotFoundError):
            file, data = self._store.read(self._path, 0, None)
            return json.loads(data), file.version
        return {}, None
