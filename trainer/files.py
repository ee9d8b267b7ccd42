"""The JSON files of runs, and the folders that commands are given."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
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


def name_corpora(arguments: Sequence[str]) -> dict[str, str]:
    corpora: dict[str, str] = {}
    for argument in arguments:
        named = re.fullmatch(r"([\w-]+)=(.+)", argument)
        name, location = named.groups() if named else (Path(argument).absolute().name, argument)
        if name.lower() in corpora:
            raise UserError(f"two corpora are called {name!r}; name them, as in --data web=DIR")
        corpora[name.lower()] = location
    return corpora


def local_path(location: str) -> Path:
    if "://" in location:
        raise UserError(f"{location} is a URL; this must be a folder on a mounted file system")
    return Path(location).expanduser()
