"""Fill in the middle: a text is cut at characters, and its middle is moved to the end.

    PSM   <prefix> prefix <suffix> suffix <middle> middle EOS
    SPM   <prefix> <suffix> suffix <middle> prefix middle EOS

The cuts follow from the text alone, so the result is tokenized once and stored.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from trainer.data.corpus import text_hash
from trainer.tokenizer.codec import Tokenizer

if TYPE_CHECKING:
    from trainer.config.data import Fim

Parts = list[str | int]
"""Texts to encode each alone, and the ids of the tokens between them."""


def encode_batch(texts: Sequence[str], tokenizer: Tokenizer, fim: "Fim") -> list[np.ndarray]:
    documents = [rearranged(text, tokenizer, fim) for text in texts]
    strings = [part for parts in documents for part in parts if isinstance(part, str)]
    encoded = iter(tokenizer.encode_batch(strings))
    return [
        np.concatenate([next(encoded) if isinstance(part, str) else [part] for part in parts])
        for parts in documents
    ]


def rearranged(text: str, tokenizer: Tokenizer, fim: "Fim") -> Parts:
    """Each window of a long text is a sample of its own, or stays as it is."""
    seed = text_hash(text)
    draws = (xxhash.xxh3_64_intdigest(str(n).encode(), seed) / 2**64 for n in count())
    open_prefix, open_suffix, open_middle = tokenizer.fim_tokens
    parts: Parts = []
    for window in _windows(text, fim.window):
        if next(draws) >= fim.rate:
            parts.append(window)
            continue
        start, end = sorted(int(next(draws) * (len(window) + 1)) for _ in range(2))
        end = min(end, start + fim.max_middle)
        prefix, middle, suffix = window[:start], window[start:end], window[end:]
        if next(draws) < fim.spm:
            parts += [open_prefix, open_suffix, suffix, open_middle, prefix, middle, tokenizer.eos]
        else:
            parts += [open_prefix, prefix, open_suffix, suffix, open_middle, middle, tokenizer.eos]
    # Every document gets its last EOS when it is read.
    return parts[:-1] if parts[-1:] == [tokenizer.eos] else parts or [""]


def prompt(prefix: str, suffix: str, tokenizer: Tokenizer) -> list[int]:
    """What a model continues with the middle."""
    open_prefix, open_suffix, open_middle = tokenizer.fim_tokens
    before, after = (tokenizer.encode(text).tolist() for text in (prefix, suffix))
    return [open_prefix, *before, open_suffix, *after, open_middle]


def _windows(text: str, size: int) -> Iterator[str]:
    """They end with a line where they can."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            end = text.rfind("\n", start + size // 2, end) + 1 or end
        yield text[start:end]
        start = end
