"""Rules for what reads like text: Gopher's and FineWeb's for prose, and ours for code and math."""

import string
from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from transforms.document import Document, Text
from transforms.fields import ByLanguage, FileNames, Share, for_language
from transforms.lists.stop_words import stop_word_files, stop_words
from transforms.stage import Filter, Measure
from transforms.text.sentences import ELLIPSES, has_paragraphs, is_mostly_sentences
from transforms.text.words import DIGIT, LETTER, SENTENCE_ENDS, Words

BULLETS = ("•", "‣", "◦", "▪", "●", "·", "- ", "* ", "– ")
_OF_LISTS = {"too_few_letter_words", "too_many_bullets", "too_many_ellipses"}
MIN_PROSE_WORDS = 30
"""A page of code or math with less prose than this has none to judge."""
MIN_WORDS, MIN_SENTENCE_WORDS = 50, 25
ENGLISH_WORD_CHARS = 4.5
STOP_WORD_TEXT = 100
"""Outside English, where they are rarer, a text of fewer words need have no stop word."""
MIN_LINES = 4
"""Shares of fewer lines than this say nothing."""
SHORT_LINE_CHARS = 30
LONG_CODE_LINE_CHARS = 1000
KEYWORD_CHARS, KEYWORD_COUNT = 5, 10
SURE_LANGUAGE = 0.65
"""Below this score, no rule that is particular to the language applies."""
_SIGNS = string.punctuation.encode()
_RENDERING_ERRORS = ("[Math Processing Error]", "Failed to parse (", "Formula does not parse")


