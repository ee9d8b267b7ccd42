"""Building on other outputs: deduplicating against them, and reusing their work."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.engine.job import PHASES, EarlierCorpus, Job
from pipeline.output.manifest import require_manifest, shareable
from pipeline.output.tables import parquet_file
from pipeline.phases import dedup, extract, judge
from pipeline.recipe import Recipe
from pipeline.takedown.record import Record
from transforms.corpus.exchange import common_keys
from transforms.stage import Phase


def earlier_corpora(folders: Sequence[str], out: str, recipe: Recipe) -> tuple[EarlierCorpus, ...]:
    paths = sorted({storage.absolute(str(folder)) for folder in folders})
    return tuple(_earlier_corpus(path, out, recipe) for path in paths)


def _earlier_corpus(folder: str, out: str, recipe: Recipe) -> EarlierCorpus:
    if storage.identity(folder) == storage.identity(out) or out.startswith(f"{folder}/"):
        raise UserError("--out must lie outside the corpus of --against, which is never changed")
    manifest = require_manifest(folder)
    ours, theirs = shareable(recipe.as_json()), manifest["recipe"]
    stages = {name: stage for name, stage in recipe.corpus_stages().items() if stage.lasting_keys}
    if not stages:
        able = (n for n, stage in recipe.stages().items() if getattr(stage, "lasting_keys", ()))
        raise UserError(f"--against needs the stage {' or '.join(able)}")
    for name, stage in stages.items():
        if not theirs.get(name, {}).get("enabled"):
            raise UserError(f"{folder} has no keys for {name}; use --set {name}.enabled=false")
        for key, value in stage.key_settings().items():
            if theirs[name][key] != value:
                raise UserError(f"the keys of {folder} need --set {name}.{key}={theirs[name][key]}")
    for entry in manifest["keys"]:
        if not storage.exists(f"{folder}/{entry['path']}"):
            raise UserError(f"{folder}/{entry['path']} is missing, and --against needs it")
    if held := next((entry for entry in manifest["keys"] if "/held/" in entry["path"]), None):
        with parquet_file(f"{folder}/{held['path']}") as parquet:
            if set(parquet.schema_arrow.names) == set(common_keys([])):
                raise UserError(f"{folder} has no keys for --against: `WriteCorpus` stores none")
    differing = {name for name in ours | theirs if ours.get(name) != theirs.get(name)}
    size = sum(entry["bytes"] for entry in manifest["keys"])
    return EarlierCorpus(folder, manifest["fingerprint"], differing <= {"read", "output"}, size)


def inherited_takedowns(out: str, against: Sequence[EarlierCorpus], reuse: str | None) -> Record:
    own = (Record.of(storage.absolute(str(folder))) for folder in (out, reuse) if folder)
    return Record.merged(*own, *(Record.of(corpus.folder).for_other_input() for corpus in against))


def reusing(job: Job, folder: str) -> Job:
    """The job, reading from another output's work folder the phases that are complete there."""
    home = storage.absolute(str(folder))
    if finished := finished_phases(replace(job, homes=dict.fromkeys(PHASES, home))):
        return replace(job, homes=dict.fromkeys(finished, home))
    raise UserError(
        f"{folder} has no work to reuse: that takes its work folder, the same input files, and the "
        "same settings for the stages of the extract phase"
    )


def finished_phases(job: Job) -> list[Phase]:
    checks = (extract.is_finished, judge.is_finished, dedup.is_finished)
    return list(PHASES[: sum(1 for _ in takewhile(lambda check: check(job), checks))])
