"""The requests that a remote store answers. Each is tried once; the caller retries."""

from collections.abc import Callable
from typing import IO, NamedTuple

from crawlmill.errors import UserError
from crawlmill.storage.base import File


class Download(NamedTuple):
    file: File
    start: int
    """Where the bytes begin, which is 0 if the server ignores ranges."""
    read: Callable[[int], bytes]
    close: Callable[[], object]


class Page(NamedTuple):
    files: list[File]
    """In a listing that is not deep, folders too: their paths end in a slash."""
    token: str | None


class Store:
    """A method raises `Transient` where another try may help, and else `OSError`."""

    def head(self, path: str) -> File:
        raise NotImplementedError

    def download(self, path: str, start: int) -> Download:
        raise NotImplementedError

    def page(self, prefix: str, token: str | None, deep: bool, limit: int) -> Page:
        return Page([], None)

    def upload(self, path: str, file: IO[bytes], size: int) -> None:
        raise _read_only(path)

    def swap(self, path: str, data: bytes, version: str | None) -> str:
        """Writes only over this version, or where None is, and returns the new version.

        Raises `FileExistsError` if the object is in another state.
        """
        raise _read_only(path)

    def copy(self, source: str, target: str) -> None:
        raise _read_only(target)

    def delete(self, path: str) -> None:
        raise _read_only(path)


def split(path: str) -> tuple[str, str]:
    """The bucket and the key."""
    bucket, _, key = path.partition("://")[2].partition("/")
    return bucket, key


def _read_only(path: str) -> UserError:
    return UserError(f"cannot write to {path}; output goes to a local path, s3:// or gs://")
