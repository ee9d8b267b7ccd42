"""Decodes as a browser does: by byte order mark, header, `meta` tag, then the bytes."""

from w3lib.encoding import html_encoding, html_to_unicode


def decoded(body: bytes, content_type: str | None) -> str:
    return html_to_unicode(content_type, _padded(body))[1]


def is_utf8(body: bytes, content_type: str | None) -> bool:
    return html_encoding(content_type, _padded(body)) == "utf-8"


def _padded(body: bytes) -> bytes:
    """w3lib's detector panics on a body that is cut off right after `<meta`."""
    return body + b" " if body[-5:].lower() == b"<meta" else body
