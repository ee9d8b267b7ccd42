"""Telling whether a text has a passage that another lacks, from a sketch of each.

A landmark is a shingle whose hash is the least among its four neighbours. That is one in five, and
the same ones wherever a sentence stands and however its lines are broken. A line is a text's own if
hardly any of its landmarks are in the other. An edit of a few words never makes it so.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from transforms.document import Text
from transforms.text.landmarks import landmarks

CHANCE_MATCHES = 1 / 8
"""The share of its landmarks that a line may share with another text through stock phrases."""


class Sketch(NamedTuple):
    landmarks: NDArray[np.uint32]
    line_words: NDArray[np.uint16]
    """At the first landmark of each line its words, with those of the next that have none."""


def sketch(body: Text, shingles: NDArray[np.uint32]) -> Sketch:
    return Sketch(*landmarks(shingles, body.line_firsts, body.words.entries_per_word()))


def own_passages(
    line_words: NDArray[Any], texts: NDArray[Any], is_shared: NDArray[np.bool_], min_words: int
) -> NDArray[np.intp]:
    """Where the runs of own lines with at least `min_words` start and end, as two rows.

    The arrays hold several sketches end to end, and `texts` numbers them.
    """
    starts = np.flatnonzero(line_words)
    if not len(starts):
        return np.empty((2, 0), np.intp)
    ends = np.append(starts[1:], len(line_words))
    is_own = np.add.reduceat(is_shared, starts, dtype=np.intp) < CHANCE_MATCHES * (ends - starts)
    goes_on = is_own[1:] & is_own[:-1] & (np.diff(texts[starts]) == 0)
    firsts = np.flatnonzero(is_own & np.append(True, ~goes_on))
    lasts = np.flatnonzero(is_own & np.append(~goes_on, True))
    totals = np.append(0, line_words[starts].cumsum(dtype=np.int64))
    is_long = totals[lasts + 1] - totals[firsts] >= min_words
    return np.stack([starts[firsts[is_long]], ends[lasts[is_long]]])
