"""Cutting WARC and ARC files into records, such that damage costs only the records that it hits."""

import io
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastwarc.warc import HeaderMap

from pipeline.inputs.record import Slice, size_limit, too_large
from pipeline.inputs.stream import Place, Stream
from transforms.stage import Removal

MAX_HEADER_BYTES = 64 * 1024
_FILLED = re.compile(rb"[^\s\0]")
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_ARC_LINE = re.compile(
    rb"((?:https?|ftp|dns|filedesc):[^\n]{0,4096}?) [\d.:a-f-]{1,45} (\d{14}) "
    rb"([^ \n]{0,200})(?: [^\n]{0,2048})? (\d{1,12})\r?\n"
)


class Frame(NamedTuple):
    offset: int
    headers: HeaderMap
    block: bytes | Removal


def parse_headers(data: bytes | bytearray) -> tuple[HeaderMap, int]:
    """A status line with its fields, and their size. Raises ValueError if they never end."""
    if not (end := _BLANK_LINE.search(data, 0, MAX_HEADER_BYTES)):
        raise ValueError("the headers do not end")
    headers = HeaderMap()
    lines = b"\r\n".join(bytes(data[: end.end()]).splitlines())  # FastWARC takes no bare LF
    try:
        headers.parse(io.BytesIO(lines + b"\r\n"))
    except OSError as error:
        raise ValueError(error) from error
    return headers, end.end()


def _arc_headers(data: bytes | bytearray) -> tuple[HeaderMap, int]:
    """An ARC record's line, as the WARC fields that say the same."""
    line = _ARC_LINE.match(data)
    assert line is not None
    headers = HeaderMap()
    names = (b"WARC-Target-URI", b"WARC-Date", b"Content-Type", b"Content-Length")
    for name, value in zip(names, line.groups(), strict=True):
        headers.set_bytes(name, bytes(value))
    headers["WARC-Type"] = "warcinfo" if line[1].startswith(b"filedesc") else "response"
    return headers, line.end()


class Framing(NamedTuple):
    start: re.Pattern[bytes]
    headers: Callable[[bytes | bytearray], tuple[HeaderMap, int]]
    end: re.Pattern[bytes]


WARC = Framing(
    re.compile(rb"WARC/[01]\.\d{1,2}\r?\n"),
    parse_headers,
    re.compile(rb"\r\n\r\n|\s{0,16}(?:WARC/|\Z)"),
)
ARC = Framing(_ARC_LINE, _arc_headers, re.compile(rb"\r?\n|\Z|" + _ARC_LINE.pattern))


def read_frames(stream: Stream, part: Slice, framing: Framing, max_bytes: int) -> Iterator[Frame]:
    """A slice runs from its first record that starts a gzip member to the next slice's."""
    is_ours = part.start == 0
    is_reported = False  # the bytes up to the next record belong to a frame that was yielded
    while True:
        problem: Frame | None = None
        if stream.skip_to(_FILLED):
            stream.fill(MAX_HEADER_BYTES)
            place = stream.place()
            if not framing.start.match(stream.window):
                problem = Frame(sum(place), HeaderMap(), _damaged("no record starts here"))
                stream.skip_to(framing.start)
            elif place.member >= part.end and (place.within == 0 or not is_ours):
                return
            else:
                is_ours = is_ours or place.within == 0
                frame = _take_frame(stream, place, framing, max_bytes)
                is_reported = isinstance(frame.block, Removal)
                if is_ours:
                    yield frame
        elif (damage := stream.resume()) and (is_ours or damage.member < part.end):
            problem = Frame(damage.member, HeaderMap(), damage.removal())
        else:
            return
        if problem and is_ours and not is_reported:
            is_reported = True
            yield problem


def _take_frame(stream: Stream, place: Place, framing: Framing, max_bytes: int) -> Frame:
    """Moves past a sound record, or else only past its headers, whose length may be a lie."""
    offset = sum(place)
    try:
        headers, size = framing.headers(stream.window)
    except ValueError as error:
        stream.drop(1)
        return Frame(
            offset, HeaderMap(), stream.damage.removal() if stream.damage else _damaged(error)
        )
    stream.drop(size)
    declared = (headers.get("Content-Length") or "").strip()
    if not re.fullmatch("[0-9]{1,18}", declared):
        return Frame(offset, headers, _damaged("no Content-Length"))
    length = int(declared)
    if length > (limit := size_limit(stream.window, max_bytes)) + MAX_HEADER_BYTES:
        return Frame(offset, headers, too_large(length, limit))

    stream.fill(length + MAX_HEADER_BYTES)
    if doubt := stream.doubt(length):
        return Frame(offset, headers, doubt)
    damage, is_short = stream.damage, len(stream.window) < length
    if damage and is_short:
        return Frame(offset, headers, damage.removal())
    if is_short:
        detail = f"{len(stream.window)} of {length} bytes"
        return Frame(offset, headers, Removal("cut_off", detail))
    if not framing.end.match(stream.window, length):
        return Frame(offset, headers, _damaged("the record does not end at its Content-Length"))
    block = bytes(memoryview(stream.window)[:length])
    stream.drop(length)
    return Frame(offset, headers, block)


def _damaged(cause: object) -> Removal:
    return Removal("damaged", str(cause))
