"""Blocks to plain text, with the spans of its code and math."""

from transforms.html.page cimport CODE, Block

import re

from transforms.html.code import settle
from transforms.html.flow import flow
from transforms.html.marks import LITERAL, MATH, SCRIPT_END
from transforms.text.content import Content, Span

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_NUMBERED = re.compile(r"[(\[#]?(?:\d{1,3}|[a-z])[.)\]:、](?!\d|[a-z]\.)|\d{1,3}$|Step \d")
_LINE_ENDS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")


cdef Py_UCS4 MATH_MARK = MATH, CODE_MARK = LITERAL, RAISED_MARK = SCRIPT_END


def render(list blocks not None, delimiters):
    cdef list lines = [], spans = []
    cdef Py_ssize_t offset = 0
    cdef Block block
    cdef str text, initials = delimiters.initials
    for block in settle(blocks) if _has_code(blocks) else blocks:
        if block.kind == CODE:
            text = _printable_code(block.text)
            if not text.strip():
                continue
            spans.append(Span(offset, offset + len(text), "code"))
        else:
            text = block.text
            text = flow(delimiters.mark(text) if _may_be_math(text, initials) else text)
            if block.number and text and not _NUMBERED.match(text):
                text = f"{block.number}. {text}"
            if MATH_MARK in text:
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


cdef bint _has_code(list blocks) except -1:
    cdef Block block
    for block in blocks:
        if block.kind == CODE or (block.text and block.text[0] == CODE_MARK):
            return True
    return False


cdef bint _may_be_math(str text, str initials) except -1:
    cdef Py_UCS4 initial
    for initial in initials:
        if initial in text:
            return True
    return RAISED_MARK in text


cdef str _printable_code(str code):
    if code.replace("\n", "").isprintable():
        return code
    return _CONTROLS.sub("", _LINE_ENDS.sub("\n", code)).strip("\n")
