"""Repetition within a document: Llama 3's rule for lines, then Gopher's for the whole."""

from collections.abc import Iterator
from functools import cache
from math import inf

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from transforms.document import Document, Text
from transforms.stage import Filter, Measure, Removal
from transforms.text.hashing import Hashes, mix
from transforms.text.ngrams import Repeats
from transforms.text.sentences import has_paragraphs, is_mostly_sentences
from transforms.text.words import DIGIT

MIN_WORDS = 50
"""Shares say little about less prose than this."""
QUOTE_NGRAM, QUOTE_COVERAGE, QUOTE_WORDS = 8, 0.9, 16
SENTENCE_WORDS = 10
MAX_QUOTE_FIGURES = 0.08
"""A passage with more is a day of a plan or a row of a table, which recurs with reason."""


class Repetition(Filter):
    """Cuts logs and, where a page repeats too much, its quotations of itself.

    It removes what is still repetitive.
    """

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
    sentences_factor: float = Field(
        4, ge=1, description="The same for a page that is mostly different sentences."
    )
    as_published: bool = Field(
        False,
        description="The papers' rules to the letter: the line rule counts over the whole page, "
        "no quotation is cut, and sentences earn no factor.",
    )

    def check(self, document: Document) -> Removal | None:
        numbers = self.repeated_lines(document.body)
        if len(numbers):
            document.cut_lines(numbers)
            if not document.text:
                return Removal("only_repeated_lines", f"{len(numbers)} lines")
        shares = list(self._shares(document.body))
        is_over = any(share > limit for _, share, limit in shares)
        if is_over and not self.as_published and len(numbers := quoted_lines(document.body)):
            document.cut_lines(numbers)
            return super().check(document)
        return document.judge(self._measures(document, shares))

    def repeated_lines(self, body: Text) -> NDArray[np.intp]:
        """Words with digits count as equal, since a log's lines differ in their times and ids."""
        words = body.words_of_prose_lines
        alike = np.where(words.kinds & DIGIT, np.uint64(1), words.hashes)
        numbers = self._lines_of_repeats(body, alike)
        if self.as_published or not len(numbers):
            return numbers
        # A log repeats within one block, unlike an answer to many questions, and is no table.
        numbers = numbers[["\t" not in body.lines[number].strip() for number in numbers]]
        is_other = ~np.isin(body.line_numbers(words), numbers)
        return self._lines_of_repeats(body, alike + mix(is_other.cumsum(dtype=np.uint64)))

    def _lines_of_repeats(self, body: Text, hashes: Hashes) -> NDArray[np.intp]:
        words = body.words_of_prose_lines
        n = round(self.line_ngram * words.entries_per_word())
        starts = Repeats(hashes, words.lengths).starts(n, self.line_ngram_count)
        if not len(starts):
            return starts
        numbers = np.append(0, ((words.kinds & DIGIT) != 0).cumsum())
        starts = starts[2 * (numbers[starts + n] - numbers[starts]) <= n]  # figures may repeat
        return np.flatnonzero(
            _coverage(body.line_numbers(words), starts, n) > self.max_line_coverage
        )

    def measure(self, document: Document) -> Iterator[Measure]:
        return self._measures(document, list(self._shares(document.body)))

    def _measures(
        self, document: Document, shares: list[tuple[str, float, float]]
    ) -> Iterator[Measure]:
        factor = 1 if document.domain == "general" else self.code_and_math_factor
        is_over = any(share > limit * factor for _, share, limit in shares)
        body, may_repeat = document.body, is_over and not self.as_published
        if may_repeat and (is_mostly_sentences(body) or has_paragraphs(body)):
            factor = max(factor, self.sentences_factor)
        for reason, share, limit in shares:
            yield Measure(reason, share, -inf, _times(limit, factor))

    def _shares(self, body: Text) -> Iterator[tuple[str, float, float]]:
        words = body.words_of_prose_lines
        if words.count() < MIN_WORDS:
            return
        # Shares are of the whole text, so the few labels between a page's examples weigh little.
        lines, lengths = body.line_hashes[body.is_prose_line], body.line_lengths[body.is_prose_line]
        share = (len(lines) - len(set(lines.tolist()))) / body.filled_lines
        yield "duplicate_lines", share, self.max_duplicate_lines
        share = Repeats(lines, lengths).duplicate_chars(1) / len(body.string)
        yield "duplicate_line_chars", share, self.max_duplicate_line_chars

        scale, characters = words.entries_per_word(), int(body.words.lengths.sum())
        ngrams = Repeats(words.hashes, words.lengths)
        for n, limit in self.max_top_ngram.items():
            yield f"top_{n}gram", ngrams.top_chars(round(n * scale)) / characters, limit
        for n, limit in self.max_duplicate_ngrams.items():
            share = ngrams.duplicate_chars(round(n * scale)) / characters
            yield f"duplicate_{n}grams", share, limit


def quoted_lines(body: Text) -> NDArray[np.intp]:
    """The lines of passages that stood earlier in the text, as a reply's quotation does."""
    words = body.words_of_prose_lines
    n, lines = round(QUOTE_NGRAM * words.entries_per_word()), body.line_numbers(words)
    starts, firsts = Repeats(words.hashes, words.lengths).with_firsts(n)
    starts = starts[lines[firsts + n - 1] < lines[starts]]
    filled = np.unique(lines)
    is_quoted = _coverage(lines, starts, n)[filled] >= QUOTE_COVERAGE
    for row in np.flatnonzero(is_quoted[1:] & ~is_quoted[:-1]).tolist():
        is_quoted[row + 1] = not body.lines[filled[row]].rstrip().endswith(("?", "？"))  # an answer
    runs = np.cumsum(~is_quoted)
    sizes = body.line_words[filled] * is_quoted
    has_sentence = np.bincount(runs, sizes >= SENTENCE_WORDS) > 0  # short lines are a form's fields
    figures = np.bincount(lines, (words.kinds & DIGIT) != 0)[filled] * is_quoted
    run_words = np.bincount(runs, sizes)
    is_plan = np.bincount(runs, figures) > MAX_QUOTE_FIGURES * run_words
    return filled[is_quoted & (has_sentence & ~is_plan & (run_words >= QUOTE_WORDS))[runs]]


def _coverage(lines: NDArray[np.intp], starts: NDArray[np.intp], n: int) -> NDArray[np.float64]:
    """The share of each line's words that some n-grams cover. `lines` has the line of each word."""
    is_covered = np.zeros(len(lines), bool)
    for offset in range(n):
        is_covered[starts + offset] = True
    return np.bincount(lines, is_covered) / np.maximum(np.bincount(lines), 1)


@cache
def _times(limit: float, factor: float) -> float:
    return round(limit * factor, 9)
