"""Files on this machine, or on a file system that it has mounted."""

import fcntl
import glob
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from crawlmill import atomic
from crawlmill.errors import UserError
from crawlmill.storage.base import File


class Disk:
    def exists(self, path: str) -> bool:
        return Path(path).exists()

    def is_file(self, path: str) -> bool:
        return self.exists(path) and not self.is_folder(path)

    def is_folder(self, path: str) -> bool:
        return Path(path).is_dir()

    def describe(self, path: str) -> File:
        status = Path(path).stat()
        return File(path, status.st_size, str(status.st_mtime_ns))

    def describe_all(self, paths: Sequence[str]) -> list[File]:
        return [self.describe(path) for path in paths]

    def find(self, pattern: str) -> Iterator[tuple[str, str]]:
        for match in sorted(glob.glob(pattern, recursive=True)):  # noqa: PTH207 - it takes a root
            root = os.path.normpath(match)
            yield from ((root, f) for f in (self.walk(root) if self.is_folder(root) else [root]))

    def walk(self, folder: str) -> Iterator[str]:
        def fail(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise error

        seen = set()
        for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
            if (real := os.path.realpath(parent)) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders.sort()
            yield from (f"{parent}/{name}" for name in sorted(names))

    def children(self, folder: str) -> list[str]:
        return sorted(map(str, Path(folder).iterdir())) if self.exists(folder) else []

    def open_read(self, path: str) -> IO[bytes]:
        return Path(path).open("rb")

    def read_range(self, path: str, start: int, size: int) -> bytes:
        with Path(path).open("rb", buffering=0) as file:
            return os.pread(file.fileno(), size, start)

    def create(self, path: str) -> AbstractContextManager[IO[bytes]]:
        return atomic.new_file(Path(path))

    def touch(self, path: str) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).touch()

    def move(self, source: str, target: str) -> None:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)

    def remove(self, path: str, empty_parent: bool) -> None:
        if self.is_folder(path):
            shutil.rmtree(path)
        else:
            Path(path).unlink(missing_ok=True)
        if empty_parent and not self.children(parent := str(Path(path).parent)):
            Path(parent).rmdir()

    def remove_drafts(self, folder: str) -> None:
        for path in filter(atomic.DRAFT.search, self.walk(folder)):
            Path(path).unlink(missing_ok=True)

    @contextmanager
    def locked(self, folder: str) -> Iterator[None]:
        Path(folder).mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"another job is writing to {folder}") from None
            yield
        finally:
            os.close(descriptor)
