"""Conversations and pairs as tokens: what is kept, cut, skipped and held out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from crawlmill.rows import Row
from trainer.chat import rows
from trainer.chat.format import ChatFormat, Encoded, Kind
from trainer.data.packing import IGNORED, Piece


@dataclass(frozen=True, slots=True)
class Example:
    """A conversation, or the chosen and the rejected one of a pair."""

    sides: tuple[Encoded, ...]
    key: int  # a hash of it all
    share: float  # a hash of the user's first message, from 0 to 1

    @property
    def tokens(self) -> int:
        return sum(len(side.ids) for side in self.sides)


def read_examples(
    paths: Sequence[Path], chat: ChatFormat, length: int, in_pairs: bool
) -> tuple[list[Example], dict[str, int]]:
    """In an order that does not depend on the files', and the number of rows of each outcome."""

    def parse(row: Row) -> tuple[str, Example | None]:
        sides = rows.pair(row) if in_pairs else (rows.conversation(row),)
        outcome, kept = (_pair if in_pairs else _conversation)([*map(chat.encode, sides)], length)
        key = xxhash.xxh3_64_intdigest(b"".join(a.tobytes() for side in kept for a in side))
        opening = next((message.content for message in sides[0] if message.role == "user"), "")
        share = xxhash.xxh3_64_intdigest(opening.strip().encode()) / 2**64
        return outcome, Example(tuple(kept), key, share) if kept else None

    found = [parsed for _, parsed in rows.read(paths, parse)]
    examples = sorted((example for _, example in found if example), key=lambda each: each.key)
    return examples, dict(sorted(Counter(outcome for outcome, _ in found).items()))


def _conversation(sides: list[Encoded], length: int) -> tuple[str, list[Encoded]]:
    """A reply that is cut has no end token, so it teaches no early stop."""
    [(ids, kinds)] = sides
    if Kind.REPLY not in kinds:
        return "skipped_empty", []
    if Kind.REPLY not in kinds[:length]:
        return "skipped_too_long", []
    end = len(np.trim_zeros(kinds[:length], "b"))
    return "cut" if end < len(ids) else "whole", [Encoded(ids[:end].copy(), kinds[:end].copy())]


def _pair(sides: list[Encoded], length: int) -> tuple[str, list[Encoded]]:
    """None is cut: the reason for the preference may lie in the part that would go."""
    if np.array_equal(sides[0].ids, sides[1].ids):
        return "skipped_same_reply", []
    if max(len(side.ids) for side in sides) > length:
        return "skipped_too_long", []
    return "whole", sides


def describe(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())


def replies_piece(side: Encoded, with_ends: bool = True) -> Piece:
    """Predicts the assistant's tokens."""
    piece, kinds = Piece.of(side.ids), side.kinds[1:]
    piece.targets[kinds == Kind.CONTEXT if with_ends else kinds != Kind.REPLY] = IGNORED
    return piece


def reward_piece(side: Encoded) -> Piece:
    """Has its one score at the token that ends the reply."""
    return Piece.of(np.pad(side.ids, (0, 1)), scored=1)
