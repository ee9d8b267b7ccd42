"""Building on other outputs: deduplicating against them, and reusing their work."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.engine.job import EarlierCorpus, Job
from pipeline.output.manifest import require_manifest
from pipeline.phases import dedup, extract
from pipeline.recipe import Recipe

SIGNATURE_SETTINGS = ("shingle_words", "bands", "rows")


def earlier_corpora(folders: Sequence[str], out: str, recipe: Recipe) -> tuple[EarlierCorpus, ...]:
    paths = sorted({storage.absolute(str(folder)) for folder in folders})
    return tuple(_earlier_corpus(path, out, recipe.as_json()) for path in paths)


def _earlier_corpus(folder: str, out: str, ours: dict[str, Any]) -> EarlierCorpus:
    if storage.identity(folder) == storage.identity(out) or out.startswith(f"{folder}/"):
        raise UserError("--out must lie outside the corpus of --against, which is never changed")
    manifest = require_manifest(folder)
    theirs = manifest["recipe"]
    stages = [name for name in ("url_dedup", "minhash") if ours[name]["enabled"]]
    if not stages:
        raise UserError("--against needs the stage url_dedup or minhash")
    for name in stages:
        if not theirs[name]["enabled"]:
            raise UserError(f"{folder} has no keys for {name}; use --set {name}.enabled=false")
    for key in SIGNATURE_SETTINGS if "minhash" in stages else ():
        if (value := theirs["minhash"][key]) != ours["minhash"][key]:
            raise UserError(f"the keys of {folder} need --set minhash.{key}={value}")
    for entry in manifest["keys"]:
        if not storage.exists(f"{folder}/{entry['path']}"):
            raise UserError(f"{folder}/{entry['path']} is missing, and --against needs it")
    differing = {name for name in ours | theirs if ours.get(name) != theirs.get(name)}
    return EarlierCorpus(folder, manifest["fingerprint"], differing <= {"read", "output"})


def reusing(job: Job, folder: str) -> Job:
    """The job, reading from another output's work folder the phases that are complete there."""
    home = storage.absolute(str(folder))
    for candidate in (
        replace(job, extract_home=home, dedup_home=home),
        replace(job, extract_home=home),
    ):
        if len(finished_phases(candidate)) >= (2 if candidate.dedup_home else 1):
            return candidate
    raise UserError(
        f"{folder} has no work to reuse: that takes its work folder, the same input files, and the "
        "same settings for the stages of the extract phase"
    )


def finished_phases(job: Job) -> list[str]:
    if any(extract.plan(job)):
        return []
    return ["extract", "dedup"] if dedup.is_finished(job) else ["extract"]
