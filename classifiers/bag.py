"""A text as the set of its first words, which is what the models of `classifier train` read.

On a thousand examples, a set of words generalises much better than their counts do.
"""

import re
import string
from functools import lru_cache

EXCERPT_CHARS = 2500
MARK = "crawlmill:bag"
"""In a model's dictionary, this word says that it reads such sets. No text can spell it."""
LANGUAGE_MARK = "crawlmill:language="
MARKS_PER_TEXT = 10
"""Copies of the mark stand for the average text, and keep a few words from deciding alone."""

_SEPARATORS = string.punctuation.replace("\\", "").encode() + bytes(range(32))
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
# Punctuation and symbols beyond ASCII, and the scripts that put no spaces between words.
_ALONE = re.compile(
    "[\xa0-\xbf\u060c\u0964\u0e00-\u109f\u1780-\u17ff\u2000-\u2bff\u3000-\u9fff\uff00-\uffef]"
)
_SIGNS = ("!", "?", "$", "%", "|", "=", "(", "()", "{", ";\n", "_", "^", "<", "#", '"', "...")


def bag_of_words(text: str) -> bytes:
    """The line that fastText reads. It is cached, since several models may ask for it in turn."""
    return _bag(text[:EXCERPT_CHARS])


@lru_cache(maxsize=256)
def _bag(excerpt: str) -> bytes:
    signs = [sign.strip().encode() for sign in _SIGNS if sign in excerpt]
    excerpt = excerpt.lower().replace("\\", " \\")
    if not excerpt.isascii():
        excerpt = _ALONE.sub(lambda match: f" {match[0]} ", excerpt)
    words = dict.fromkeys(excerpt.encode(errors="replace").translate(_TO_SPACES).split())
    return b" ".join([*words, *signs, *[MARK.encode()] * MARKS_PER_TEXT])
