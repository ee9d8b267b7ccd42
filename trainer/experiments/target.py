"""The text that an experiment is judged on, less what the training data holds of it."""

import hashlib
import heapq
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from crawlmill import storage
from crawlmill.errors import UserError
from crawlmill.rows import read_rows, text_of
from crawlmill.terminal import say
from trainer.data.corpus import list_shards, text_hash
from trainer.data.selection import scramble
from trainer.data.token_cache import TokenFile
from trainer.files import remembered
from trainer.tokenizer.codec import Tokenizer
from trainer.tokenizer.sampling import MAX_SHARDS

MAX_CHARACTERS = 2_000_000
MAX_DOCUMENT_CHARACTERS = 10_000
"""So that no few long documents decide."""
CANDIDATES = 20_000
MIN_DOCUMENTS = 10
NGRAM = 32
MAX_OVERLAP = 0.1
"""A document goes if the corpora hold more than this share of its runs of `NGRAM` tokens."""
CHUNK_TOKENS = 2**20
_TABLE_BITS = 26


@dataclass(frozen=True)
class Target:
    documents: list[np.ndarray]
    """From BOS to EOS."""
    sizes: np.ndarray
    """In bytes."""
    overlapping: int

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(np.concatenate(self.documents).tobytes()).hexdigest()


def read_target(location: str) -> list[str]:
    """The texts of a corpus, or of JSON lines with `text`. Of too many, those of lowest hash."""
    texts, size = dict[str, None](), 0
    highest: list[tuple[int, str]] = []
    for whole in _texts(location):
        if (text := whole[:MAX_DOCUMENT_CHARACTERS]).strip() and text not in texts:
            texts[text], size = None, size + len(text)
            heapq.heappush(highest, (-text_hash(f"target {text}"), text))
            while size - len(highest[0][1]) >= MAX_CHARACTERS:
                size -= len(dropped := heapq.heappop(highest)[1])
                del texts[dropped]
    if len(texts) < MIN_DOCUMENTS:
        raise UserError(f"{location} holds {len(texts)} texts; an interval needs {MIN_DOCUMENTS}")
    return list(texts)


def _texts(location: str) -> Iterator[str]:
    """Of a large corpus, the same share of each shard, so that every language has its own."""
    if "://" not in location and not Path(location).is_dir():
        yield from (text_of(place, row) for place, row in read_rows(Path(location)))
        return
    shards = list_shards({"target": location})[:MAX_SHARDS]
    share = min(1, CANDIDATES / sum(shard.rows for shard in shards))
    for shard, (before, after) in zip(
        shards, pairwise(accumulate((s.rows for s in shards), initial=0)), strict=True
    ):
        texts = (text for batch in shard.batches(["text"], 256) for text in batch[0].to_pylist())
        yield from filter(None, islice(texts, round(after * share) - round(before * share)))


def unseen(
    texts: Sequence[str], files: Iterable[TokenFile], tokenizer: Tokenizer, folder: Path
) -> Target:
    """Reads all tokens of the corpora once, and keeps the verdicts in `folder`."""
    documents = tokenizer.encode_batch(texts)
    distinct = {file.stem: file for file in files}
    key = json.dumps([sorted(distinct), tokenizer.fingerprint, texts])
    shares = remembered(
        folder / "overlap.json", key, lambda: _overlaps(texts, documents, [*distinct.values()])
    )
    kept = [number for number, share in enumerate(shares) if share <= MAX_OVERLAP]
    if len(kept) < MIN_DOCUMENTS:
        raise UserError(
            f"the training data holds all but {len(kept)} of the target's {len(texts)} texts; "
            "take the target from other sites"
        )
    return Target(
        [np.concatenate([[tokenizer.bos], documents[n], [tokenizer.eos]]) for n in kept],
        np.array([len(texts[n].encode()) for n in kept]),
        len(texts) - len(kept),
    )


def _overlaps(
    texts: Sequence[str], documents: Sequence[np.ndarray], files: Sequence[TokenFile]
) -> list[float]:
    say("looking for the target in the training data")
    own = [_ngrams(tokens) for tokens in documents]
    wanted = np.unique(np.concatenate(own))
    may_be_wanted, found = np.zeros(2**_TABLE_BITS, bool), np.zeros(len(wanted), bool)
    may_be_wanted[wanted >> (64 - _TABLE_BITS)] = True
    for file in files:
        for tokens in _chunks(file):
            hashes = _ngrams(tokens)
            hashes = hashes[may_be_wanted[hashes >> (64 - _TABLE_BITS)]]
            places = wanted.searchsorted(hashes).clip(max=len(wanted) - 1)
            found[places[wanted[places] == hashes]] = True
    return [
        float(is_copy or (len(each) and found[wanted.searchsorted(each)].mean()))
        for each, is_copy in zip(own, _are_copies(texts, files), strict=True)
    ]


def _are_copies(texts: Sequence[str], files: Sequence[TokenFile]) -> np.ndarray:
    """The one test for a text that is shorter than a run."""
    hashes, found = np.array(list(map(text_hash, texts)), np.uint64), np.zeros(len(texts), bool)
    for file in files:
        with storage.open_read(file.index) as stream:
            found |= np.isin(hashes, pq.read_table(stream, columns=["text_hash"])[0].to_numpy())
    return found


def _chunks(file: TokenFile) -> Iterator[np.ndarray]:
    width = np.dtype(file.dtype).itemsize
    with storage.open_read(file.ids) as stream:
        for start in range(0, storage.describe(file.ids).size, CHUNK_TOKENS * width):
            stream.seek(start)
            yield np.frombuffer(stream.read((CHUNK_TOKENS + NGRAM - 1) * width), file.dtype)


def _ngrams(tokens: np.ndarray) -> np.ndarray:
    """A hash of each run of `NGRAM` tokens, built by doubling the length."""
    hashes, length = scramble(tokens, 0), 1
    while length < NGRAM:
        hashes = scramble(hashes[:-length], length) + hashes[length:]
        length *= 2
    return hashes