class Heuristics(Filter):
    """Removes fragments, lists of links or figures, keyword soup, minified code and broken math.

    A language that a setting's mapping leaves out keeps its default.
    """

    min_words: ByLanguage[NonNegativeInt] = Field(
        {},
        description=f"Fewest words. By default {MIN_WORDS}, or {MIN_SENTENCE_WORDS} in sentences; "
        "fewer in a language of long words.",
    )
    max_words: int | None = Field(
        None, ge=1, description="Most words of prose; Gopher's is 100,000."
    )
    min_word_length: ByLanguage[NonNegativeFloat] = Field(
        {"en": 3, "default": 2}, description="Least mean word length, in scripts with spaces."
    )
    max_word_length: ByLanguage[NonNegativeFloat] = Field(
        {"en": 10, "default": 20}, description="Greatest mean word length."
    )
    max_symbols_per_word: float = Field(0.1, ge=0, description="`#` signs, or ellipses, per word.")
    max_signs: Share = Field(0.5, description="Share of characters in no word, spaces aside.")
    max_bullet_lines: Share = Field(0.9, description="Share of lines that start with a bullet.")
    max_ellipsis_lines: Share = Field(0.3, description="Share that end in an ellipsis.")
    min_letter_words: ByLanguage[Share] = Field(
        {"default": 0.8}, description="Share of words with a letter."
    )
    max_keyword_share: ByLanguage[Share] = Field(
        {"default": 0.12},
        description="Share of words that one word of five letters or more may be.",
    )
    min_stop_words: ByLanguage[NonNegativeInt] = Field(
        {"default": 2}, description="Fewest stop words, where there is a list."
    )
    stop_words: FileNames = Field(
        (), description="Lists to use in place of ours, each named for its language: `de.txt`."
    )
    min_sentence_lines: ByLanguage[Share] = Field(
        {"default": 0}, description="Share of lines that end as a sentence does; FineWeb's is 0.12."
    )
    max_short_lines: ByLanguage[Share] = Field(
        {"default": 1}, description="Share of lines of up to 30 characters; FineWeb's is 0.67."
    )
    max_lines_per_word: ByLanguage[Share] = Field(
        {"default": 1}, description="Line breaks per word; FineWeb's is 0.3."
    )
    spare_paragraphs: bool = Field(
        True,
        description="Whether a page with paragraphs may have any figures, bullets and teasers.",
    )
    code_and_math_min_words: int = Field(20, ge=0, description="`min_words` for code and math.")
    code_max_long_lines: Share = Field(
        0.5, description="Share of characters in lines of code over 1,000 long, as minified code."
    )
    code_max_signs: Share = Field(0.7, description="Share of a page of code that is punctuation.")
    math_max_errors: Share = Field(0.3, description="Share of formulas that failed to render.")

    def model_files(self) -> list[Path]:
        return stop_word_files(self.stop_words)

    def measure(self, document: Document) -> Iterator[Measure]:
        body, is_general = document.body, document.domain == "general"
        language = document.language if document.language_score >= SURE_LANGUAGE else ""
        total = round(body.words.count())
        usual = _usual_min_words(body, language) if total < MIN_WORDS else MIN_WORDS
        least = for_language(self.min_words, language, usual)
        least = least if is_general else self.code_and_math_min_words
        yield Measure("too_few_words", total, minimum=least)
        count = body.prose_words.count()
        if self.max_words:
            yield Measure("too_many_words", round(count), maximum=self.max_words)
        if document.domain == "code":
            yield from self._of_code(body)
        elif document.domain == "math":
            yield from self._of_math(body)
        elif count and not (body.spans and count < MIN_PROSE_WORDS):
            for rule in chain(
                self._of_words(body, count, language), self._of_lines(body, language)
            ):
                is_of_list = self.spare_paragraphs and rule.reason in _OF_LISTS
                if not (is_of_list and rule.removal() and has_paragraphs(body)):
                    yield rule

    def _limit(self, name: str, language: str) -> float:
        built_in = for_language(_DEFAULTS[name], language, 0.0)
        return for_language(getattr(self, name), language, built_in)

    def _of_words(self, body: Text, count: float, language: str) -> Iterator[Measure]:
        words = body.prose_words
        spaced = words.lengths[words.kinds == LETTER]
        if len(spaced) > count / 2:
            bounds = (self._limit(f"{end}_word_length", language) for end in ("min", "max"))
            yield Measure("odd_word_length", spaced.mean(), *bounds)
        symbols = max(body.prose.count("#"), sum(map(body.prose.count, ELLIPSES)))
        yield Measure("too_many_symbols", symbols / count, maximum=self.max_symbols_per_word)
        letters = int(words.lengths.sum())
        if letters < (1 - self.max_signs) * len(body.prose):  # else it cannot be over
            share = 1 - letters / sum(map(len, body.prose.split()))
            yield Measure("too_many_signs", share, maximum=self.max_signs)
        share = 1 - int(np.count_nonzero(words.kinds == DIGIT)) / body.words.count()
        yield Measure("too_few_letter_words", share, self._limit("min_letter_words", language))
        share = _commonest_keyword(words) / body.words.count()
        yield Measure("keyword_stuffing", share, maximum=self._limit("max_keyword_share", language))
        if body.spans or (count < STOP_WORD_TEXT and language != "en" and not self.stop_words):
            return
        if len(listed := stop_words(language, body.is_latin, self.stop_words)):
            found = int((listed[:, None] == words.hashes).sum())
            yield Measure("too_few_stop_words", found, self._limit("min_stop_words", language))

    def _of_lines(self, body: Text, language: str) -> Iterator[Measure]:
        filled, lines = body.filled_lines, body.prose_lines
        if filled >= MIN_LINES:
            share = sum(map(str.startswith, lines, repeat(BULLETS))) / filled
            yield Measure("too_many_bullets", share, maximum=self.max_bullet_lines)
            share = sum(map(str.endswith, lines, repeat(ELLIPSES))) / filled
            yield Measure("too_many_ellipses", share, maximum=self.max_ellipsis_lines)
        if lines and (least := self._limit("min_sentence_lines", language)):
            share = sum(line.endswith(SENTENCE_ENDS) for line in lines) / len(lines)
            yield Measure("too_few_sentence_lines", share, minimum=least)
        if (most := self._limit("max_short_lines", language)) < 1:
            share = sum(len(line) <= SHORT_LINE_CHARS for line in lines) / filled
            yield Measure("too_many_short_lines", share, maximum=most)
        if (most := self._limit("max_lines_per_word", language)) < 1:
            yield Measure("too_many_lines", len(lines) / body.words.count(), maximum=most)

    def _of_code(self, body: Text) -> Iterator[Measure]:
        numbers = np.flatnonzero(np.diff(body.line_starts) > LONG_CODE_LINE_CHARS + 1)
        long = filter(str.isascii, (body.lines[number] for number in numbers))
        # A long paragraph has a space for every six characters or so.
        share = sum(len(x) for x in long if x.count(" ") < 0.1 * len(x)) / len(body.string)
        yield Measure("minified_code", share, maximum=self.code_max_long_lines)
        share = 1 - len(body.utf8.translate(None, _SIGNS)) / len(body.utf8)
        yield Measure("code_of_signs", share, maximum=self.code_max_signs)

    def _of_math(self, body: Text) -> Iterator[Measure]:
        errors = sum(map(body.string.count, _RENDERING_ERRORS))
        formulas = sum(span.kind == "math" for span in body.spans)
        yield Measure("broken_math", errors / (errors + formulas + 5), maximum=self.math_max_errors)


_DEFAULTS = {name: field.default for name, field in Heuristics.model_fields.items()}


def _usual_min_words(body: Text, language: str) -> int:
    """A language of long words, such as Turkish, says as much in fewer."""
    least = MIN_SENTENCE_WORDS if is_mostly_sentences(body) else MIN_WORDS
    lengths = body.words.lengths[body.words.kinds == LETTER]
    if language in ("en", "") or 2 * len(lengths) <= len(body.words):
        return least
    return round(least * min(max(ENGLISH_WORD_CHARS / float(lengths.mean()), 0.6), 1))


def _commonest_keyword(words: Words) -> int:
    """How often the commonest long word occurs, if that is often at all."""
    ordered = np.sort(words.hashes[(words.lengths >= KEYWORD_CHARS) & (words.kinds == LETTER)])
    gap = KEYWORD_COUNT - 1
    frequent = ordered[gap:][ordered[gap:] == ordered[:-gap]].tolist()
    return max(Counter(frequent).values()) + gap if frequent else 0
