"""A curated corpus as the trainer knows it: a manifest and the Parquet shards that it lists."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from crawlmill import storage
from crawlmill.errors import UserError
from trainer.files import parse_versioned

MANIFEST_VERSION = 1
_SHARD_KEYS = ("path", "language", "rows", "bytes", "sha256")


@dataclass(frozen=True)
class Shard:
    corpus: str
    root: str
    path: str
    language: str
    rows: int
    size: int
    sha256: str

    @property
    def location(self) -> str:
        return f"{self.root}/{self.path}"

    def batches(
        self, columns: Sequence[str], rows: int, optional: Sequence[str] = ()
    ) -> Iterator[pa.RecordBatch]:
        try:
            with storage.open_read(self.location) as file:
                parquet = pq.ParquetFile(file, pre_buffer=False)
                if missing := sorted(set(columns) - set(parquet.schema_arrow.names)):
                    raise UserError(f"{self.location} has no column {missing[0]!r}")
                present = [name for name in optional if name in parquet.schema_arrow.names]
                yield from parquet.iter_batches(rows, columns=[*columns, *present])
        except (OSError, pa.ArrowInvalid) as error:
            raise UserError(f"cannot read the shard {self.location}: {error}") from error

    def version(self) -> str | None:
        """Changes when the file does. None if only its tokens were brought here."""
        try:
            found = storage.describe(self.location)
        except FileNotFoundError:
            return None
        return xxhash.xxh3_64_hexdigest(f"{found.size} {found.version}".encode())

    def verify(self) -> None:
        digest = hashlib.sha256()
        try:
            with storage.open_read(self.location) as file:
                while chunk := file.read(1 << 24):
                    digest.update(chunk)
        except OSError as error:
            raise UserError(f"cannot read the shard {self.location}: {error}") from error
        if digest.hexdigest() != self.sha256:
            raise UserError(f"{self.location} is damaged or changed: its manifest has another hash")


def list_shards(corpora: Mapping[str, str]) -> list[Shard]:
    """The shards of the named corpora, in an order that only their content decides."""
    if not corpora:
        raise UserError("name a corpus with --data DIR")
    shards = [shard for name, root in corpora.items() for shard in _listed_shards(name, root)]
    return sorted(shards, key=lambda shard: (shard.sha256, shard.corpus))


def _listed_shards(name: str, location: str) -> list[Shard]:
    root = storage.resolved(location)
    path = f"{root}/manifest.json"
    try:
        if not storage.exists(path):
            if not storage.exists(root):
                raise UserError(f"the corpus {location} does not exist")
            raise UserError(
                f"{location} has no manifest.json: "
                "it is not the output of `crawlmill curate`, or that job has not finished"
            )
        with storage.open_read(path) as file:
            manifest = parse_versioned(file.read(), path, MANIFEST_VERSION)
    except (OSError, pa.ArrowInvalid) as error:
        raise UserError(f"cannot read {path}: {error}") from error
    try:
        shards = [
            Shard(name, root, *(entry[key] for key in _SHARD_KEYS))
            for entry in manifest["shards"]
            if entry["rows"]
        ]
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} does not list its shards as expected: {error!r}") from error
    recipe = manifest.get("recipe") or {}
    if recipe.get("output", {}).get("annotate") and not recipe.get("select", {}).get("where"):
        raise UserError(
            f"{location} was made with --annotate, so it also holds what would have been removed; "
            f"first run: crawlmill curate {location} --out DIR --only select "
            '--set "select.where=removed_by is null"'
        )
    if not shards:
        raise UserError(f"the corpus {location} holds no documents")
    return shards


def text_hash(text: str) -> int:
    """Decides what is held out. Keyed on text, every copy in every corpus falls on one side."""
    return xxhash.xxh3_64_intdigest(text.encode())


def hash_limit(share: float) -> int:
    """The 64-bit hashes below this make up `share` of all."""
    return int(share * 2**64)
