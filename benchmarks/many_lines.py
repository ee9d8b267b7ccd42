"""Millions of documents with many short lines, made in minutes, for measuring dedup.

A quarter of a document's lines are its site's. Every twentieth is a near-copy of one far away.
"""

import lzma
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.generated import PLANTED_ONE_IN
from transforms.text.hashing import mix

LINE_WORDS = 4
SITE_PAGES = 200
BATCH, FILE_DOCUMENTS = 5000, 100_000
SCHEMA = pa.schema(dict.fromkeys(("id", "url", "text"), pa.string()))


def write_lines(data: Path, folder: Path, count: int, lines: int) -> None:
    with lzma.open(data / "labels/edu-quality.jsonl.xz", "rt", encoding="utf-8") as file:
        words = pa.array(re.findall(r"(?<= )[a-z]+(?= )", file.read()))
    folder.mkdir()
    for first in range(0, count, FILE_DOCUMENTS):
        end = min(first + FILE_DOCUMENTS, count)
        with pq.ParquetWriter(folder / f"{first:09d}.parquet", SCHEMA, compression="zstd") as out:
            for start in range(first, end, BATCH):
                out.write_table(_table(words, start, min(start + BATCH, end), count, lines))


def _table(words: pa.Array, start: int, end: int, count: int, lines: int) -> pa.Table:
    numbers, length = np.arange(start, end, dtype=np.uint64), lines * LINE_WORDS
    is_copy = numbers % PLANTED_ONE_IN == 0
    far = mix(numbers) % (count // PLANTED_ONE_IN) * PLANTED_ONE_IN + 1
    originals = np.where(is_copy, far, numbers)
    sites = mix(originals) % (count // SITE_PAGES)
    places = np.arange(length, dtype=np.uint64)
    seeds = np.where(places < lines // 4 * LINE_WORDS, ~sites[:, None], originals[:, None])
    seeds[:, -1] = numbers
    texts = words.take(mix(mix(seeds) + places).ravel() % len(words))
    for size, joint in ((LINE_WORDS, " "), (lines, "\n")):
        offsets = np.arange(0, len(texts) + 1, size, dtype=np.int32)
        texts = pc.binary_join(pa.ListArray.from_arrays(offsets, texts), joint)
    ids = [f"{a}-{b}" for a, b in zip(originals.tolist(), numbers.tolist(), strict=True)]
    urls = [f"https://site-{site}.example/{id}" for site, id in zip(sites, ids, strict=True)]
    return pa.table([ids, urls, texts], SCHEMA)
