"""64-bit hashes that are the same on every machine."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]


def hash_text(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode())


def hash_texts(texts: Iterable[str]) -> list[int]:
    return list(map(xxhash.xxh3_64_intdigest, map(str.encode, texts)))


def mix(values: Hashes) -> Hashes:
    """Scrambles each value, one to one (SplitMix64)."""
    x: Any = values + 0x9E3779B97F4A7C15
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)
