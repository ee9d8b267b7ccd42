"""The record of a finished job. docs/output.md describes its fields."""

import os
from pathlib import Path
from typing import Any

from crawlmill import __version__, storage
from crawlmill.errors import UserError
from crawlmill.storage.names import public_name
from pipeline.engine.job import PHASES, Job, manifest_path, sha256
from pipeline.output.tables import FORMAT_VERSION
from pipeline.takedown.record import TAKEDOWN, Record

Manifest = dict[str, Any]

TABLE_FOLDERS = ("data", "removed", "keys")


def build_manifest(job: Job, counters: dict[str, Any], entries: list[dict[str, Any]]) -> Manifest:
    shards, ledger, keys = (
        [entry for entry in entries if entry["path"].startswith(folder)] for folder in TABLE_FOLDERS
    )
    kept, removed = (sum(entry["rows"] for entry in group) for group in (shards, ledger))
    if kept + removed != (read := counters.get("read", 0)):
        raise RuntimeError(f"{read} documents were read, but {kept} kept and {removed} removed")
    stages = ["read", *job.recipe.stages(), *[TAKEDOWN] * bool(job.takedown)]
    return {
        "format_version": FORMAT_VERSION,
        "crawlmill_version": __version__,
        "fingerprint": job.fingerprint,
        "recipe": shareable(job.recipe.as_json()),
        "models": job.models,
        **job.inputs().public(),
        "against": [shareable(corpus._asdict()) for corpus in job.against],
        "takedowns": Record.of(job.out).as_json(),
        "counts": {
            "read": read,
            "kept": kept,
            "removed": removed,
            "stages": {name: ranked(counters.get("removed", {}).get(name, {})) for name in stages},
            "flagged": {name: ranked(own) for name, own in counters.get("flagged", {}).items()},
            "languages": ranked(counters.get("languages", {})),
            "unreadable_dates": ranked(counters.get("unreadable_dates", {})),
        },
        "cost": {
            "cpu_seconds": {k: round(v, 3) for k, v in counters.get("cpu_seconds", {}).items()},
            "shuffled_bytes": counters.get("shuffled_bytes", {}),
        },
        "shards": shards,
        "ledger": ledger,
        "keys": keys,
        "work": {phase: _relative(job.folder(phase), job.out) for phase in PHASES},
    }


def _relative(path: str, out: str) -> str:
    """A local folder that the job reused is named by the way there, such as `../corpus/work`."""
    if storage.is_local(path) and storage.is_local(out):
        return os.path.relpath(path, out)
    return "" if storage.is_local(path) else path.removeprefix(f"{out}/")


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
    return [*manifest["shards"], *manifest["ledger"], *manifest["keys"]]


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
