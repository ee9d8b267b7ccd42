"""Whether a page is running text, to which the rules for lists and tables do not apply."""

import re

from transforms.document import Text
from transforms.text.words import SENTENCE_ENDS

ELLIPSES = ("...", "…")
SENTENCE_SHARE = 0.4
PARAGRAPH_SENTENCES = 3
"""A line with so many is a paragraph, whatever it ends in."""
PARAGRAPH_WORDS, MIN_WORDS_IN_PARAGRAPHS, PARAGRAPH_SHARE = 25, 100, 0.25
_CITATION = "[]0123456789 "
_INNER_END = re.compile(r"[.!?؟۔।] |[。！？]")


def is_mostly_sentences(body: Text) -> bool:
    """As a guide or a thread is, whose steps and headers repeat, and a listing is not."""
    missing = SENTENCE_SHARE * len(body.string)
    for line in sorted(set(body.prose_lines), key=len, reverse=True):
        if (missing := missing - len(line) * _is_sentences(line)) <= 0:
            break
    return missing <= 0


def has_paragraphs(body: Text) -> bool:
    """As an article with a table of results does. A teaser that trails off is none."""
    long = (body.is_prose_line & (body.line_words >= PARAGRAPH_WORDS)).nonzero()[0].tolist()
    lines = {body.lines[number].strip(): body.line_words[number] for number in long}
    words = sum(
        n for line, n in lines.items() if _is_sentences(line) and not line.endswith(ELLIPSES)
    )
    return bool(words >= max(MIN_WORDS_IN_PARAGRAPHS, PARAGRAPH_SHARE * body.words.count()))


def _is_sentences(line: str) -> bool:
    is_ended = line.rstrip(_CITATION).endswith(SENTENCE_ENDS)
    return is_ended or len(_INNER_END.findall(line)) >= PARAGRAPH_SENTENCES
