"""Listings, globs and resuming reads, built on the few requests that a store answers."""

import errno
import io
import pkgutil
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
from typing import IO, Any, NamedTuple, Protocol

from crawlmill.errors import UserError
from crawlmill.storage.names import scheme_of
from crawlmill.storage.retry import Failed, changed, retried

_connecting = threading.Lock()


class File(NamedTuple):
    path: str
    size: int
    version: str
    """Changes when the content does."""


Page = tuple[list[File], str | None]
"""Files, and folders whose paths end in a slash; then the token of the next page."""


class Store(Protocol):
    @staticmethod
    def translate(path: str, error: Exception) -> Exception: ...
    def head(self, path: str) -> File: ...
    def download(self, path: str, start: int, stop: int | None) -> tuple[File, IO[bytes]]: ...
    def page(self, prefix: str, delimiter: str, size: int, token: str | None) -> Page: ...
    def upload(self, path: str, file: IO[bytes]) -> None: ...
    def copy(self, source: str, target: str) -> None: ...
    def delete(self, path: str) -> None: ...
    def swap(self, path: str, data: bytes, version: str | None) -> str:
        """Writes only over this version, or where None is; else raises `FileExistsError`."""

    @retried
    def read(self, path: str, start: int, stop: int | None) -> tuple[File, bytes]:
        file, stream = self.download(path, start, stop)
        with closing(stream):
            return file, take(stream, min(stop or file.size, file.size) - start)

    def list(self, prefix: str, delimiter: str = "", size: int = 1000) -> Iterator[File]:
        files, token = self.page(prefix, delimiter, size, None)
        yield from files
        while token:
            files, token = self.page(prefix, delimiter, size, token)
            yield from files

    def find(self, pattern: str) -> Iterator[tuple[str, str]]:
        wanted = pattern.split("/")
        for file in self.list(re.split(r"[*?[]", pattern)[0]):
            parts = file.path.split("/")
            ends = (end for end in range(4, len(parts) + 1) if _fits(parts[:end], wanted))
            if parts[-1] and (end := next(ends, None)):
                yield "/".join(parts[:end]), file.path


def _fits(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """As `glob` matches: `**` is any number of folders, and no wildcard fits a hidden name."""
    if not parts or not pattern:
        return not parts and set(pattern) <= {"**"}
    is_hidden = parts[0].startswith(".") and not pattern[0].startswith(".")
    if pattern[0] == "**":
        return _fits(parts, pattern[1:]) or (not is_hidden and _fits(parts[1:], pattern))
    return not is_hidden and fnmatchcase(parts[0], pattern[0]) and _fits(parts[1:], pattern[1:])


@cache
def connect(scheme: str) -> Store:
    """A client is imported and made on first use, from this process's environment."""
    name = {"s3": "s3:S3", "gs": "gcs:Gcs"}.get(scheme, "http:Http")
    try:
        return pkgutil.resolve_name(f"crawlmill.storage.{name}")()
    except ModuleNotFoundError as error:
        extra = "gcp" if scheme == "gs" else "s3"
        raise UserError(
            f"{scheme}:// needs {error.name}; in crawlmill's folder, run: pip install '.[{extra}]'"
        ) from None


def store_of(path: str) -> Store:
    with _connecting:
        return connect(scheme_of(path))


def concurrently(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Like `map`, for requests. It holds a bounded number of results."""
    remaining = iter(items)
    with ThreadPoolExecutor(16) as threads:
        while batch := list(islice(remaining, 256)):
            yield from threads.map(function, batch)


def take(stream: IO[bytes], size: int) -> bytes:
    if len(data := stream.read(size) if size > 0 else b"") < size:
        raise Failed(0, "the connection closed early")
    return data


class Reader(io.RawIOBase):
    """A remote file as a seekable stream that goes on where a dropped connection left off."""

    def __init__(self, path: str) -> None:
        self._stream: IO[bytes] = io.BytesIO()
        self._file: File | None = None
        self._path, self._store, self._position = path, store_of(path), 0
        self._received: int | None = None  # the place in the file of the stream's next byte
        self.translate = self._store.translate

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        offset += self._size() if whence == io.SEEK_END else self._position if whence else 0
        if offset < 0:
            raise OSError(errno.EINVAL, "a seek before the start", self._path)
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        if (self._file or self._position) and self._position >= self._size():
            return 0
        data = self._receive(self._path, min(len(buffer), 2**20))
        buffer[: len(data)] = data
        self._position = self._received = self._position + len(data)
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()

    def _size(self) -> int:
        self._file = self._file or self._store.head(self._path)
        return self._file.size

    @retried
    def _receive(self, path: str, size: int) -> bytes:
        gap = -1 if self._received is None else self._position - self._received
        self._received = None  # a failure leaves the stream useless
        if 0 <= gap <= 2**20:  # reading on is quicker than a new request
            take(self._stream, gap)
        else:
            self._stream.close()
            file, self._stream = self._store.download(path, self._position, None)
            self._file = self._file or file
            if file != self._file:
                raise changed(path)
        size = min(size, self._size() - self._position)
        return (self._stream.read(size) or take(self._stream, 1)) if size else b""
