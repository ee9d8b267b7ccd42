"""Blocks to plain text, with the spans of its code and math."""

import re

from transforms.html.code import settle
from transforms.html.delimiters import Delimiters
from transforms.html.flow import flow
from transforms.html.marks import MATH
from transforms.html.page import CODE, Block
from transforms.text.content import Content, Span

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_NUMBERED = re.compile(r"[(\[#]?(?:\d{1,3}|[a-z])[.)\]:、](?!\d|[a-z]\.)|\d{1,3}$|Step \d")
_LINE_ENDS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")


def render(blocks: list[Block], delimiters: Delimiters) -> Content:
    """Writes each block on lines of its own."""
    lines: list[str] = []
    spans: list[Span] = []
    offset = 0
    for block in settle(blocks):
        if block.kind == CODE:
            text = _printable_code(block.text)
            if not text.strip():
                continue
            spans.append(Span(offset, offset + len(text), "code"))
        else:
            text = flow(delimiters.mark(block.text))
            if block.number and text and not _NUMBERED.match(text):
                text = f"{block.number}. {text}"
            if MATH in text:
                pieces, position = text.split(MATH), offset
                for index, piece in enumerate(pieces):
                    if index % 2:
                        spans.append(Span(position, position + len(piece), "math"))
                    position += len(piece)
                text = "".join(pieces)
        if text:
            lines.append(text)
            offset += len(text) + 1
    return Content("\n".join(lines), tuple(spans))


def _printable_code(code: str) -> str:
    if code.replace("\n", "").isprintable():
        return code
    return _CONTROLS.sub("", _LINE_ENDS.sub("\n", code)).strip("\n")
