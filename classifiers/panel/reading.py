"""What the panel sees of a text: its pieces of words, their pairs, and the shape of the page."""

import unicodedata
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from classifiers.panel import scan, shapes

Numbers = NDArray[np.int32]

HEAD_CHARS, WINDOW_CHARS = 2400, 500
LONG_TEXT_CHARS = 12_000
PAIR_HASHES = 2**21
HOST_HASHES = 2**17
_AGAIN = 1 << 2 | 1 << 8
"""A piece counts again the third time that it is seen, and the ninth."""
_HOST_RUNS = range(3, 7)
_DAMPING = 20
"""Added to counts that are divided by, so that a few words cannot decide alone."""

_OF_CHARACTERS, _OF_LINES = shapes.COUNTS[:8], shapes.COUNTS[8:]
SHAPE = ("size", "variety", "pair_variety", "piece_length", *_OF_CHARACTERS)
LAYOUT = ("length", *_OF_LINES)
"""Like `SHAPE`, but lost where a text was cut short or joined into one line."""


class Excerpt(NamedTuple):
    text: str
    length: int


class Reading(NamedTuple):
    pieces: Numbers
    pairs: Numbers
    weight: float
    """Of each piece and pair in the text's sums."""
    page: list[float]
    """`SHAPE`, then `LAYOUT`."""


def excerpt(text: str) -> Excerpt:
    """The start, and two windows from the rest, so that no banner or preface decides alone."""
    length = min(len(text), LONG_TEXT_CHARS)
    if (third := (len(text) - HEAD_CHARS - 2 * WINDOW_CHARS) // 3) > 0:
        starts = HEAD_CHARS + third, HEAD_CHARS + 2 * third + WINDOW_CHARS
        text = " ".join([text[:HEAD_CHARS], *(text[s : s + WINDOW_CHARS] for s in starts)])
    return Excerpt(text, length)


def read(splitter: scan.Splitter, vocabulary_size: int, seen: Excerpt) -> Reading:
    text = unicodedata.normalize("NFKC", seen.text)
    numbers = splitter.split(text)
    pieces, different = scan.distinct(numbers, 1, vocabulary_size, _AGAIN)
    pairs, _ = scan.distinct(numbers, 2, PAIR_HASHES)
    *characters, lines, short, sentences, cut, in_long, in_sentences = shapes.counts(text)
    size, total = len(numbers) + _DAMPING, len(text) + _DAMPING
    shares = [
        *(size / 1000, different / size, len(pairs) / size, size / total),
        *(count / total for count in characters),
        *(seen.length / LONG_TEXT_CHARS, lines / size),
        *(count / (lines + 1) for count in (short, sentences, cut)),
        *(min(count / total, 1) for count in (in_long, in_sentences)),
    ]
    root = sqrt(different + _DAMPING)
    return Reading(pieces, pairs, 1 / (root * sqrt(sqrt(root))), list(map(sqrt, shares)))


def host_runs(host: str) -> Numbers:
    """The hashed runs of characters in a host's name, without its last label."""
    name = f".{host.lower().removeprefix('www.').rpartition('.')[0][-100:]}."
    codes = np.array(list(map(ord, name)), np.int32)
    return np.concatenate([scan.distinct(codes, length, HOST_HASHES)[0] for length in _HOST_RUNS])
