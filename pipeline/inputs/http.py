"""From a recorded HTTP response to its page."""

import io
import re
import zlib
from collections.abc import Callable

from fastwarc.stream_io import BrotliReader, ChunkedReader, ZstdReader

from pipeline.inputs.frames import parse_headers
from pipeline.inputs.record import Html, too_large
from transforms.stage import Removal

HTML_TYPES = ("text/html", "application/xhtml+xml")
_NOT_MARKUP = rb"(?!(?:\xef\xbb\xbf)?\s*<[!?a-zA-Z])"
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
    "deflate": (_NOT_MARKUP, _inflate),
    "br": (_NOT_MARKUP, _through(BrotliReader)),
    "zstd": (rb"\x28\xb5\x2f\xfd", _through(ZstdReader)),
}


def media_type(content_type: str | None) -> str:
    return re.split("[;, ]", (content_type or "").strip(), maxsplit=1)[0].lower()


def read_response(block: bytes, max_bytes: int) -> Html | Removal:
    if not block.startswith(b"HTTP/"):
        return Removal("not_http")
    try:
        headers, size = parse_headers(block)
    except ValueError as error:
        return Removal("bad_http", str(error))
    if headers.status_code != 200:
        return Removal("http_status", str(headers.status_code))
    content_type = headers.get("Content-Type")
    kind = media_type(content_type)
    if kind and kind not in HTML_TYPES:
        return Removal("not_html", kind)

    body = block[size:]
    declared = (headers.get("Content-Length") or "").strip()
    is_sized = re.fullmatch("[0-9]{1,18}", declared) and "Transfer-Encoding" not in headers
    if is_sized and len(body) < int(declared):
        return Removal("truncated", f"{len(body)} of {declared} bytes")

    fields = [*headers.get_multiple("Content-Encoding"), *headers.get_multiple("Transfer-Encoding")]
    for coding in reversed(re.findall(r"[\w-]+", ",".join(fields).lower())):
        if body and coding in _CODINGS and re.match(_CODINGS[coding][0], body):
            try:
                body = _CODINGS[coding][1](body, max_bytes + 1)
            except (OSError, EOFError, zlib.error) as error:
                return Removal("bad_body", f"{coding}: {error}")
            if len(body) > max_bytes:
                return too_large(f"at least {len(body)}", max_bytes)
    if not kind and not _HTML_TAG.search(body, 0, 1024):
        return Removal("not_html", "no Content-Type")
    return Html(body, content_type)
