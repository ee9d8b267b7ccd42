"""Every access to the files of a job goes through here: local, `s3://`, `gs://` and HTTP(S).

Paths are strings as `absolute` spells them. A failure is an `OSError` that names the file, wherever
that lies, and comes only after any retries.
"""

import json
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain, groupby
from typing import IO, Any

from crawlmill.errors import UserError
from crawlmill.storage.base import File, changed, explain, is_failed_access
from crawlmill.storage.lease import LOCK_NAME
from crawlmill.storage.local import Disk
from crawlmill.storage.names import absolute, as_url, identity, is_local, resolved, scheme_of
from crawlmill.storage.remote import Remote, concurrently

__all__ = [
    "LOCK_NAME",
    "File",
    "absolute",
    "as_url",
    "changed",
    "explain",
    "identity",
    "is_failed_access",
    "is_local",
    "resolved",
    "scheme_of",
]

_connecting = threading.Lock()


@cache
def connect(scheme: str) -> Disk | Remote:
    """A client is imported and made on first use, from this process's environment."""
    try:
        match scheme:
            case "":
                return Disk()
            case "s3":
                from crawlmill.storage.s3 import S3

                return Remote(S3())
            case "gs":
                from crawlmill.storage.gcs import Gcs

                return Remote(Gcs())
            case _:
                from crawlmill.storage.http import Http

                return Remote(Http())
    except ModuleNotFoundError as error:
        extra = "gcp" if scheme == "gs" else "s3"
        raise UserError(
            f"{scheme}:// needs {error.name}; in crawlmill's folder, run: pip install '.[{extra}]'"
        ) from None


def _at(path: str) -> Disk | Remote:
    with _connecting:
        return connect(scheme_of(path))


def exists(path: str) -> bool:
    return _at(path).exists(path)


def is_file(path: str) -> bool:
    return _at(path).is_file(path)


def is_folder(path: str) -> bool:
    return _at(path).is_folder(path)


def describe(path: str) -> File:
    return _at(path).describe(path)


def describe_all(paths: Sequence[str]) -> list[File]:
    groups = (list(group) for _, group in groupby(paths, scheme_of))
    return list(chain.from_iterable(_at(group[0]).describe_all(group) for group in groups))


def find(pattern: str) -> Iterator[tuple[str, str]]:
    """Each file that a glob matches, or that lies below a match, after that match."""
    return _at(pattern).find(pattern)


def walk(folder: str) -> Iterator[str]:
    """The files below a folder, through links too; none if it does not exist."""
    return _at(folder).walk(folder)


def children(folder: str) -> list[str]:
    return _at(folder).children(folder)


def open_read(path: str) -> IO[bytes]:
    """A seekable stream. For a remote file, the first read is the first request."""
    return _at(path).open_read(path)


def read_range(path: str, start: int, size: int) -> bytes:
    return _at(path).read_range(path, start, size)


def create(path: str) -> AbstractContextManager[IO[bytes]]:
    """A file that appears under its name only when it is whole."""
    return _at(path).create(path)


def touch(path: str) -> None:
    """An empty file, which a power cut may lose."""
    _at(path).touch(path)


def move(source: str, target: str) -> None:
    """Within one kind of storage."""
    _at(target).move(source, target)


def move_all(pairs: Iterable[tuple[str, str]]) -> None:
    list(concurrently(lambda pair: move(*pair), pairs))


def remove(path: str, empty_parent: bool = False) -> None:
    """Removes a file or a folder if it is there, and on request the folder that this empties."""
    _at(path).remove(path, empty_parent)


def remove_drafts(folder: str) -> None:
    """Clears away what processes that were killed within `create` left behind."""
    _at(folder).remove_drafts(folder)


def locked(folder: str) -> AbstractContextManager[None]:
    """Keeps other jobs out of a folder, until this process ends in whatever way.

    On an object store the folder holds a file called `LOCK_NAME` meanwhile.
    """
    return _at(folder).locked(folder)


def read_json(path: str) -> Any:
    with open_read(path) as file:
        return json.load(file)


def read_all_json(paths: Iterable[str]) -> Iterator[Any]:
    for local, group in groupby(paths, is_local):
        yield from (map if local else concurrently)(read_json, group)


def write_json(path: str, value: Any, indent: int | None = None) -> None:
    with create(path) as file:
        file.write(json.dumps(value, indent=indent).encode() + b"\n")
