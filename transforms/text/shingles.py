"""A text's runs of words as hashes, and their MinHash signature."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from transforms.document import Text
from transforms.text.hashing import hash_text, mix
from transforms.text.ngrams import least_hashes, ngram_hashes


@cache
def permutations(count: int) -> NDArray[np.uint32]:
    """The odd factors and the terms of `count` affine permutations of the 32-bit numbers."""
    factors, terms = mix(np.arange(2 * count, dtype=np.uint64)).astype(np.uint32).reshape(2, count)
    return np.stack([factors | np.uint32(1), terms])


def shingles(body: Text, size: int) -> NDArray[np.uint32]:
    """A text of fewer words than `size` is one shingle, so it matches only its own copies."""
    words = body.words.hashes
    if len(words) < size:
        hashes = np.array([hash_text(" ".join(body.string.lower().split()))], np.uint64)
    else:
        hashes = ngram_hashes(words, size)
    return (hashes >> np.uint64(32)).astype(np.uint32)


def signature(hashes: NDArray[np.uint32], length: int) -> NDArray[np.uint32]:
    """The same values as datasketch's `affine32` scheme gives with these permutations."""
    return least_hashes(hashes, permutations(length))
