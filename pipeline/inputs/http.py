"""From a recorded HTTP response to its page."""

import io
import re
import zlib
from collections.abc import Callable
from functools import lru_cache

from fastwarc.stream_io import BrotliReader, ChunkedReader, ZstdReader
from fastwarc.warc import HeaderMap

from pipeline.inputs.frames import parse_headers
from pipeline.inputs.record import PDF_BYTES_PER_BYTE, PDF_MAGIC, Html, Payload, Pdf, too_large
from transforms.html.decoding import decoded
from transforms.page import Headers
from transforms.stage import Removal
from transforms.wishes.rules import Rules, kind_of_rules

HTML_TYPES = ("text/html", "application/xhtml+xml")
PDF_TYPES = ("application/pdf", "application/x-pdf", "application/octet-stream")
TEXT_TYPES = ("text/plain", "text/markdown", "text/x-markdown")
_MAY_BE_READ = ("", *HTML_TYPES, *PDF_TYPES, *TEXT_TYPES)
_NOT_PLAIN = rb"(?!(?:\xef\xbb\xbf)?(?:\s*<[!?a-zA-Z]|%PDF-|[\s -~]{64}|[\s -~]+\Z))"
_HTML_TAG = re.compile(rb"<(?:!doctype html|html|head|body)\b", re.IGNORECASE)


def _inflate(body: bytes, limit: int) -> bytes:
    """gzip, zlib, or the bare deflate that some servers send for `deflate`."""
    has_header = body.startswith(b"\x1f\x8b") or int.from_bytes(body[:2]) % 31 == 0
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32 if has_header else -zlib.MAX_WBITS)
    output = inflater.decompress(body, limit)
    if not inflater.eof and len(output) < limit:
        raise EOFError("the compressed body ends too soon")
    return output


def _through(reader: type) -> Callable[[bytes, int], bytes]:
    return lambda body, limit: reader(io.BytesIO(body)).read(limit)


# Crawlers often store a decoded body under the original headers, so a coding is undone only where
# the body starts as that coding does.
_CODINGS: dict[str, tuple[bytes, Callable[[bytes, int], bytes]]] = {
    "chunked": (rb"[0-9a-fA-F]+[ \t]*(?:;[^\n]*)?\r\n", _through(ChunkedReader)),
    "gzip": (rb"\x1f\x8b", _inflate),
    "x-gzip": (rb"\x1f\x8b", _inflate),
    "deflate": (_NOT_PLAIN, _inflate),
    "br": (_NOT_PLAIN, _through(BrotliReader)),
    "zstd": (rb"\x28\xb5\x2f\xfd", _through(ZstdReader)),
}


@lru_cache(maxsize=256)
def media_type(content_type: str | None) -> str:
    return re.split("[;, ]", (content_type or "").strip(), maxsplit=1)[0].lower()


def read_response(block: bytes, max_bytes: int, url: str | None = None) -> tuple[Payload, Headers]:
    if not block.startswith(b"HTTP/"):
        return Removal("not_http"), Headers()
    try:
        headers, size = parse_headers(block)
    except ValueError as error:
        return Removal("bad_http", str(error)), Headers()
    return _payload(headers, block[size:], max_bytes, url), Headers(headers.get_multiple)


def _payload(headers: HeaderMap, body: bytes, max_bytes: int, url: str | None) -> Payload:
    content_type, rules = headers.get("Content-Type"), kind_of_rules(url)
    kind = media_type(content_type)
    if rules and headers.status_code in (404, 410):
        return Rules(rules, "")
    if headers.status_code != 200:
        return Removal("http_status", str(headers.status_code))
    if not (rules or kind in _MAY_BE_READ or body.startswith(PDF_MAGIC)):
        return Removal("not_html", kind)

    declared = (headers.get("Content-Length") or "").strip()
    is_sized = re.fullmatch("[0-9]{1,18}", declared) and "Transfer-Encoding" not in headers
    if is_sized and len(body) < int(declared) and not rules:
        return Removal("truncated", f"{len(body)} of {declared} bytes")

    limit = max_bytes * (PDF_BYTES_PER_BYTE if kind in PDF_TYPES else 1)
    fields = [*headers.get_multiple("Content-Encoding"), *headers.get_multiple("Transfer-Encoding")]
    for coding in reversed(re.findall(r"[\w-]+", ",".join(fields).lower())):
        if body and coding in _CODINGS and re.match(_CODINGS[coding][0], body):
            try:
                body = _CODINGS[coding][1](body, limit + 1)
            except (OSError, EOFError, zlib.error) as error:
                return Removal("bad_body", f"{coding}: {error}")
            if len(body) > limit:
                return too_large(f"at least {len(body)}", limit)
    return read_body(body, content_type, url)


def read_body(body: bytes, content_type: str | None, url: str | None) -> Payload:
    kind = media_type(content_type)
    if rules := kind_of_rules(url):
        return Rules(rules, body.decode("utf-8-sig", errors="replace"))
    if body.startswith(PDF_MAGIC) or (kind in PDF_TYPES and PDF_MAGIC in body[:1024]):
        return Pdf(body)
    if kind in HTML_TYPES or (not kind and _HTML_TAG.search(body, 0, 1024)):
        return Html(body, content_type)
    if kind not in TEXT_TYPES:
        return Removal("not_html", kind or "no Content-Type")
    text = decoded(body, content_type)
    return Removal("not_html", f"binary data as {kind}") if "\0" in text else text
