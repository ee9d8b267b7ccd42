"""Needle in a haystack: one fact is hidden in held-out text, and asked for at the end."""

from collections.abc import Mapping, Sequence

import numpy as np
import xxhash

from crawlmill.errors import UserError
from trainer.data.packing import Piece
from trainer.evaluation.scoring import Scorer
from trainer.tokenizer.codec import Tokenizer

_PLACES = ("Lisbon", "Nairobi", "Osaka", "Quito", "Tallinn", "Perth", "Jaipur")


def needles(
    tokenizer: Tokenizer, text: Mapping[str, Sequence[Piece]], length: int, count: int
) -> list[Piece]:
    """`count` tests of exactly `length` tokens, at depths spread evenly from start to end."""
    if not text:
        raise UserError(
            "the needle test needs held-out text and there is none; raise data.held_out"
        )
    hay = np.concatenate([piece.inputs[1:] for pieces in text.values() for piece in pieces])
    tests = []
    for number in range(count):
        draw = xxhash.xxh3_64_intdigest(f"needle {number}".encode())
        question = f"\nThe secret number of {_PLACES[number % len(_PLACES)]} is"
        answer = f" {10_000 + draw % 90_000}"
        needle, asked, ending = tokenizer.encode_batch(
            [f"{question}{answer}.\n", question, question + answer]
        )
        room = length - len(needle) - len(ending)
        if room < 0:
            raise UserError(f"a length of {length} tokens is too short for the needle test")
        straw = np.resize(np.roll(hay, draw % len(hay)), room)
        depth = room * number // max(1, count - 1)
        tokens = np.concatenate([[tokenizer.bos], straw[:depth], needle, straw[depth:], ending])
        tests.append(Piece.of(tokens, scored=len(ending) - len(asked)))
    return tests


def needle_accuracy(scorer: Scorer, tests: Sequence[Piece]) -> float:
    return float(scorer(tests).greedy.mean())
