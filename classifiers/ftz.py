"""The shipped language model, read without fastText, which takes five times as long to ask it.

A test holds the answers to fastText's. Any other model goes through the library.
"""

import re
import struct
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifiers.fasttext_model import LABEL_PREFIX
from classifiers.ftz_scan import CENTROIDS, PART, Scorer

_HEADER = struct.Struct("<8xi28x3i12x2i12xq")
"""Of the settings: dimension, buckets, n-gram sizes. Of the dictionary: entries, words, n-grams."""
_ENTRY = re.compile(rb"([^\0]*)\0.{9}", re.DOTALL)


class Ftz:
    """A classifier on character n-grams, quantised as `train_fasttext` does it."""

    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        width, buckets, shortest, longest, size, words, ngrams = _HEADER.unpack_from(data)
        entries = list(islice(_ENTRY.finditer(data, _HEADER.size), size))
        place = entries[-1].end()

        def array(skipped: int, kind: str, *shape: int) -> NDArray[Any]:
            nonlocal place
            found = np.ndarray(shape, kind, data, place + skipped).copy()
            place += skipped + found.nbytes
            return found

        kept, rows = array(0, "<i4", ngrams, 2), np.full(buckets + words, -1, np.int32)
        rows[kept[:, 0]], rows[buckets:] = words + kept[:, 1], np.arange(words)
        codes = array(22, "u1", words + ngrams, width // PART)
        centroids = array(16, "<f4", width // PART, CENTROIDS, PART)
        norm_codes, norms = array(0, "u1", len(codes)), array(16, "<f4", CENTROIDS)
        output = array(17, "<f4", size - words, width)
        if place != len(data):
            raise ValueError(f"{path} is not quantised as the shipped model was")
        self.labels = [entry[1].decode().removeprefix(LABEL_PREFIX) for entry in entries[words:]]
        numbers = {entry[1]: number for number, entry in enumerate(entries[:words], buckets)}
        codes = np.column_stack([codes, norm_codes])
        self._scorer = Scorer(
            numbers, rows, shortest, longest, codes, centroids, norms, output.T.copy()
        )

    def predict(self, lines: Sequence[str]) -> list[dict[str, float]]:
        """For each text as `as_line` gives it, the likeliest label and its probability."""
        found = (self._scorer.best(line.encode()) for line in lines)
        return [{self.labels[number]: chance} for number, chance in found]
