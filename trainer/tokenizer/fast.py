"""Encoding with fastokens, which gives the ids of the tokenizers library many times as fast."""

import os
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

# Llama 3's split: contractions, words with one leading sign, up to three digits, signs, spaces.
SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_LLAMA3 = {"type": "Split", "pattern": {"Regex": SPLIT}, "behavior": "Isolated", "invert": False}
_UNSEEN_CONTRACTION = "'ſ"  # `(?i:'s)` matches a long s, but not in fastokens


def is_usual(definition: dict[str, Any]) -> bool:
    """Whether a tokenizer.json is plain BPE with a split on which the two are known to agree."""
    whole, model = definition["pre_tokenizer"] or {}, definition["model"]
    *steps, last = whole.get("pretokenizers") or [whole]
    options = ("continuing_subword_prefix", "end_of_word_suffix", "unk_token", "byte_fallback")
    return (
        definition["normalizer"] is None
        and model["type"] == "BPE"
        and not any(map(model.get, options))
        and all(token["special"] for token in definition["added_tokens"])
        and (last.get("type"), last.get("add_prefix_space")) == ("ByteLevel", False)
        and all(step == _LLAMA3 or step["type"] == "Digits" for step in steps)
        and (last["use_regex"] or _LLAMA3 in steps)
    )


def encode_fast(definition: str, texts: Sequence[str]) -> list[np.ndarray] | None:
    """For a tokenizer.json that `is_usual`. None if these texts are for the tokenizers library."""
    if any(_UNSEEN_CONTRACTION in text for text in texts) or not (encoder := _load(definition)):
        return None
    try:
        ids, edges = encoder.encode_batch_flat(list(texts), split_special_tokens=True)
    except ValueError:  # a byte has no token
        return None
    joined = np.frombuffer(ids, "<u4").astype(np.int64)
    return [joined[start:end] for start, end in pairwise(np.frombuffer(edges, "<u8").tolist())]


@lru_cache(maxsize=2)
def _load(definition: str) -> Any:
    # Shards are spread over processes, and each thread would fill a cache of its own.
    os.environ.setdefault("FASTOKENS_BPE_THREADS", "1")
    try:
        import fastokens

        return fastokens.Tokenizer.from_json_str(definition)
    except (ImportError, ValueError):  # not on a GPU image, or the decoder is unknown to it
        return None
