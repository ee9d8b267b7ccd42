"""WARC, WET and ARC files."""

from collections.abc import Iterator

from fastwarc.warc import HeaderMap

from pipeline.inputs.frames import Framing, read_frames
from pipeline.inputs.http import HTML_TYPES, media_type, read_response
from pipeline.inputs.record import Html, Record, Slice
from pipeline.inputs.stream import Stream
from transforms.stage import Removal

NOT_DOCUMENTS = {"warcinfo", "request", "metadata", "continuation"}


def read_archive(stream: Stream, part: Slice, framing: Framing, max_bytes: int) -> Iterator[Record]:
    for offset, headers, block in read_frames(stream, part, framing, max_bytes):
        kind = (headers.get("WARC-Type") or "").lower()
        is_damaged = isinstance(block, Removal) and block.reason != "too_large"
        if kind in NOT_DOCUMENTS and not is_damaged:
            continue
        yield Record(
            offset,
            block if isinstance(block, Removal) else _payload(kind, headers, block, max_bytes),
            id=_unbracketed(headers.get("WARC-Record-ID")),
            url=_unbracketed(headers.get("WARC-Target-URI")),
            date=headers.get("WARC-Date"),
        )


def _payload(kind: str, headers: HeaderMap, block: bytes, max_bytes: int) -> Html | str | Removal:
    if kind == "revisit":
        return Removal("revisit")
    if "WARC-Truncated" in headers or "WARC-Segment-Number" in headers:
        return Removal("truncated", headers.get("WARC-Truncated", "segmented"))
    if kind == "response":
        page = read_response(block, max_bytes)
        # The crawler looked at the bytes, where the server may only have guessed.
        identified = media_type(headers.get("WARC-Identified-Payload-Type"))
        is_binary = identified.startswith(("image/", "audio/", "video/", "application/pdf"))
        return Removal("not_html", identified) if is_binary and isinstance(page, Html) else page
    content_type = headers.get("Content-Type")
    if kind not in ("resource", "conversion"):
        return Removal("unknown_record_type", kind)
    if media_type(content_type) in HTML_TYPES:
        return Html(block, content_type)
    if kind == "conversion" and media_type(content_type) == "text/plain":
        return block.decode(errors="replace")
    return Removal("not_html", media_type(content_type))


def _unbracketed(value: str | None) -> str | None:
    return (value or "").strip().removeprefix("<").removesuffix(">") or None
