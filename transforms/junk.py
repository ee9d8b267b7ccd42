"""Text that nobody wrote for a reader, or that nobody can read."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from classifiers.panel.model import Head, raised, shipped
from transforms.document import Document
from transforms.fields import ByLanguage, Share, for_language
from transforms.stage import Filter, Measure
from transforms.text.sentences import has_paragraphs

MAX_SCORE = 0.5
PARAGRAPH_DOUBT = 0.7
"""In log odds. A guide or a product's page has the layout of a listing, but content of its own."""
REFERENCE_DOUBT = 2.5
"""So has an encyclopedia's article, with its box of facts and its references."""
TECHNICAL_DOUBT, MARKED_DOUBT = 2.5, 16.0
"""Code and math look like junk to the model, but a list of files may be tagged as code too."""
UNSURE, SURE = 0.65, 0.85
"""Where nothing is marked, the doubt grows between these chances."""
CLEARED = 0.2
"""No doubt takes a score below this, so that most pages need no closer look."""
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
        if (valid := written.decode(errors="ignore")).isascii():
            continue
        size = len(valid.encode().translate(None, _ASCII))
        count = len(valid) - len(valid.encode("ascii", "ignore"))
        if encoding == "gbk" and size < 2.5 * count:
            continue  # its bytes for Greek and Cyrillic pass for UTF-8, but never for Chinese
        # Sound text has valid runs by chance, but they are a small part of it.
        if size > 0.7 * max(foreign, len(written.translate(None, _ASCII))):
            misread = max(misread, count)
    broken = misread + sample.count("\ufffd")
    return broken / len(sample) if broken > MIN_GARBLED else 0.0


def _technical_doubt(document: Document, chance: float) -> float:
    """`chance` is the model's that the words are of code or math."""
    if document.domain == "general":
        return 0.0
    if (body := document.body).spans:
        return TECHNICAL_DOUBT + MARKED_DOUBT * (1 - len(body.prose) / len(body.string))
    return TECHNICAL_DOUBT * min(max(chance - UNSURE, 0) / (SURE - UNSURE), 1)


def junk_chance(document: Document) -> float:
    """The model's, less the doubts that the page's structure raises."""
    opinion = shipped().opinion(document.text)
    if (chance := opinion["junk"]["junk"]) <= CLEARED:
        return chance
    doubt = _technical_doubt(document, max(opinion["domain"].values()))
    layout = REFERENCE_DOUBT * opinion["format"]["reference"]
    layout += PARAGRAPH_DOUBT * has_paragraphs(document.body)
    doubt += layout * (1 - opinion["fault"]["machine_made"])
    return max(raised(chance, -doubt), CLEARED)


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
        score = junk_chance(document) if document.language in _MODEL.languages else None
        garbled = Measure("garbled", garbled_share(document.body.prose), maximum=self.max_garbled)
        if document.junk_score is None:  # a row of a corpus keeps its own
            document.junk_score = 1.0 if garbled.removal() else score
        yield garbled
        if score is not None:
            most = for_language(self.max_score, document.language, MAX_SCORE)
            faults = shipped().opinion(document.text)["fault"]
            yield Measure(max(faults, key=faults.__getitem__), score, maximum=most)
