"""A shard's token ids, stored under names that the tokenizer and the shard's content decide.

    <cache>/v1-<tokenizer fingerprint>/<shard SHA-256>.tokens   ids, little-endian, no delimiters
    <cache>/v1-<tokenizer fingerprint>/<shard SHA-256>.index    Parquet, one row a document

The index is written last and marks the pair as complete. A pair that is cut for filling in the
middle has a hash of those settings after the shard's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash

from crawlmill import storage
from trainer.data import infilling
from trainer.data.corpus import Shard, text_hash
from trainer.tokenizer.codec import Tokenizer, shared_tokenizer

if TYPE_CHECKING:
    from trainer.config.data import Fim

FORMAT_VERSION = 1
BLOCK_DOCUMENTS = 4096  # a row group of the index, and the unit of the coarse shuffle

_VERSION = b"shard_version"
_LABELS = ("language", "domain", "topic", "format")
_INDEX = pa.schema(
    {
        "start": pa.int64(),
        "tokens": pa.int64(),
        "bytes": pa.int64(),
        "id_hash": pa.uint64(),
        "text_hash": pa.uint64(),
        "quality_score": pa.float64(),
        **dict.fromkeys(_LABELS, pa.string()),
    }
)


@dataclass(frozen=True)
class TokenFile:
    shard: Shard
    folder: str
    dtype: str
    fim: "Fim | None" = None

    @classmethod
    def at(
        cls, cache_root: str | None, shard: Shard, tokenizer: Tokenizer, fim: "Fim | None"
    ) -> "TokenFile":
        return cls(shard, token_folder(cache_root, shard.root, tokenizer), tokenizer.dtype, fim)

    @property
    def stem(self) -> str:
        variant = self.fim and xxhash.xxh3_64_hexdigest(self.fim.model_dump_json().encode())
        return f"{self.shard.sha256}-fim-{variant}" if variant else self.shard.sha256

    @property
    def ids(self) -> str:
        return f"{self.folder}/{self.stem}.tokens"

    @property
    def index(self) -> str:
        return f"{self.folder}/{self.stem}.index"


def token_folder(cache_root: str | None, corpus_root: str, tokenizer: Tokenizer) -> str:
    """With no cache, tokens lie in the corpus, where every run looks first."""
    root = storage.absolute(cache_root or f"{corpus_root}/tokens")
    return f"{root}/v{FORMAT_VERSION}-{tokenizer.fingerprint}"


def store_tokenizer(folder: str, tokenizer: Tokenizer) -> None:
    """Puts the tokenizer beside its tokens, for workers on other machines to load."""
    for name, content in tokenizer.files().items():
        with storage.create(f"{folder}/{name}") as stream:
            stream.write(content.encode())


def stored_tokenizer(folder: str) -> Tokenizer:
    settings = storage.read_json(f"{folder}/tokenizer_config.json")
    with storage.open_read(f"{folder}/tokenizer.json") as file:
        return shared_tokenizer(file.read().decode(), settings["bos_token"], settings["eos_token"])


def complete(files: Sequence[TokenFile]) -> set[TokenFile]:
    """Those of `files` that have been written, found with one listing a folder."""
    found = {path for folder in {f.folder for f in files} for path in storage.children(folder)}
    return {file for file in files if {file.index, file.ids} <= found}


def write_tokens(file: TokenFile, tokenizer: Tokenizer) -> int:
    """Tokenizes one shard, a few documents at a time. Returns the number of tokens."""
    version = file.shard.version()
    file.shard.verify()
    written = 0
    index = []
    with storage.create(file.ids) as stream:
        for batch, texts in documents_of(file.shard, rows=256):
            documents = (
                infilling.encode_batch(texts, tokenizer, file.fim)
                if file.fim
                else tokenizer.encode_batch(texts)
            )
            lengths = np.array([len(document) for document in documents])
            stream.write(np.concatenate(documents).astype(file.dtype).tobytes())
            index.append(describe_documents(batch, texts, lengths, written))
            written += int(lengths.sum())
    with storage.create(file.index) as stream:
        table = pa.concat_tables(index).replace_schema_metadata({_VERSION: version or ""})
        pq.write_table(table, stream, row_group_size=BLOCK_DOCUMENTS, compression="zstd")
    return written


def require_unchanged(file: TokenFile, index: pa.Table, cache: str) -> None:
    """Hashes a shard that is not the very file that was tokenized, and notes that in `cache`."""
    version = file.shard.version()
    if version and (index.schema.metadata or {}).get(_VERSION) != version.encode():
        note = f"{storage.absolute(cache)}/verified/{file.shard.sha256}-{version}"
        if not storage.exists(note):
            file.shard.verify()
            storage.touch(note)


def documents_of(shard: Shard, rows: int) -> Iterator[tuple[pa.RecordBatch, list[str]]]:
    columns = ["id", "text", "quality_score", *_LABELS[:-1]]
    for batch in shard.batches(columns, rows, optional=["format"]):
        yield batch, pc.fill_null(batch["text"], "").to_pylist()


def describe_documents(
    batch: pa.RecordBatch, texts: Sequence[str], lengths: np.ndarray, start: int
) -> pa.Table:
    """Their rows of the index."""
    columns = {
        "start": start + np.cumsum(lengths) - lengths,
        "tokens": lengths,
        "bytes": [len(text.encode()) for text in texts],
        "id_hash": [xxhash.xxh3_64_intdigest(str(id_).encode()) for id_ in batch["id"]],
        "text_hash": [text_hash(text) for text in texts],
        "quality_score": as_printed(batch["quality_score"]),
        **{name: pc.utf8_lower(labels(batch, name).cast(pa.string())) for name in _LABELS},
    }
    return pa.table(columns, _INDEX)


def labels(rows: pa.Table | pa.RecordBatch, column: str) -> pa.Array:
    """Older shards and indexes have no `format`."""
    return rows[column] if column in rows.column_names else pa.nulls(len(rows), pa.string())


def as_printed(scores: pa.Array) -> pa.Array:
    """Widens by way of decimal digits, so that a float32 0.7 still meets `min_quality: 0.7`."""
    return scores.cast(pa.string()).cast(pa.float64())
