"""Text that nobody wrote for a reader, or that nobody can read."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from classifiers.panel.model import Head, raised, shipped
from transforms.document import Document
from transforms.fields import ByLanguage, Share, for_language
from transforms.stage import Filter, Measure
from transforms.text.sentences import has_paragraphs, is_mostly_sentences

MAX_SCORE = 0.5
ENGLISH_DOUBT = 1.0
"""In log odds. The English examples of machine-made text include people's advertisements."""
USUAL_QUALITY, DOUBT_A_POINT = 1.1, 4.0
"""Machine-made text seldom scores higher, and a fair translation of a good text may stay."""
PARAGRAPH_DOUBT = 0.7
"""A guide or a product's page has the layout of a listing, but content of its own."""
SAMPLE_CHARS = 2000
MIN_GARBLED = 5
"""So many broken characters, and no share of them, is a slip."""
_MISREADINGS = ("cp1252", "latin-1", "cp1251", "gbk")
_ASCII = bytes(range(128))
_MODEL = Head("junk")


def garbled_share(text: str) -> float:
    """Of the middle of the text: replacement characters, and UTF-8 read in another encoding."""
    sample = text[max(len(text) - SAMPLE_CHARS, 0) // 2 :][:SAMPLE_CHARS]
    if sample.isascii():
        return 0.0
    misread = 0
    foreign = len(sample) - len(sample.encode("ascii", "ignore"))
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


def _kinds(document: Document) -> dict[str, float]:
    opinion = shipped().opinion(document.text)
    doubt = DOUBT_A_POINT * max(opinion["quality"]["score"] - USUAL_QUALITY, 0)
    if document.language == "en" and is_mostly_sentences(document.body):
        doubt += ENGLISH_DOUBT
    kinds = opinion["junk"] | {"machine_made": raised(opinion["junk"]["machine_made"], -doubt)}
    if has_paragraphs(document.body):
        kinds["no_content"] = raised(kinds["no_content"], -PARAGRAPH_DOUBT)
    return kinds


class Junk(Filter):
    """Removes garbled and machine-made text, keyword spam, and pages without content of their own.

    The model judges general text in the languages that it handles. Code and math are only scored.
    """

    max_score: ByLanguage[Share] = Field(
        {"default": MAX_SCORE}, description="Greatest score for any kind of junk, by language."
    )
    max_garbled: Share = Field(0.01, description="Share of prose that may be broken characters.")

    def model_files(self) -> list[Path]:
        return _MODEL.files

    def measure(self, document: Document) -> Iterator[Measure]:
        kinds = _kinds(document) if document.language in _MODEL.languages else {}
        garbled = Measure("garbled", garbled_share(document.body.prose), maximum=self.max_garbled)
        if document.junk_score is None:  # a row of a corpus keeps its own
            document.junk_score = 1.0 if garbled.removal() else max(kinds.values(), default=None)
        yield garbled
        if document.domain == "general":
            most = for_language(self.max_score, document.language, MAX_SCORE)
            for reason, score in sorted(kinds.items(), key=lambda kind: -kind[1]):
                yield Measure(reason, score, maximum=most)
