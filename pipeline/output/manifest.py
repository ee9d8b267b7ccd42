"""The record of a finished job. docs/output.md describes its fields."""

import hashlib
from pathlib import Path
from typing import Any

from crawlmill import storage
from crawlmill.errors import UserError
from crawlmill.storage.names import public_name

Manifest = dict[str, Any]

FORMAT_VERSION = 1
TABLE_FOLDERS = ("data", "removed", "keys", "index")


def manifest_path(out: str) -> str:
    return f"{out}/manifest.json"


def sha256(path: str) -> str:
    with storage.open_read(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def shareable(value: Any) -> Any:
    """Without a URL's password or signature, and without the folders of a local path."""
    if isinstance(value, dict):
        return {key: shareable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shareable(item) for item in value]
    if not isinstance(value, str):
        return value
    if storage.scheme_of(value) in ("http", "https"):
        return public_name(value)
    is_path = value.startswith(("/", "~/", "file://")) and storage.exists(storage.absolute(value))
    return Path(value).name if is_path else value


def file_entry(folder: str, path: str, rows: int) -> dict[str, Any]:
    file = f"{folder}/{path}"
    return {
        "path": path,
        "rows": rows,
        "bytes": storage.describe(file).size,
        "sha256": sha256(file),
    }


def shown_stages(manifest: Manifest) -> dict[str, dict[str, int]]:
    """The stages that ran, in order, each with its removals by reason."""
    recipe, stages = manifest["recipe"], manifest["counts"]["stages"].items()
    return {name: own for name, own in stages if own or recipe.get(name, {}).get("enabled", True)}


def ranked(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def listed_files(manifest: Manifest) -> list[dict[str, Any]]:
    return [*manifest["shards"], *manifest["ledger"], *manifest["keys"], *manifest.get("index", ())]


def require_manifest(out: str) -> Manifest:
    if manifest := read_manifest(out):
        return manifest
    raise UserError(f"{out} holds no finished corpus: it has no manifest.json of crawlmill's")


def read_manifest(out: str) -> Manifest | None:
    """None if the folder holds no manifest of ours."""
    try:
        manifest = storage.read_json(manifest_path(out))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(manifest, dict) or "crawlmill_version" not in manifest:
        return None
    if manifest["format_version"] > FORMAT_VERSION:
        raise UserError(f"{out} was written by crawlmill {manifest['crawlmill_version']}; upgrade")
    return manifest
