"""Repetition within a document: Llama 3's rule for lines, then Gopher's for the whole."""

from collections.abc import Iterator
from functools import cache
from math import inf

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from transforms.document import Document, Text
from transforms.stage import Filter, Measure, Removal
from transforms.text.ngrams import Repeats
from transforms.text.words import DIGIT

MIN_WORDS = 50
"""Shares say little about less prose than this."""


class Repetition(Filter):
    """Cuts lines made of repeated n-grams, such as logs, and removes what is still repetitive."""

    line_ngram: int = Field(6, ge=2, le=64, description="Words in an n-gram of the line rule.")
    line_ngram_count: int = Field(
        5, ge=2, description="Occurrences in the document that make such an n-gram repeated."
    )
    max_line_coverage: float = Field(
        0.8, ge=0, le=1, description="Share of a line's words that repeated n-grams may cover."
    )
    max_duplicate_lines: float = Field(0.3, ge=0, description="Share of lines that are repeats.")
    max_duplicate_line_chars: float = Field(0.2, ge=0, description="The same, in characters.")
    max_top_ngram: dict[PositiveInt, float] = Field(
        {2: 0.2, 3: 0.18, 4: 0.16}, description="By n: share of characters in the commonest n-gram."
    )
    max_duplicate_ngrams: dict[PositiveInt, float] = Field(
        {5: 0.15, 6: 0.14, 7: 0.13, 8: 0.12, 9: 0.11, 10: 0.1},
        description="By n: share of characters in n-grams that came earlier in the document.",
    )

    code_and_math_factor: float = Field(
        3, ge=1, description="Multiplies these limits for code and math, whose prose is formulaic."
    )

    def check(self, document: Document) -> Removal | None:
        numbers = self.repeated_lines(document.body)
        if len(numbers):
            document.cut_lines(numbers)
            if not document.text:
                return Removal("only_repeated_lines", f"{len(numbers)} lines")
        return super().check(document)

    def repeated_lines(self, body: Text) -> NDArray[np.intp]:
        """Words with digits count as equal, since a log's lines differ in their times and ids."""
        words = body.words_of_prose_lines
        n = round(self.line_ngram * words.entries_per_word())
        is_number = (words.kinds & DIGIT) != 0
        alike = np.where(is_number, np.uint64(1), words.hashes)
        starts = Repeats(alike, words.lengths).starts(n, self.line_ngram_count)
        if not len(starts):
            return starts
        numbers = np.append(0, is_number.cumsum())
        starts = starts[2 * (numbers[starts + n] - numbers[starts]) <= n]  # figures may repeat
        covered = np.zeros(len(words), bool)
        for offset in range(n):
            covered[starts + offset] = True
        lines = body.line_numbers(words)
        return np.flatnonzero(
            np.bincount(lines, weights=covered) > self.max_line_coverage * np.bincount(lines)
        )

    def measure(self, document: Document) -> Iterator[Measure]:
        factor = 1 if document.domain == "general" else self.code_and_math_factor
        for reason, share, limit in self._shares(document.body):
            yield Measure(reason, share, -inf, _times(limit, factor))

    def _shares(self, body: Text) -> Iterator[tuple[str, float, float]]:
        words = body.words_of_prose_lines
        if words.count() < MIN_WORDS:
            return
        # Shares are of the whole text, so the few labels between a page's examples weigh little.
        lines, distinct = body.prose_lines, set(body.prose_lines)
        share = (len(lines) - len(distinct)) / body.filled_lines
        yield "duplicate_lines", share, self.max_duplicate_lines
        share = (sum(map(len, lines)) - sum(map(len, distinct))) / len(body.string)
        yield "duplicate_line_chars", share, self.max_duplicate_line_chars

        scale, characters = words.entries_per_word(), int(body.words.lengths.sum())
        ngrams = Repeats(words.hashes, words.lengths)
        for n, limit in self.max_top_ngram.items():
            yield f"top_{n}gram", ngrams.top_chars(round(n * scale)) / characters, limit
        for n, limit in self.max_duplicate_ngrams.items():
            share = ngrams.duplicate_chars(round(n * scale)) / characters
            yield f"duplicate_{n}grams", share, limit


@cache
def _times(limit: float, factor: float) -> float:
    return round(limit * factor, 9)
