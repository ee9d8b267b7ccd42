"""Blocks to plain text, with the spans of its code and math."""

from transforms.html.page cimport CODE, Block

import re

from transforms.html.code_text import tidy
from transforms.html.flow import flow
from transforms.html.marks import LITERAL, MATH, SCRIPT_END, SEAM
from transforms.html.markup import COPY_LABELS
from transforms.text.content import Content, Span

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_NUMBERED = re.compile(r"[(\[#]?(?:\d{1,3}|[a-z])[.)\]:、](?!\d|[a-z]\.)|\d{1,3}$|Step \d")
_COUNTING = re.compile(r"1\W+2(?:\W+\d+)*\W*")
_LINE_ENDS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")


cdef Py_UCS4 MATH_MARK = MATH, CODE_MARK = LITERAL, RAISED_MARK = SCRIPT_END


def render(list blocks not None, delimiters):
    cdef list lines = [], spans = []
    cdef Py_ssize_t offset = 0
    cdef Block block
    cdef str text, initials = delimiters.initials
    cdef Py_ssize_t number
    blocks = _with_lines_joined(blocks)
    for number, block in enumerate(blocks):
        if block.kind == CODE:
            text = _printable_code(block.text)
            if not text.strip():
                continue
            spans.append(Span(offset, offset + len(text), "code"))
        elif _clings_to_code(blocks, number):
            continue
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


cdef list _with_lines_joined(list blocks):
    """Lines that are nothing but inline code, and follow each other, are a block of code."""
    cdef list joined = []
    cdef Py_ssize_t start = 0, end
    while start < len(blocks):
        end = start
        while end < len(blocks) and _is_code_line(blocks[end]):
            end += 1
        if end - start > 1:
            texts = [re.sub(f"[\n{LITERAL}{SEAM}]", "", block.text) for block in blocks[start:end]]
            joined.append(Block(tidy("\n".join([text.strip(" \t") for text in texts])), CODE, ""))
        else:
            joined.append(blocks[start])
        start = max(end, start + 1)
    return joined


cdef bint _is_code_line(Block block) except -1:
    if not (block.text and block.text[0] == CODE_MARK and block.label.startswith(("div ", "p "))):
        return False
    return not "".join(block.text.split(LITERAL)[::2]).replace(SEAM, "").strip()


cdef bint _clings_to_code(list blocks, Py_ssize_t at) except -1:
    """As the label of a button to copy it does, or a column of line numbers."""
    cdef Block before = blocks[max(at - 1, 0)], after = blocks[min(at + 1, len(blocks) - 1)]
    if before.kind != CODE and after.kind != CODE:
        return False
    text = (<Block>blocks[at]).text.strip().lower()
    return text in COPY_LABELS or _COUNTING.fullmatch(text) is not None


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
