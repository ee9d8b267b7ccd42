"""Megatron's indexed data set: token ids in `.bin`, and where each document lies in `.idx`."""

import struct
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.output.tables import read_table
from trainer.data.corpus import Shard
from trainer.data.token_cache import TokenFile, stored_tokenizer
from trainer.tokenizer.codec import Tokenizer, load_tokenizer

TOKENIZER_FOLDER = "tokenizer"
_HEADER = struct.Struct("<9sQBQQ")  # magic, version, type of the ids, sequences, document edges
_TYPE_CODES = {"<u2": 8, "<i4": 4}


def choose_tokenizer(corpus: str, name: str | None, eos: str | None) -> Tokenizer:
    """The one that is named, or else the one that the corpus was tokenized with."""
    if name:
        return load_tokenizer(name, eos=eos)
    folders = storage.children(f"{corpus}/tokens")
    stored = [folder for folder in folders if storage.is_file(f"{folder}/tokenizer.json")]
    if len(stored) != 1 or eos:
        raise UserError(f"name a --tokenizer: {corpus}/tokens holds {len(stored) or 'none'}")
    return stored_tokenizer(stored[0])


def write_megatron(shard: Shard, index: str) -> int:
    """A document is one sequence, and ends in EOS. Returns the number of documents."""
    tokenizer = stored_tokenizer(f"{index.rpartition('/')[0]}/{TOKENIZER_FOLDER}")
    dtype = "<u2" if tokenizer.size <= 2**16 else "<i4"
    end, counts = np.array(tokenizer.eos, dtype).tobytes(), []
    with storage.create(f"{index.removesuffix('.idx')}.bin") as file:
        for ids in _documents(shard, tokenizer):
            file.write(ids.astype(dtype).tobytes() + end)
            counts.append(len(ids) + 1)
    lengths = np.array(counts, "<i8")
    with storage.create(index) as file:
        file.write(_HEADER.pack(b"MMIDIDX", 1, _TYPE_CODES[dtype], len(counts), len(counts) + 1))
        file.write(lengths.astype("<i4").tobytes())
        file.write(((lengths.cumsum() - lengths) * len(end)).astype("<i8").tobytes())
        file.write(np.arange(len(counts) + 1, dtype="<i8").tobytes())
    return len(counts)


def _documents(shard: Shard, tokenizer: Tokenizer) -> Iterator[np.ndarray]:
    cached = TokenFile.at(None, shard, tokenizer, None)
    if not storage.is_file(cached.index):
        shard.verify()
        for batch in shard.batches(["text"], rows=256):
            yield from tokenizer.encode_batch(pc.fill_null(batch["text"], "").to_pylist())
        return
    sizes = read_table(cached.index, ["tokens"])[0].to_numpy() * np.dtype(cached.dtype).itemsize
    if sizes.sum() != storage.describe(cached.ids).size:
        raise UserError(f"{cached.ids} is damaged; delete its .index to tokenize again")
    with storage.open_read(cached.ids) as file:
        yield from (np.frombuffer(file.read(size), cached.dtype) for size in sizes.tolist())
