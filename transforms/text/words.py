"""A text's words as arrays, so that no stage loops over them in Python.

A word is a run of letters, marks and digits; `don't` and `3.14` are one word each. In scripts that
put no spaces between words, each character stands for a fraction of a word.
"""

import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from transforms.text.hashing import Hashes, mix
from transforms.text.splitting import split

# Kinds of character. A word has the union of its characters' kinds.
LETTER, DIGIT, IDEOGRAPH, UNSPACED = 1, 2, 4, 8

SENTENCE_ENDS = tuple(".!?\"'”’。！？؟۔।॥።։។။")
LATIN_END = "\u0250"
_LAST_CHARACTER = 0x323B0  # Unicode has no letter above
_IDEOGRAPHS = [(0x3040, 0x3100), (0x3400, 0xA000), (0xF900, 0xFB00), (0xFF66, 0xFFA0)]
_SUPPLEMENTARY_IDEOGRAPHS = 0x20000
# Thai and Lao, Tibetan, Myanmar, Khmer, Myanmar's extensions
_UNSPACED = [(0xE00, 0xF00), (0xF00, 0x1000), (0x1000, 0x10A0), (0x1780, 0x1800), (0xAA60, 0xAA80)]
_JOINS = {**dict.fromkeys("'’\u200c\u200d", LETTER), **dict.fromkeys(".,:/-", DIGIT)}
_POINTS = ("utf-32-le", "surrogatepass")
_WORDS_PER_CHARACTER = {IDEOGRAPH: 0.6, UNSPACED: 0.25}


class _Alphabet(NamedTuple):
    kinds: NDArray[np.uint8]
    joins: NDArray[np.uint8]
    """The kind that a character takes on when it stands between two of that kind."""
    hashes: Hashes


@cache
def _alphabet() -> _Alphabet:
    characters = np.arange(_SUPPLEMENTARY_IDEOGRAPHS, dtype="<u4").tobytes().decode(*_POINTS)
    classes = np.frombuffer("".join(map(unicodedata.category, characters)).encode(), "S1")[::2]
    kinds = np.zeros(_LAST_CHARACTER + 1, np.uint8)
    kinds[: len(classes)] = LETTER * np.isin(classes, [b"L", b"M"]) + DIGIT * (classes == b"N")
    kinds[0xFE00:0xFE10] = 0  # variation selectors belong to emoji
    kinds[_SUPPLEMENTARY_IDEOGRAPHS:_LAST_CHARACTER] = IDEOGRAPH
    for kind, blocks in ((IDEOGRAPH, _IDEOGRAPHS), (UNSPACED, _UNSPACED)):
        for start, end in blocks:
            kinds[start:end][kinds[start:end] == LETTER] = kind
    joins = np.zeros_like(kinds)
    joins[list(map(ord, _JOINS))] = list(_JOINS.values())
    folded = np.arange(len(kinds), dtype=np.uint64)
    lower = characters.replace("İ", "i").lower()  # it alone would become two
    folded[: len(characters)] = np.frombuffer(lower.encode(*_POINTS), "<u4")
    folded[ord("’")] = ord("'")
    return _Alphabet(kinds, joins, mix(folded))


@dataclass(frozen=True)
class Words:
    starts: NDArray[np.intp]
    lengths: NDArray[np.intp]
    kinds: NDArray[np.uint8]
    hashes: Hashes
    """Equal for words that differ only in letter case."""

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Words":
        [rows] = chosen.nonzero()
        return Words(self.starts[rows], self.lengths[rows], self.kinds[rows], self.hashes[rows])

    def count(self) -> float:
        """The number of words, on a scale that is fair to scripts without spaces."""
        return self._count

    @cached_property
    def _count(self) -> float:
        if self.kinds.max(initial=0) < IDEOGRAPH:
            return float(len(self))
        return len(self) - sum(
            (1 - weight) * int(np.count_nonzero(self.kinds == kind))
            for kind, weight in _WORDS_PER_CHARACTER.items()
        )

    def entries_per_word(self) -> float:
        """What an n-gram's length is multiplied by to span as much text as it does in English."""
        return len(self) / self.count() if len(self) else 1.0


def split_words(text: str) -> Words:
    return Words(*split(text, *_alphabet(), alone=IDEOGRAPH))
