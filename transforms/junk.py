"""Text that nobody wrote for a reader, or that nobody can read."""

from collections.abc import Iterable, Iterator
from math import prod
from pathlib import Path

from pydantic import Field

from classifiers.panel.model import Head, raised, shipped
from classifiers.panel.scan import rounded
from transforms.document import Document
from transforms.fields import ByLanguage, Share, for_language
from transforms.stage import Filter, Measure
from transforms.text.sentences import has_paragraphs, is_mostly_sentences

MAX_SCORE = 0.5
ENGLISH_DOUBT = 1.0
"""In log odds. The English examples of machine-made text include people's advertisements."""
USUAL_QUALITY, DOUBT_A_POINT = 1.1, 2.0
"""Machine-made text seldom scores higher, and a fair translation of a good text may stay."""
PARAGRAPH_DOUBT = 0.7
"""A guide or a product's page has the layout of a listing, but content of its own."""
TECHNICAL_DOUBT, MARKED_DOUBT = 2.5, 16.0
"""Code and math look like junk to the model, but a list of files may be tagged as code too."""
UNSURE, SURE = 0.65, 0.85
"""Where nothing is marked, the doubt grows between these chances."""
CLEARED = 0.2
"""No doubt takes a score below this, so that most pages need no closer look."""
CATCH_ALL = 0.8
"""Keyword spam and listings are machine-made too, so a likelier one of them is the reason."""
SAMPLE_CHARS = 2000
MIN_GARBLED = 5
"""So many broken characters, and no share of them, is a slip."""
_MISREADINGS = ("cp1252", "latin-1", "cp1251", "gbk")
_ASCII = bytes(range(128))
_MODEL = Head("junk")


def garbled_share(text: str) -> float:
    """Of the middle of the text: replacement characters, and UTF-8 read in another encoding."""
    sample = text[max(len(text) - SAMPLE_CHARS, 0) // 2 :][:SAMPLE_CHARS]
    misread, foreign = 0, len(sample) - len(sample.encode("ascii", "ignore"))
    if foreign <= MIN_GARBLED:
        return 0.0
    for encoding in _MISREADINGS:
        written = sample.encode(encoding, "ignore")
        valid = written.decode(errors="ignore")
        size = len(valid.encode().translate(None, _ASCII))
        count = len(valid) - len(valid.encode("ascii", "ignore"))
        if encoding == "gbk" and size < 2.5 * count:
            continue  # its bytes for Greek and Cyrillic pass for UTF-8, but never for Chinese
        # Sound text has valid runs by chance, but they are a small part of it.
        if size > 0.7 * max(foreign, len(written.translate(None, _ASCII))):
            misread = max(misread, count)
    broken = misread + sample.count("\ufffd")
    return broken / len(sample) if broken > MIN_GARBLED else 0.0


def _any_of(chances: Iterable[float]) -> float:
    return rounded(1 - prod(1 - chance for chance in chances))


def _technical_doubt(document: Document, chance: float) -> float:
    """`chance` is the model's that the words are of code or math."""
    if document.domain == "general":
        return 0.0
    if (body := document.body).spans:
        return TECHNICAL_DOUBT + MARKED_DOUBT * (1 - len(body.prose) / len(body.string))
    return TECHNICAL_DOUBT * min(max(chance - UNSURE, 0) / (SURE - UNSURE), 1)


def _verdict(document: Document) -> tuple[str, float]:
    """The likeliest kind of junk, and the chance of any."""
    opinion, body = shipped().opinion(document.text), document.body
    kinds = opinion["junk"]
    if (score := _any_of(kinds.values())) > CLEARED:
        doubts = dict.fromkeys(kinds, _technical_doubt(document, max(opinion["domain"].values())))
        doubts["machine_made"] += DOUBT_A_POINT * max(
            opinion["quality"]["score"] - USUAL_QUALITY, 0
        )
        if document.language == "en" and is_mostly_sentences(body):
            doubts["machine_made"] += ENGLISH_DOUBT
        if has_paragraphs(body):
            doubts["no_content"] += PARAGRAPH_DOUBT
        kinds = {kind: raised(chance, -doubts[kind]) for kind, chance in kinds.items()}
        score = max(_any_of(kinds.values()), CLEARED)
    ranks = kinds | {"machine_made": min(kinds["machine_made"], CATCH_ALL)}
    return max(ranks, key=ranks.__getitem__), score


class Junk(Filter):
    """Removes garbled and machine-made text, keyword spam, and pages without content of their own.

    The model judges the languages that it handles. It needs far more evidence against code or math.
    """

    max_score: ByLanguage[Share] = Field(
        {"default": MAX_SCORE}, description="Greatest chance of being junk, by language."
    )
    max_garbled: Share = Field(0.01, description="Share of prose that may be broken characters.")

    def model_files(self) -> list[Path]:
        return _MODEL.files

    def measure(self, document: Document) -> Iterator[Measure]:
        kind, score = _verdict(document) if document.language in _MODEL.languages else ("", None)
        garbled = Measure("garbled", garbled_share(document.body.prose), maximum=self.max_garbled)
        if document.junk_score is None:  # a row of a corpus keeps its own
            document.junk_score = 1.0 if garbled.removal() else score
        yield garbled
        if score is not None:
            most = for_language(self.max_score, document.language, MAX_SCORE)
            yield Measure(kind, score, maximum=most)
