"""The JSON files and the local folders of runs."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from crawlmill.atomic import write_text
from crawlmill.errors import UserError

Value = TypeVar("Value")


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
