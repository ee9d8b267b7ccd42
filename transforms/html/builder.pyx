"""Gathers text into blocks."""

from transforms.html.page cimport TEXT, Block, Page

import re

from transforms.html.marks import GAP, SEAM

cdef int MAX_SEARCHES = 6  # how many of an element's ancestors may have looked through it
_SMALL_CAPS = re.compile(r"[A-Z]+ [A-Z]{2}")


cdef class Builder:
    def __init__(self):
        self.page, self.parts, self.lead = Page(), [], ""

    cpdef flush(self, int kind=TEXT):
        if not self.parts:
            return
        cdef Block block = Block.__new__(Block)
        block.text, block.kind, block.label = "".join(self.parts), kind, self.lead
        block.linked, block.emphasised, block.images = self.linked, self.emphasised, self.images
        block.hidden, block.hints, block.path, block.number = self.hidden, self.hints, self.path, ""
        cdef list blocks = self.page.blocks
        if blocks and kind == TEXT and _is_drop_cap(blocks[-1], block):
            is_word = block.text.startswith(" ") and not block.text.startswith("  ")
            block.text = (<Block>blocks[-1]).text.strip() + " " * is_word + block.text.lstrip()
            (<Block>blocks[-1]).text = SEAM  # boxes count on its place
        blocks.append(block)
        del self.parts[:]
        self.linked = self.emphasised = self.images = 0
        self.lead = ""

    cpdef add_block(self, str text, int kind, str lead):
        self.flush()
        if text.strip():
            self.parts.append(text)
            self.lead = lead
            self.flush(kind)

    cpdef separate(self):
        if self.parts:
            self.parts.append(GAP)

    cpdef bint may_search(self) noexcept:
        self.searches += 1
        return self.searches <= MAX_SEARCHES


cdef bint _is_drop_cap(Block before, Block block) except -1:
    """Whether a block is the first letter of the next, and not a glossary's or an avatar's."""
    if len(before.text) > 40 or len(block.text) < 16 or before.kind != TEXT or before.linked:
        return False
    letter = before.text.strip().lstrip("\"'“‘„«")
    if len(letter) != 1 or not letter.isupper() or before.hidden != block.hidden:
        return False
    if 2 * block.linked > len(block.text) or before.label.startswith(("h", "dt", "li", "t")):
        return False
    start = block.text[:200].lstrip()
    return start[:1].islower() or _SMALL_CAPS.match(start) or "drop" in before.label.lower()
