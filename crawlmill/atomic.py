"""Local files and folders that appear whole or not at all."""

import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO
from uuid import uuid4

from crawlmill.errors import UserError

DRAFT = re.compile(r"/\.[^/]+\.[0-9a-f]{32}\.tmp$")
"""Finds the path of a draft, which a killed process leaves behind."""


@contextmanager
def drafted(target: Path) -> Iterator[Path]:
    """A hidden path to make a file or a folder at, which becomes `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid4().hex}.tmp")
    try:
        yield draft
        draft.replace(target)
    except BaseException as error:
        if isinstance(error, OSError) and error.errno and not error.filename:  # as on a full disk
            error.filename = str(target)
        shutil.rmtree(draft, ignore_errors=True)
        draft.unlink(missing_ok=True)
        raise


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    with drafted(path) as draft, draft.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    with new_file(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a scratch folder that becomes `path` on success. Refuses a `path` with content."""
    path = path.resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists and is not an empty folder; choose another")
    with ExitStack() as stack:
        try:
            (draft := stack.enter_context(drafted(path))).mkdir()
        except OSError as error:
            raise UserError(f"cannot create {path}: {error.strerror}") from error
        yield draft


@contextmanager
def made_once(target: Path) -> Iterator[Path | None]:
    """Gives a draft to write if `target` is still to be made, while other processes wait."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_name(f".{target.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with nullcontext() if target.exists() else drafted(target) as draft:
            yield draft
