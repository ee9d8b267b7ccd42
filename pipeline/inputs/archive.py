"""WARC, WET, ARC and WACZ files."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from fastwarc.warc import HeaderMap

from crawlmill.storage import is_failed_access
from pipeline.inputs.frames import WARC, Framing, read_frames
from pipeline.inputs.http import media_type, read_body, read_response
from pipeline.inputs.record import Html, Payload, Pdf, Record, Slice
from pipeline.inputs.stream import Stream
from transforms.page import Headers
from transforms.stage import Removal
from transforms.wishes.rules import Rules

NOT_DOCUMENTS = {"warcinfo", "request", "metadata", "continuation"}
COMMON_CRAWL_LIMIT = 10**6
"""In the years of its false marks, it cut no page shorter than this."""
_PAGE_END = re.compile(rb"</(?:html|body)\s*>", re.IGNORECASE)
_WACZ_MEMBER = re.compile(r"(?:^|/)archive/.*\.warc(?:\.gz)?$", re.IGNORECASE)


def read_archive(stream: Stream, part: Slice, framing: Framing, max_bytes: int) -> Iterator[Record]:
    for offset, fields, block in read_frames(stream, part, framing, max_bytes):
        kind = (fields.get("WARC-Type") or "").lower()
        is_damaged = isinstance(block, Removal) and block.reason != "too_large"
        if kind in NOT_DOCUMENTS and not is_damaged:
            continue
        url = _unbracketed(fields.get("WARC-Target-URI"))
        payload: Payload
        if isinstance(block, Removal):
            payload, headers = block, Headers()
        elif kind == "response":
            payload, headers = read_response(block, max_bytes, url)
        else:
            payload, headers = _stored(kind, fields, block, url), Headers()
        if not isinstance(block, Removal):
            payload = _objection(payload, fields, headers) or payload
        name = _unbracketed(fields.get("WARC-Record-ID"))
        yield Record(offset, payload, name, url, fields.get("WARC-Date"), headers)


def read_wacz(file: IO[bytes], part: Slice, max_bytes: int) -> Iterator[Record]:
    """A slice has the archives that start in it. An offset counts on from its archive's entry."""
    try:
        package = zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        yield from [Record(0, Removal("damaged", str(error)))] if part.start == 0 else ()
        return
    members = [info for info in package.infolist() if _WACZ_MEMBER.search(info.filename)]
    if not members and part.start == 0:
        yield Record(0, Removal("damaged", "the package has no archive/*.warc"))
    for info in (info for info in members if part.start <= info.header_offset < part.end):
        whole = Slice(0, info.file_size, info.file_size)
        try:
            with package.open(info) as member:
                stream = Stream(member, 0, info.filename)
                for record in read_archive(stream, whole, WARC, max_bytes):
                    record.offset += info.header_offset
                    yield record
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            if is_failed_access(error):
                raise
            yield Record(info.header_offset, Removal("damaged", f"{info.filename}: {error}"))


def _stored(kind: str, fields: HeaderMap, block: bytes, url: str | None) -> Payload:
    content_type = fields.get("Content-Type")
    if kind == "revisit":
        return Removal("revisit")
    if kind not in ("resource", "conversion"):
        return Removal("unknown_record_type", kind)
    if kind == "conversion" and media_type(content_type) == "text/plain":
        return block.decode(errors="replace")
    payload = read_body(block, content_type, url)
    is_log = isinstance(payload, str) and not (url or "").lower().startswith(("http", "ftp"))
    return Removal("not_html", "the crawler's own text") if is_log else payload


def _objection(payload: Payload, fields: HeaderMap, headers: Headers) -> Removal | None:
    """What the crawler has noted against a payload."""
    if "WARC-Segment-Number" in fields:
        return Removal("truncated", "segmented")
    if isinstance(payload, Removal) and payload.reason not in ("bad_body", "truncated"):
        return None
    cause = fields.get("WARC-Truncated")
    if cause is not None and not (cause == "length" and _is_whole(payload, fields, headers)):
        return Removal("truncated", cause)
    # The crawler looked at the bytes, where the server may only have guessed.
    identified = media_type(fields.get("WARC-Identified-Payload-Type"))
    is_binary = identified.startswith(("image/", "audio/", "video/", "application/pdf"))
    is_text = isinstance(payload, Html | str)
    return Removal("not_html", identified) if is_binary and is_text else None


def _is_whole(payload: Payload, fields: HeaderMap, headers: Headers) -> bool:
    """Until 2018, Common Crawl called every page without a Content-Length truncated."""
    if isinstance(payload, Pdf | Rules):
        return True  # a PDF shows by itself where it is cut off, and some rules beat none
    body = payload.markup if isinstance(payload, Html) else payload
    if not isinstance(body, bytes | str):
        return False
    if isinstance(body, bytes) and _PAGE_END.search(body, max(len(body) - 2048, 0)):
        return True
    is_suspect = "2013" <= (fields.get("WARC-Date") or "") < "2019"
    ends_well = body.rstrip().endswith(b">") if isinstance(body, bytes) else body.endswith("\n")
    was_sized = headers.get("X-Crawler-Content-Length")
    return is_suspect and ends_well and not was_sized and len(body) < COMMON_CRAWL_LIMIT


def _unbracketed(value: str | None) -> str | None:
    return (value or "").strip().removeprefix("<").removesuffix(">") or None
