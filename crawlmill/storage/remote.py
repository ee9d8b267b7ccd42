"""Folders, atomic writes and resuming reads, built on the few requests that a store answers."""

import errno
import io
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from typing import IO, Any, TypeVar

from crawlmill.storage.base import File
from crawlmill.storage.lease import leased
from crawlmill.storage.reader import Reader
from crawlmill.storage.retry import retried
from crawlmill.storage.store import Store

Result = TypeVar("Result")

THREADS = 16
WORTH_LISTING = 50
"""For this many files of one folder, listing it is cheaper than asking for each."""


def concurrently(function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """Like `map`, for requests. It holds a bounded number of results."""
    remaining = iter(items)
    with ThreadPoolExecutor(THREADS) as threads:
        while batch := list(islice(remaining, 16 * THREADS)):
            yield from threads.map(function, batch)


class Remote:
    def __init__(self, store: Store) -> None:
        self._store = store

    def exists(self, path: str) -> bool:
        return self.is_file(path) or self.is_folder(path)

    def is_file(self, path: str) -> bool:
        with suppress(FileNotFoundError):
            return path.count("/") > 2 and bool(self.describe(path))
        return False

    def is_folder(self, path: str) -> bool:
        return bool(retried(path, partial(self._store.page, f"{path}/", None, True, 1)).files)

    def describe(self, path: str) -> File:
        return retried(path, partial(self._store.head, path))

    def describe_all(self, paths: Sequence[str]) -> list[File]:
        folders = defaultdict(set)
        for path in paths:
            folders[path.rpartition("/")[0]].add(path)
        known: dict[str, File] = {}
        for folder, members in folders.items():
            if len(members) >= WORTH_LISTING:
                with suppress(PermissionError):  # reading may be allowed where listing is not
                    listed = islice(self._list(f"{folder}/", deep=False), 1000 * len(members))
                    known |= {file.path: file for file in listed if file.path in members}
        others = concurrently(self.describe, (path for path in paths if path not in known))
        known |= {file.path: file for file in list(others)}
        return [known[path] for path in paths]

    def _list(self, prefix: str, deep: bool) -> Iterator[File]:
        token = None
        while True:
            page = retried(prefix, partial(self._store.page, prefix, token, deep, 1000))
            yield from page.files
            if not (token := page.token):
                return

    def find(self, pattern: str) -> Iterator[tuple[str, str]]:
        wanted = pattern.split("/")
        for file in self._list(re.split(r"[*?[]", pattern)[0], deep=True):
            parts = file.path.split("/")
            ends = (end for end in range(4, len(parts) + 1) if _fits(parts[:end], wanted))
            if parts[-1] and (end := next(ends, None)):
                yield "/".join(parts[:end]), file.path

    def walk(self, folder: str) -> Iterator[str]:
        # Consoles make an empty object whose name ends in a slash for each new folder.
        return (f.path for f in self._list(f"{folder}/", deep=True) if not f.path.endswith("/"))

    def children(self, folder: str) -> list[str]:
        return sorted({f.path.rstrip("/") for f in self._list(f"{folder}/", deep=False)} - {folder})

    def open_read(self, path: str) -> IO[bytes]:
        return io.BufferedReader(Reader(self._store, path), 2**16)

    def read_range(self, path: str, start: int, size: int) -> bytes:
        with self.open_read(path) as file:
            file.seek(start)
            return file.read(size)

    @contextmanager
    def create(self, path: str) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile() as draft:
            yield draft
            size = draft.seek(0, io.SEEK_END)

            def upload() -> None:
                draft.seek(0)
                self._store.upload(path, draft, size)

            retried(path, upload)

    def touch(self, path: str) -> None:
        with self.create(path):
            pass

    def move(self, source: str, target: str) -> None:
        retried(target, partial(self._store.copy, source, target))
        self._delete(source)

    def remove(self, path: str, empty_parent: bool) -> None:
        below = [file.path for file in self._list(f"{path}/", deep=True)]
        list(concurrently(self._delete, [path, *below]))

    def _delete(self, path: str) -> None:
        try:
            retried(path, partial(self._store.delete, path))
        except OSError as error:
            if error.errno != errno.ENOENT:
                raise

    def remove_drafts(self, folder: str) -> None:
        """An upload that breaks off leaves no object."""

    def locked(self, folder: str) -> AbstractContextManager[None]:
        return leased(self._store, folder)


def _fits(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """As `glob` matches: `**` is any number of folders, and no wildcard fits a hidden name."""
    if not parts or not pattern:
        return not parts and set(pattern) <= {"**"}
    is_hidden = parts[0].startswith(".") and not pattern[0].startswith(".")
    if pattern[0] == "**":
        return _fits(parts, pattern[1:]) or (not is_hidden and _fits(parts[1:], pattern))
    return not is_hidden and fnmatchcase(parts[0], pattern[0]) and _fits(parts[1:], pattern[1:])
