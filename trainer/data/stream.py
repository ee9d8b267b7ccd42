"""A source as an endless, shuffled run of tokens that can be read from any position.

The shuffle has two levels, so that memory does not grow with the corpus. Each epoch shuffles the
blocks of the index, takes them a window at a time, and shuffles the documents in the window.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from crawlmill import storage
from trainer.data.packing import Piece
from trainer.data.selection import Selection, positions, scramble
from trainer.data.token_cache import TokenFile

WINDOW_BLOCKS = 256
GROUP_ROWS = 8192
READ_THREADS = 16  # hides the latency of an object store


@dataclass(frozen=True)
class Span:
    """The predictions `first` to `stop` of one document."""

    file: TokenFile
    start: int
    tokens: int
    size: int  # of the document's text, in UTF-8 bytes
    first: int
    stop: int

    def read(self, bos: int, eos: int) -> np.ndarray:
        """Entries `first` to `stop`, inclusive, of the document between its BOS and EOS."""
        low, high = max(self.first - 1, 0), min(self.stop, self.tokens)
        width = np.dtype(self.file.dtype).itemsize
        raw = storage.read_range(self.file.ids, (self.start + low) * width, (high - low) * width)
        entries = np.empty(self.stop + 1 - self.first, np.int64)
        entries[0], entries[-1] = bos, eos  # these stay where the span has an end of the document
        entries[low + 1 - self.first : high + 1 - self.first] = np.frombuffer(raw, self.file.dtype)
        return entries


def read_spans(spans: Sequence[Span], bos: int, eos: int) -> list[np.ndarray]:
    if not any("://" in span.file.folder for span in spans):
        return [span.read(bos, eos) for span in spans]
    with ThreadPoolExecutor(READ_THREADS) as pool:
        return list(pool.map(lambda span: span.read(bos, eos), spans))


def read_pieces(spans: Sequence[Span], bos: int, eos: int) -> list[Piece]:
    return [Piece.of(tokens) for tokens in read_spans(spans, bos, eos)]


class Stream:
    def __init__(
        self,
        files: Sequence[TokenFile],
        block_tokens: Sequence[np.ndarray],
        selection: Selection,
        salt: str,
    ) -> None:
        """`block_tokens` has, for each file, the selected tokens in each of its blocks."""
        self._files, self._selection, self._salt = files, selection, salt
        tokens = np.concatenate(block_tokens)
        file_numbers = np.repeat(np.arange(len(files)), [len(blocks) for blocks in block_tokens])
        block_numbers = np.concatenate([np.arange(len(blocks)) for blocks in block_tokens])
        self._blocks = np.stack([file_numbers, block_numbers], axis=1)[tokens > 0]
        self._block_tokens = tokens[tokens > 0]
        self.tokens = int(tokens.sum())
        self._epoch = lru_cache(maxsize=2)(self._shuffle_blocks)
        self._window = lru_cache(maxsize=3)(self._shuffle_documents)

    def spans(self, position: int, length: int) -> Iterator[Span]:
        """The parts of documents that make up `length` predictions from `position` on."""
        while length:
            epoch, offset = divmod(position, self.tokens)
            window, offset = _locate(self._epoch(epoch)[1], offset)
            documents, ends = self._window(epoch, window)
            document, first = _locate(ends, offset)
            file, start, tokens, size = documents[document].tolist()
            taken = min(length, tokens + 1 - first)
            yield Span(self._files[file], start, tokens, size, first, first + taken)
            position += taken
            length -= taken

    def documents(self) -> Iterator[Span]:
        """Every document once, whole, in the order of the first epoch."""
        for window, _ in zip(count(), self._epoch(0)[1]):
            for document in self._window(0, window)[0]:
                file, start, tokens, size = document.tolist()
                yield Span(self._files[file], start, tokens, size, 0, tokens + 1)

    def order(self, keys: np.ndarray, occasion: int | str) -> np.ndarray:
        salt = xxhash.xxh3_64_intdigest(f"{self._salt}/{occasion}".encode())
        return np.argsort(scramble(keys, salt), kind="stable")

    def _shuffle_blocks(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """The order of the blocks, and the position at which each window of them ends."""
        order = self.order(np.arange(len(self._blocks)), epoch)
        starts = np.arange(0, len(order), WINDOW_BLOCKS)
        return order, np.add.reduceat(self._block_tokens[order], starts).cumsum()

    def _shuffle_documents(self, epoch: int, window: int) -> tuple[np.ndarray, np.ndarray]:
        """File, start, tokens and bytes of a window's documents, and where each ends in it."""
        chosen = self._epoch(epoch)[0][window * WINDOW_BLOCKS : (window + 1) * WINDOW_BLOCKS]
        with ThreadPoolExecutor(READ_THREADS) as pool:
            index = pa.concat_tables(pool.map(self._read_block, self._blocks[chosen].tolist()))
        order = self.order(index["id_hash"].to_numpy(), epoch)
        columns = [index[name].to_numpy() for name in ("file", "start", "tokens", "bytes")]
        return np.stack(columns, axis=1)[order], positions(index)[order].cumsum()

    def _read_block(self, numbers: Sequence[int]) -> pa.Table:
        file_number, block = numbers
        file = self._files[file_number]
        with storage.open_read(file.index) as stream:
            parquet = pq.ParquetFile(stream)
            index = parquet.read_row_group(block, use_threads=False)
            first_row = block * parquet.metadata.row_group(0).num_rows
        copies = self._selection.copies(file.shard, index, first_row)
        rows = np.repeat(np.arange(len(index)), copies)
        copy = (np.arange(len(rows)) - (copies.cumsum() - copies)[rows]).astype(np.uint64)
        keys = pa.array(index["id_hash"].to_numpy()[rows] + copy)  # each copy has its own place
        index = index.select(["start", "tokens", "bytes"]).take(rows).append_column("id_hash", keys)
        return index.append_column("file", pa.array(np.full(len(index), file_number)))


class RowOrder:
    """Shuffles a stream's rows in groups, or a long document would fill whole batches.

    Only the first `count` rows move, and among themselves, so that a segment leaves no gap.
    """

    def __init__(self, stream: Stream, length: int, count: int) -> None:
        self._stream, self._count = stream, count
        self._size = max(1, min(GROUP_ROWS, stream.tokens // length))
        self._group = lru_cache(maxsize=1)(self._shuffle)

    def __getitem__(self, number: int) -> int:
        group, place = divmod(number, self._size)
        return int(self._group(group)[place]) if number < self._count else number

    def _shuffle(self, group: int) -> np.ndarray:
        rows = np.arange(group * self._size, min((group + 1) * self._size, self._count))
        return rows[self._stream.order(rows, "rows")]


def _locate(ends: np.ndarray, offset: int) -> tuple[int, int]:
    """The item that holds `offset`, given where each item ends, and the offset inside it."""
    item = int(ends.searchsorted(offset, "right"))
    return item, offset - (ends.item(item - 1) if item else 0)
