"""Adds tokens for other languages to a byte-level BPE tokenizer, and leaves English as it was.

New merges rank after all old ones, so they can only join tokens that the old tokenizer left side
by side. A merge is allowed if its result holds part of a non-ASCII letter, and if its pair occurs
neither in the English sample nor inside any sign or emoji.
"""

import heapq
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise

from tokenizers import decoders

from crawlmill.errors import UserError
from trainer.tokenizer.codec import Tokenizer

Word = tuple[str, ...]
Pair = tuple[str, str]

_SIGNS = (
    range(0x80, 0x2C00),
    range(0xFE00, 0xFF00),
    range(0xFFF0, 0x10000),
    range(0x1F000, 0x1FB00),
)
_OTHER_SCRIPTS = re.compile("[\u0400-\u1dff\u2e80-\ud7ff]+")  # not Latin, Greek or signs


def extend_bpe(
    base: Tokenizer, others: Iterable[str], english: Iterable[str], count: int
) -> Tokenizer:
    """Adds up to `count` tokens. Every old token keeps its id."""
    definition = json.loads(base.backend.to_str())
    model = definition["model"]
    if model["type"] != "BPE" or '"ByteLevel"' not in json.dumps(definition["pre_tokenizer"]):
        raise UserError("only a byte-level BPE tokenizer can be extended, and this is not one")

    signs = (chr(code) for code in chain(*_SIGNS) if unicodedata.category(chr(code))[0] != "L")
    # English pages quote enough Russian or Chinese to forbid those languages' best merges.
    english = (_OTHER_SCRIPTS.sub("", text) for text in english)
    protected = _words(base, chain(english, (f"{sign}\n {sign}" for sign in signs)))
    protected_pairs = {pair for word in protected for pair in pairwise(word)}
    # Added tokens enter the model's own vocabulary, or loading would move them behind the new ones.
    vocabulary = base.backend.get_vocab()
    taken = set(vocabulary) | {"".join(word) for word in protected}
    decoder = decoders.ByteLevel()

    def allowed(pair: Pair) -> bool:
        if pair in protected_pairs or "".join(pair) in taken:
            return False
        return any(map(_is_foreign, decoder.decode(list(pair))))

    for id_, pair in enumerate(islice(_merges(_words(base, others), allowed), count), base.size):
        vocabulary["".join(pair)] = id_
        taken.add("".join(pair))
        model["merges"].append(list(pair))
    model["vocab"] = vocabulary
    return Tokenizer(json.dumps(definition), base.bos_token, base.eos_token)


def _is_foreign(character: str) -> bool:
    """True for a non-ASCII letter or mark, and for the stand-in of an incomplete character."""
    is_letter = unicodedata.category(character)[0] in "LM"
    return character == "\ufffd" or (is_letter and not character.isascii())


def _words(tokenizer: Tokenizer, texts: Iterable[str]) -> Counter[Word]:
    """Counts the words of the texts, each as the tokens that it is split into now."""
    backend = tokenizer.backend
    counts: Counter[str] = Counter()
    for text in texts:
        normal = backend.normalizer.normalize_str(text) if backend.normalizer else text
        counts.update(word for word, _ in backend.pre_tokenizer.pre_tokenize_str(normal))
    split = backend.model.tokenize
    return Counter({tuple(token.value for token in split(word)): n for word, n in counts.items()})


def _merges(counts: Counter[Word], allowed: Callable[[Pair], bool]) -> Iterator[Pair]:
    """Goes on with BPE: yields and merges the most frequent allowed pair, while one repeats."""
    words, weights = list(counts), list(counts.values())
    frequency: Counter[Pair] = Counter()
    holders: defaultdict[Pair, set[int]] = defaultdict(set)

    def tally(number: int, sign: int) -> Iterator[Pair]:
        for pair in pairwise(words[number]):
            frequency[pair] += sign * weights[number]
            holders[pair].add(number)
            yield pair

    changed = {pair for number in range(len(words)) for pair in tally(number, +1)}
    queue: list[tuple[int, Pair]] = []
    while True:
        for pair in changed:
            if frequency[pair] > 1:
                heapq.heappush(queue, (-frequency[pair], pair))
        changed = set()
        if not queue:
            return
        queued, best = heapq.heappop(queue)
        if -queued != frequency[best] or not allowed(best):
            continue
        yield best
        for number in list(holders[best]):
            changed.update(tally(number, -1))
            words[number] = _merge(words[number], best)
            changed.update(tally(number, +1))


def _merge(word: Word, pair: Pair) -> Word:
    merged: list[str] = []
    for token in word:
        if merged and (merged[-1], token) == pair:
            merged[-1] += token
        else:
            merged.append(token)
    return tuple(merged)
