"""A page as it was crawled, for the stages that ask to see more than its text."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser

from transforms.document import Document
from transforms.html.decoding import decoded
from transforms.html.limits import check_markup
from transforms.stage import Removal, Screen
from transforms.text.needles import find_all

MAX_NODES, MAX_DEPTH = 500_000, 2048
"""Wider than the extractor's limits, which hold for what it parses and not for the whole page."""


class Headers:
    """The fields of an HTTP response, by names in any letter case."""

    def __init__(self, values_of: Callable[[str], Iterable[str]] = lambda _: ()) -> None:
        self._values_of = values_of

    def get_all(self, name: str) -> list[str]:
        return list(self._values_of(name))

    def get(self, name: str, default: str | None = None) -> str | None:
        return ", ".join(self._values_of(name)) or default


class Page:
    """Nothing is decoded or parsed until a stage asks for it."""

    def __init__(
        self,
        markup: bytes | str = "",
        content_type: str | None = None,
        headers: Headers | None = None,
    ) -> None:
        self._markup, self._content_type = markup, content_type
        self.headers = headers or Headers()

    @cached_property
    def html(self) -> str:
        """Empty for a document that came as text or as a PDF."""
        if isinstance(self._markup, str):
            return self._markup
        return decoded(self._markup, self._content_type)

    @cached_property
    def tree(self) -> LexborHTMLParser:
        """All stages share this, so change nothing."""
        source = self.html.encode(errors="replace")
        check_markup(source, MAX_NODES, MAX_DEPTH)
        return LexborHTMLParser(source)

    def around(self, word: bytes, reach: int = 0) -> list[bytes]:
        """Each place where the HTML has a lower-case word in any case. It costs next to nothing."""
        source = self._source
        return [
            source[max(at - reach, 0) : at + len(word) + reach] for at in find_all(source, word)
        ]

    @cached_property
    def _source(self) -> bytes:
        markup = self._markup
        if isinstance(markup, bytes) and not markup.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            return markup
        return self.html.encode(errors="replace")


class PageReader(Screen):
    """A stage that sees each page's HTML and HTTP headers, which no later phase has."""

    def screen(self, url: str) -> Removal | None:
        return None

    def read_page(self, document: Document, page: Page) -> Removal | None:
        """The document has its text, not yet redacted, and no language. Columns may be set."""
        raise NotImplementedError
