"""What kind of page a page says that it is: by its schema.org types, `meta` tags and address."""

import re
from enum import IntFlag, auto

from transforms.html.page import Page


class Genre(IntFlag):
    ARTICLE = auto()
    THREAD = auto()
    PRODUCT = auto()
    LIST = auto()
    MANUAL = auto()
    SERVICE = auto()
    HOME = auto()


MAX_DATA = 50_000
_WORDS = {
    Genre.ARTICLE: "article articles blog blogposting blogs news newsarticle post posts story",
    Genre.THREAD: "bbs community discourse discussion discussionforumposting discussions foro "
    "foros forum forums qapage question questions showthread t thread threads topic viewtopic",
    Genre.PRODUCT: "dp item product products produit produkt producto productgroup",
    Genre.LIST: "categories category collection collectionpage collections search shop tag tags",
    Genre.MANUAL: "api developer doc docs documentation docusaurus docutils manual mediawiki "
    "mkdocs reference sphinx techarticle wiki",
    Genre.SERVICE: "features pricing service services solutions",
}
_OF_WORD = {word: int(genre) for genre, words in _WORDS.items() for word in words.split()}
_IN_NO_TYPE = frozenset(("question", "post", "item"))
"""A `Question` is as often one of a shop's that are frequently asked."""
_TYPE = re.compile(rb'@type"\s*:\s*\[?\s*"(\w+)')
_PART = re.compile(r"[/.?=&]")


def genres_of(page: Page) -> int:
    types = set(page.types)
    for is_linked, script in page.data[:20]:
        if is_linked:
            types.update(map(bytes.decode, set(_TYPE.findall(script[:MAX_DATA]))))
    words = {name.rpartition("/")[2].lower() for name in types} - _IN_NO_TYPE
    path = page.address.lower().partition("//")[2]
    words.update(_PART.split(path))
    found = int(Genre.HOME) if path and "/" not in path.rstrip("/") else 0
    for word in words.intersection(_OF_WORD):
        found |= _OF_WORD[word]
    return found
