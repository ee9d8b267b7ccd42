"""Bytes to a tree."""

import re
from codecs import BOM_UTF8
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from transforms.html.decoding import decoded, is_utf8
from transforms.html.limits import LimitExceeded, check_markup
from transforms.html.prune import Pruned
from transforms.html.styles import Styles

_EMPTY_RAW_TEXT = re.compile(rb"<(iframe|script|style|textarea|title)\b([^<>]*+)(?<=/)>")
"""Closed in XHTML, but to an HTML parser the start of text that swallows the page."""
_FEED = re.compile(
    rb"(?:\s++|<\?[^>]*+>|<!--(?>.*?-->)|<!doctype[^>]*+>)*+<(?:rss|(?:atom:)?feed|rdf:rdf)[\s>]",
    re.IGNORECASE | re.DOTALL,
)


def is_feed(source: bytes) -> bool:
    """Whether this is RSS or Atom, whatever the server called it."""
    return _FEED.match(source, 0, 4096) is not None


def to_utf8(html: bytes | str, content_type: str | None, max_bytes: int) -> tuple[bytes, bool]:
    """Also returns whether the page was UTF-8 or text already."""
    if len(html) > max_bytes:
        raise LimitExceeded("too_large", max_bytes)
    if isinstance(html, bytes):
        if is_utf8(html, content_type):  # the parser's own encoding
            return html.removeprefix(BOM_UTF8), True
        return decoded(html, content_type).encode(), False
    source = html.removeprefix("\ufeff").encode(errors="ignore")
    if len(source) > max_bytes:
        raise LimitExceeded("too_large", max_bytes)
    return source, True


class Parsed(NamedTuple):
    tree: LexborHTMLParser
    styles: Styles
    pruned: Pruned


def parse(source: bytes, max_nodes: int, max_depth: int, is_whole: bool = False) -> Parsed:
    """Unless it `is_whole`, the tree holds only what the walk reads."""
    if source.startswith(b"<?xml"):
        source = _EMPTY_RAW_TEXT.sub(rb"<\1\2></\1>", source)
    pruned = Pruned(source)
    styles = Styles(source, pruned.sheets)
    if any(map(pruned.has_dropped, styles.attributes)):
        pruned = Pruned(source, also=styles.attributes)
    markup = source if is_whole or pruned.is_crowded else pruned.markup
    check_markup(markup, max_nodes, max_depth)
    tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)
    return Parsed(tree, styles, pruned)
