"""Each score's rank among its language's in the whole corpus, from histograms.

A score is cut to the first 18 bits of its float, which orders any scale to 1 part in 500. Scores
that are closer than that share a rank.
"""

import numpy as np
from numpy.typing import NDArray

from transforms.corpus import totals
from transforms.corpus.exchange import Partition
from transforms.text.hashing import Hashes, mix

BINS = 512


def _places(groups: Hashes, scores: NDArray[np.floating]) -> tuple[Hashes, NDArray[np.int64]]:
    """Two keys and two bins for each score: by sign and exponent, and within those."""
    bits = (scores.astype(np.float32) + np.float32(0)).view(np.uint32)
    ordered = np.where(bits >> 31, ~bits, bits | np.uint32(2**31)) >> 14
    coarse, fine = np.divmod(ordered.astype(np.int64), BINS)
    keys = np.stack([groups, mix(mix(groups) + coarse.astype(np.uint64))])
    return keys, np.stack([coarse, fine])


def offer_scores(partition: Partition, groups: Hashes, scores: NDArray[np.floating]) -> None:
    keys, bins = _places(groups, scores)
    keys, rows = np.unique(keys.ravel(), return_inverse=True)
    counts = np.bincount(rows * BINS + bins.ravel(), minlength=len(keys) * BINS)
    totals.offer(partition, keys, counts.reshape(-1, BINS))


def top_shares(
    partition: Partition, groups: Hashes, scores: NDArray[np.floating]
) -> NDArray[np.float64]:
    """For each score, the least top share of its group that holds it. After `totals.answer`."""
    keys, bins = _places(groups, scores)
    keys, rows = np.unique(keys.ravel(), return_inverse=True)
    counts, rows = totals.Totals(partition)[keys], rows.reshape(2, -1)
    sizes = counts.sum(axis=1)
    higher = sizes[:, None] - counts.cumsum(axis=1)
    return (higher[rows, bins].sum(axis=0) + 1) / sizes[rows[0]]
