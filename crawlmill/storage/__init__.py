"""Every access to the files of a job goes through here: local, `s3://`, `gs://` and HTTP(S).

Paths are strings as `absolute` spells them. A failure is an `OSError` that names the file, wherever
that lies, and comes only after any retries.
"""
# ruff: noqa: F401 - callers take these names from here

import glob
import io
import json
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby, islice
from pathlib import Path
from typing import IO, Any

from crawlmill import atomic
from crawlmill.storage.lease import LOCK_NAME, locked
from crawlmill.storage.names import absolute, as_url, identity, is_local, resolved, scheme_of
from crawlmill.storage.remote import File, Reader, concurrently, connect, store_of
from crawlmill.storage.retry import changed, explain, is_failed_access


def exists(path: str) -> bool:
    return is_file(path) or is_folder(path)


def is_file(path: str) -> bool:
    if is_local(path):
        return Path(path).exists() and not is_folder(path)
    with suppress(FileNotFoundError):
        return path.count("/") > 2 and bool(describe(path))
    return False


def is_folder(path: str) -> bool:
    return Path(path).is_dir() if is_local(path) else any(store_of(path).list(f"{path}/", size=1))


def describe(path: str) -> File:
    if not is_local(path):
        return store_of(path).head(path)
    status = Path(path).stat()
    return File(path, status.st_size, str(status.st_mtime_ns))


def describe_all(paths: Sequence[str]) -> list[File]:
    known: dict[str, File] = {}
    for folder, count in Counter(path.rpartition("/")[0] for path in paths).items():
        if count >= 50 and not is_local(folder):  # a listing is cheaper than asking for each
            with suppress(PermissionError):  # reading may be allowed where listing is not
                listed = islice(store_of(folder).list(f"{folder}/", "/"), 1000 * count)
                known |= {file.path: file for file in listed}
    return list(_for_each(lambda path: known.get(path) or describe(path), paths))


def find(pattern: str) -> Iterator[tuple[str, str]]:
    """Each file that a glob matches, or that lies below a match, after that match."""
    if not is_local(pattern):
        return store_of(pattern).find(pattern)
    roots = map(os.path.normpath, sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207
    return ((root, file) for root in roots for file in (walk(root) if is_folder(root) else [root]))


def walk(folder: str) -> Iterator[str]:
    """The files below a folder, through links too; none if it does not exist."""
    if is_local(folder):
        return _walk_disk(folder, set())
    # Consoles make an empty object whose name ends in a slash for each new folder.
    return (f.path for f in store_of(folder).list(f"{folder}/") if not f.path.endswith("/"))


def _walk_disk(folder: str, seen: set[str]) -> Iterator[str]:
    if identity(folder) not in seen:
        seen.add(identity(folder))
        with suppress(FileNotFoundError):
            for entry in sorted(os.scandir(folder), key=lambda e: (e.is_dir(), e.name)):
                yield from _walk_disk(entry.path, seen) if entry.is_dir() else [entry.path]


def children(folder: str) -> list[str]:
    if is_local(folder):
        return sorted(map(str, Path(folder).iterdir())) if exists(folder) else []
    return sorted({f.path.rstrip("/") for f in store_of(folder).list(f"{folder}/", "/")} - {folder})


def open_read(path: str) -> IO[bytes]:
    """A seekable stream. For a remote file, the first read is the first request."""
    return Path(path).open("rb") if is_local(path) else io.BufferedReader(Reader(path), 2**16)


def read_range(path: str, start: int, size: int) -> bytes:
    if size and not is_local(path):
        return store_of(path).read(path, start, start + size)[1]
    with open_read(path) as file:
        file.seek(start)
        return file.read(size)


@contextmanager
def create(path: str) -> Iterator[IO[bytes]]:
    """A file that appears under its name only when it is whole."""
    with atomic.new_file(Path(path)) if is_local(path) else tempfile.TemporaryFile() as file:
        yield file
        if not is_local(path):
            store_of(path).upload(path, file)


def touch(path: str) -> None:
    """An empty file, which a power cut may lose."""
    if not is_local(path):
        return store_of(path).upload(path, io.BytesIO())
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(path).touch()


def move(source: str, target: str) -> None:
    """Within one kind of storage."""
    if is_local(target):
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
    else:
        store_of(target).copy(source, target)
        _delete(source)


def move_all(pairs: Iterable[tuple[str, str]]) -> None:
    list(concurrently(lambda pair: move(*pair), pairs))


def remove(path: str, empty_parent: bool = False) -> None:
    """Removes a file or a folder if it is there, and on request the folder that this empties."""
    if not is_local(path):
        list(concurrently(_delete, [path, *(f.path for f in store_of(path).list(f"{path}/"))]))
    else:
        (shutil.rmtree if is_folder(path) else _delete)(path)
        if empty_parent and not any(Path(path).parent.iterdir()):
            Path(path).parent.rmdir()


def _delete(path: str) -> None:
    with suppress(FileNotFoundError):
        (os.unlink if is_local(path) else store_of(path).delete)(path)


def remove_drafts(folder: str) -> None:
    """Clears away what killed processes left within `create`. A broken upload leaves nothing."""
    for path in filter(atomic.DRAFT.search, walk(folder) if is_local(folder) else ()):
        _delete(path)


def read_json(path: str) -> Any:
    with open_read(path) as file:
        return json.load(file)


def read_all_json(paths: Iterable[str]) -> Iterator[Any]:
    return _for_each(read_json, paths)


def write_json(path: str, value: Any, indent: int | None = None) -> None:
    with create(path) as file:
        file.write(json.dumps(value, indent=indent).encode() + b"\n")


def _for_each(function: Callable[[str], Any], paths: Iterable[str]) -> Iterator[Any]:
    for local, group in groupby(paths, is_local):
        yield from (map if local else concurrently)(function, group)
