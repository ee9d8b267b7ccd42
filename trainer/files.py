"""Local files and folders that appear whole or not at all."""

import gzip
import hashlib
import json
import lzma
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from crawlmill.errors import UserError

Row = TypeVar("Row", bound=BaseModel)
Value = TypeVar("Value")

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open}


def write_text(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def parse_versioned(content: bytes, name: object, version: int) -> dict[str, Any]:
    """Parses a JSON object that carries a `format_version` this release can read."""
    try:
        value = json.loads(content)
    except ValueError as error:
        raise UserError(f"{name} is damaged: {error}") from error
    found = value.get("format_version") if isinstance(value, dict) else None
    if found != version:
        raise UserError(f"{name} has format version {found}; this release reads version {version}")
    return value


def read_json_lines(path: Path, kind: type[Row]) -> Iterator[Row]:
    """Plain, .gz or .xz."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                try:
                    if line.strip():
                        yield kind.model_validate_json(line)
                except ValidationError as error:
                    problem = error.errors()[0]
                    field = "".join(f"{part}: " for part in problem["loc"])
                    raise UserError(f"{path}, line {number}: {field}{problem['msg']}") from error
    except (OSError, EOFError, UnicodeError, lzma.LZMAError) as error:
        raise UserError(f"cannot read {path} as UTF-8 JSON lines: {error}") from error


def remembered(path: Path, key: str, compute: Callable[[], Value]) -> Value:
    """Keeps a result as JSON, for as long as it is asked for with the same key."""
    digest = hashlib.sha256(key.encode()).hexdigest()
    stored = json.loads(path.read_bytes()) if path.is_file() else {}
    if stored.get("key") != digest:
        stored = {"key": digest, "value": compute()}
        write_text(path, json.dumps(stored))
    return stored["value"]


def local_path(location: str) -> Path:
    if "://" in location:
        raise UserError(f"{location} is a URL; this must be a folder on a mounted file system")
    return Path(location).expanduser()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a scratch folder that becomes `path` on success. Refuses a `path` with content."""
    path = path.resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists and is not an empty folder; choose another")
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
    try:
        partial.mkdir(parents=True)
    except OSError as error:
        raise UserError(f"cannot create {path}: {error.strerror}") from error
    try:
        yield partial
        partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
