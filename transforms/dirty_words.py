"""Adult pages, by the words that they use."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pydantic import Field

from transforms.document import Document
from transforms.fields import ByLanguage, FileNames, Share, for_language
from transforms.lists.word_lists import (
    DATA,
    EVERY_LANGUAGE,
    Hits,
    Phrases,
    list_files,
    named_lists,
    shipped_lists,
)
from transforms.stage import Filter, Measure

MAX_SHARE = 0.015
MIN_DIFFERENT = 3


@cache
def dirty_words(language: str, lists: tuple[str, ...]) -> Phrases:
    sources = shipped_lists("dirty_words"), named_lists(lists)
    entries = (e for s in sources for key in (language, EVERY_LANGUAGE) for e in s.get(key, ()))
    clinical = shipped_lists("clinical_words")
    return Phrases(entries, ignored=clinical[EVERY_LANGUAGE] + clinical.get(language, []))


def dirty_hits(document: Document, lists: tuple[str, ...]) -> Hits:
    language = document.language
    has_list = language in shipped_lists("dirty_words") or language in named_lists(lists)
    phrases = dirty_words(language if has_list else EVERY_LANGUAGE, lists)
    return phrases.hits(document.body.prose_words)


def dirty_share(document: Document, lists: tuple[str, ...], min_different: int) -> float:
    """Of the prose. One word that is said again and again may be a name, so it takes several."""
    hits, count = dirty_hits(document, lists), document.body.prose_words.count()
    return min(hits.total / count, 1) if hits.different >= min_different else 0.0


def dirty_word_files(lists: tuple[str, ...]) -> list[Path]:
    named_lists(lists)
    shipped = [DATA / "dirty_words.txt", DATA / "clinical_words.txt"]
    return shipped + [path for _, path in list_files(lists)]


class DirtyWords(Filter):
    """Catches adult pages that the blocklist misses. Clinical words never count."""

    lists: FileNames = Field(
        (), description="Word lists to add to ours: files or folders in LDNOOBW's format."
    )
    max_share: ByLanguage[Share] = Field(
        {"default": MAX_SHARE}, description="Share of words that may be on the list, by language."
    )
    min_different: int = Field(
        MIN_DIFFERENT, ge=1, description="Fewest different listed words that count at all."
    )

    def model_files(self) -> list[Path]:
        return dirty_word_files(self.lists)

    def measure(self, document: Document) -> Iterator[Measure]:
        share = dirty_share(document, self.lists, self.min_different)
        limit = for_language(self.max_share, document.language, MAX_SHARE)
        yield Measure("too_many_dirty_words", share, maximum=limit)
