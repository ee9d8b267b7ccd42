"""Checking a conversion, running it, and going on with one that was stopped."""

import hashlib
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.convert.spread import Spread
from pipeline.output.manifest import require_manifest
from trainer.data.corpus import Shard, list_shards

UNFINISHED = ".unfinished"
"""Lies in the output while the job runs, and says which job that is."""


class Conversion(NamedTuple):
    corpus: str
    out: str
    to: str

    def shards(self) -> list[Shard]:
        """Token files have no columns, so only JSON Lines can take a corpus with flagged rows."""
        if self.to == "megatron":
            return list_shards({"corpus": self.corpus})
        entries = require_manifest(self.corpus)["shards"]
        fields = itemgetter("path", "language", "rows", "bytes", "sha256")
        return [Shard("corpus", self.corpus, *fields(entry)) for entry in entries]

    def target(self, shard: Shard) -> str:
        """The file that is written last."""
        name = shard.path.removeprefix("data/").removesuffix(".parquet")
        if self.to == "jsonl":
            return f"{self.out}/documents/{name}.jsonl.gz"
        return f"{self.out}/{name.replace('/', '-')}.idx"


def convert(
    corpus: str,
    out: str,
    to: str,
    where: Spread,
    tokenizer: str | None = None,
    eos: str | None = None,
) -> list[str]:
    """Returns each shard's new file."""
    job = Conversion(storage.resolved(corpus), storage.resolved(out), to)
    shards = job.shards()
    _check(job, shards)
    where.check([job.corpus, job.out])
    listed = repr(sorted((shard.path, shard.sha256) for shard in shards))
    key = {"to": to, "shards": hashlib.sha256(listed.encode()).hexdigest()}
    if to == "megatron":
        from pipeline.convert.megatron import TOKENIZER_FOLDER, choose_tokenizer
        from trainer.data.token_cache import store_tokenizer

        chosen = choose_tokenizer(job.corpus, tokenizer, eos)
        key["tokenizer"] = chosen.fingerprint
    elif tokenizer or eos:
        raise UserError("--tokenizer and --eos are for --to megatron")
    with storage.locked(job.out):
        _claim(job.out, key)
        if to == "megatron":
            store_tokenizer(f"{job.out}/{TOKENIZER_FOLDER}", chosen)
        where.run("convert", [job], _missing, _convert, sum(shard.size for shard in shards))
        storage.remove_drafts(job.out)
        storage.remove(f"{job.out}/{UNFINISHED}")
    return sorted(map(job.target, shards))


def _check(job: Conversion, shards: list[Shard]) -> None:
    if f"{job.out}/".startswith(f"{job.corpus}/"):
        raise UserError("--out must lie outside the corpus's folder")
    if storage.scheme_of(job.out) in ("http", "https") or storage.is_file(job.out):
        raise UserError(f"--out must be a folder on a disk or in a bucket, not {job.out}")
    for shard in shards:
        if ".." in shard.path.split("/"):
            raise UserError(f"the manifest names {shard.path}, which lies outside the corpus")
    try:
        files = storage.describe_all([shard.location for shard in shards])
    except FileNotFoundError as error:
        raise UserError(f"{error.filename} is in the manifest, but missing") from None
    for shard, file in zip(shards, files, strict=True):
        if file.size != shard.size:
            raise UserError(f"{file.path} is damaged or changed: its manifest has another size")


def _claim(out: str, key: dict[str, str]) -> None:
    """Files of another conversion would mix with these, or keep a text that was taken down."""
    marker = f"{out}/{UNFINISHED}"
    if storage.is_file(marker):
        if storage.read_json(marker) != key:
            raise UserError(f"{out} holds a part of another conversion; delete it first")
    elif set(storage.children(out)) - {f"{out}/{storage.LOCK_NAME}"}:
        raise UserError(f"{out} is not empty; delete it or choose another")
    storage.write_json(marker, key)


def _missing(job: Conversion) -> list[tuple[Conversion, Shard]]:
    written = set(storage.walk(job.out))
    return [(job, shard) for shard in job.shards() if job.target(shard) not in written]


def _convert(unit: tuple[Conversion, Shard]) -> Iterator[int]:
    job, shard = unit
    if job.to == "jsonl":
        from pipeline.convert.jsonl import write_jsonl

        yield write_jsonl(shard, job.target(shard))
    else:
        from pipeline.convert.megatron import write_megatron

        yield write_megatron(shard, job.target(shard))
