"""Which documents of a token file belong to a source, and how many tokens they hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crawlmill import storage
from crawlmill.errors import UserError
from trainer.config.data import Bounds, DataConfig, Source
from trainer.data.corpus import Shard, hash_limit
from trainer.data.token_cache import TokenFile, as_printed, labels, require_unchanged


def scramble(keys: np.ndarray, salt: int) -> np.ndarray:
    """A salted bijection of 64-bit keys (SplitMix64). Unlike a library's RNG it never changes."""
    mixed = keys.astype(np.uint64) ^ np.uint64(salt)
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> 31)


def draws_on(source: Source, shard: Shard) -> bool:
    return not source.corpus or shard.corpus in source.corpus


@dataclass(frozen=True)
class Selection:
    """One side, training or held out, of one source."""

    source: Source
    data: DataConfig
    held_out: bool

    def copies(self, shard: Shard, index: pa.Table, first_row: int = 0) -> np.ndarray:
        """How often each document comes in an epoch. `index` may be a stretch of the shard's."""
        times = np.ones(len(index), np.int64)
        for score, count in sorted(self.data.repeat_by_quality.items()):
            times[index["quality_score"].to_numpy() >= score] = 1 if self.held_out else count
        for column, wanted in self.source.columns.items() if draws_on(self.source, shard) else ():
            times *= _meets(shard, column, wanted)[first_row : first_row + len(index)]
        return times * self._mask(shard, index)

    def _mask(self, shard: Shard, index: pa.Table) -> np.ndarray:
        source = self.source
        keep = np.full(len(index), draws_on(source, shard))
        hashes = index["text_hash"].to_numpy()
        keep &= (hashes < hash_limit(self.data.held_out)) == self.held_out
        keep &= index["tokens"].to_numpy() >= (source.min_tokens or 1)
        for column in ("domain", "language", "topic", "format"):
            if wanted := getattr(source, column):
                keep &= _is_in(labels(index, column), wanted)
        if source.except_language:
            keep &= ~_is_in(index["language"], source.except_language)
        # A missing score arrives as NaN, which meets neither bound.
        if source.min_quality is not None:
            keep &= index["quality_score"].to_numpy() >= source.min_quality
        if source.max_quality is not None:
            keep &= index["quality_score"].to_numpy() < source.max_quality
        for salt, (column, shares) in enumerate(self.data.downsampled.items(), start=1):
            for label, share in shares.items():
                is_lucky = scramble(hashes, salt) < hash_limit(share)
                keep &= ~_is_in(labels(index, column), (label,)) | is_lucky
        return keep


def _is_in(column: pa.ChunkedArray, values: tuple[str, ...]) -> np.ndarray:
    return pc.is_in(column, pa.array(values)).to_numpy(zero_copy_only=False)


@lru_cache(maxsize=256)
def _meets(shard: Shard, column: str, wanted: Bounds | tuple[str, ...]) -> np.ndarray:
    """For any column, from the shard itself. A missing value meets nothing."""
    values = pa.chunked_array([batch[0] for batch in shard.batches([column], rows=65_536)])
    try:
        if not isinstance(wanted, Bounds):
            return _is_in(pc.utf8_lower(values.cast(pa.string())), wanted)
        numbers = as_printed(values).to_numpy()
    except pa.ArrowException as error:
        raise UserError(f"cannot select by {column!r} in {shard.location}: {error}") from error
    low, high = (
        -np.inf if wanted.min is None else wanted.min,
        np.inf if wanted.max is None else wanted.max,
    )
    return (low <= numbers) & (numbers <= high)


def positions(index: pa.Table) -> np.ndarray:
    """A document of n tokens gives n + 1 predictions: each token, then its end."""
    return index["tokens"].to_numpy() + 1


@dataclass(frozen=True)
class Survey:
    """What one token file holds. Counts are by block, and keyed by source and `held_out`."""

    tokens: dict[tuple[str, bool], np.ndarray]
    unused_tokens: int
    labels: dict[str, set[str]]  # the values in each column that may be downsampled


def survey(file: TokenFile, sources: Mapping[str, Source], data: DataConfig, cache: str) -> Survey:
    try:
        with storage.open_read(file.index) as stream:
            parquet = pq.ParquetFile(stream)
            rows = [parquet.metadata.row_group(i).num_rows for i in range(parquet.num_row_groups)]
            index = parquet.read()
        size = pc.sum(index["tokens"]).as_py() * np.dtype(file.dtype).itemsize
        if storage.describe(file.ids).size != size:
            raise OSError("the token file's size does not match it")
    except (OSError, pa.ArrowInvalid) as error:
        raise UserError(
            f"{file.index} is damaged ({error}); delete it to tokenize again"
        ) from error

    require_unchanged(file, index, cache)
    block_starts = np.cumsum(rows) - rows
    lengths = positions(index)
    used = np.zeros(len(index), bool)
    tokens = {}
    for name, source in sources.items():
        for held_out in (False, True):
            copies = Selection(source, data, held_out).copies(file.shard, index)
            tokens[name, held_out] = np.add.reduceat(lengths * copies, block_starts)
            used |= copies > 0
    found = {
        column: set(pc.unique(labels(index, column)).drop_null().to_pylist())
        for column in data.downsampled
    }
    return Survey(tokens, int(lengths[~used].sum()), found)
