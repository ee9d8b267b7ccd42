"""A remote file as a seekable stream that goes on where a dropped connection left off."""

import errno
import io
from functools import partial
from typing import Any

from crawlmill.storage.base import File, changed, failure
from crawlmill.storage.retry import Transient, retried
from crawlmill.storage.store import Download, Store

SKIP_BYTES = 2**20
"""Up to this far ahead, reading on is quicker than a new request."""


class Reader(io.RawIOBase):
    def __init__(self, store: Store, path: str) -> None:
        self._store, self._path = store, path
        self._file: File | None = None
        self._download: Download | None = None
        self._received = 0
        """The place in the file of the download's next byte."""
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += self._size()
        elif whence == io.SEEK_CUR:
            offset += self._position
        if offset < 0:
            raise failure(self._path, "a seek before the start", errno.EINVAL)
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        if (self._file or self._position) and self._position >= self._size():
            return 0
        if not 0 <= self._position - self._received <= SKIP_BYTES:
            self._hang_up()
        data = retried(self._path, partial(self._receive, len(buffer)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _size(self) -> int:
        self._file = self._file or retried(self._path, partial(self._store.head, self._path))
        return self._file.size

    def _receive(self, size: int) -> bytes:
        try:
            download = self._download or self._connect()
            while self._received < download.file.size:
                behind = self._position - self._received
                data = download.read(min(behind, SKIP_BYTES) or size)
                if not data:
                    raise Transient("the connection closed early")
                self._received += len(data)
                if not behind:
                    return data
        except Exception:
            self._hang_up()
            raise
        return b""

    def _connect(self) -> Download:
        download = self._download = self._store.download(self._path, self._position)
        self._file, self._received = self._file or download.file, download.start
        if download.file != self._file:
            raise changed(self._path)
        return download

    def _hang_up(self) -> None:
        if self._download:
            self._download.close()
            self._download = None
