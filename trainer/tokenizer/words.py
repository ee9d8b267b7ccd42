"""Encoding each distinct word once, which saves the more, the longer a corpus is.

No token of the usual byte-level splits holds a space that follows a visible character, and none
looks across such a place. So a text's ids are those of the stretches between these places.
"""

import re
from array import array
from collections.abc import Callable, Sequence
from itertools import chain, filterfalse
from typing import Any

import numpy as np

# Llama 3's split: contractions, words with one leading sign, up to three digits, signs, spaces.
SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
MAX_WORDS, MAX_WORD_CHARS = 2**19, 40
"""Of those that are remembered from batch to batch."""

_GAP = re.compile(r" (?<=\S )")
_LLAMA3 = {"type": "Split", "pattern": {"Regex": SPLIT}, "behavior": "Isolated", "invert": False}

Encode = Callable[[Sequence[str]], list[list[int]]]


def splits_at_words(definition: dict[str, Any]) -> bool:
    """Whether a tokenizer.json has GPT-2's split or Llama 3's, and nothing that undoes it."""
    whole = definition["pre_tokenizer"] or {}
    *steps, last = whole.get("pretokenizers") or [whole]
    return (
        definition["normalizer"] is None
        and all(token["special"] for token in definition["added_tokens"])
        and (last.get("type"), last.get("add_prefix_space")) == ("ByteLevel", False)
        and all(step == _LLAMA3 or step["type"] == "Digits" for step in steps)
        and (last["use_regex"] or _LLAMA3 in steps)
    )


class WordEncoder:
    def __init__(self, encode: Encode) -> None:
        self._encode = encode
        self._known: dict[str, bytes] = {}
        """Each word's ids, with the space before it."""

    def __call__(self, texts: Sequence[str]) -> list[np.ndarray]:
        if len(self._known) > MAX_WORDS:
            self._known = {}
        known, split = self._known, list(map(_GAP.split, texts))
        firsts = self._packed([words.pop(0) for words in split])
        new = list(dict.fromkeys(filterfalse(known.__contains__, chain.from_iterable(split))))
        known.update(zip(new, self._packed([f" {word}" for word in new]), strict=True))
        joined = [
            b"".join([first, *map(known.__getitem__, words)])
            for first, words in zip(firsts, split, strict=True)
        ]
        for word in new:
            if len(word) > MAX_WORD_CHARS:
                del known[word]
        return [np.frombuffer(ids, np.uint32).astype(np.int64) for ids in joined]

    def _packed(self, texts: Sequence[str]) -> list[bytes]:
        return [array("I", ids).tobytes() for ids in self._encode(texts)]
