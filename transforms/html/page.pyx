"""A page as flat lists: blocks of text, and the boxes that group them."""

cimport cython

from transforms.html.marks import BREAK, CELL


@cython.final
@cython.no_gc
cdef class Block:
    def __init__(self, str text not None, int kind, str label not None):
        self.text, self.kind, self.label = text, kind, label

    def __copy__(self):
        copy = Block(self.text, self.kind, self.label)
        copy.linked, copy.emphasised = self.linked, self.emphasised
        copy.images, copy.hidden = self.images, self.hidden
        return copy


@cython.final
@cython.no_gc
cdef class Box:
    def __init__(self, str label not None, int start, int end):
        self.label, self.start, self.end = label, start, end


@cython.final
cdef class Page:
    def __init__(self, str title="", blocks=(), boxes=()):
        self.title, self.blocks, self.boxes = title, list(blocks), list(boxes)
        self.scripts, self.literals = [], []

    cpdef close(self, str label, int start):
        cdef int end = len(self.blocks)
        cdef Block block
        cdef Box box = self.boxes[-1] if self.boxes else None
        if end - start == 1:
            block = self.blocks[start]
            block.label = f"{label} {block.label}"
        elif box is not None and box.start == start and box.end == end:
            box.label = f"{label} {box.label}"
        else:
            self.boxes.append(Box(label, start, end))

    cdef join_row(self, list cells):
        """Makes one block of a row of data. The cells of a table that lays out a page stay apart.

        `cells` are ranges of blocks, and the last one ends the page so far.
        """
        cdef int start, end, first = cells[0][0]
        cdef Block block, row
        if len(self.blocks) == first or any([end - start > 2 for start, end in cells]):
            return
        inside = self.blocks[first:]
        for block in inside:
            if block.kind != TEXT or block.text.count(BREAK) > 3 or len(block.text) > 1500:
                return
        texts = [" ".join([block.text for block in self.blocks[start:end]]) for start, end in cells]
        row = Block(CELL.join(texts).replace(BREAK, " "), TEXT, inside[0].label)
        row.hidden = True
        for block in inside:
            row.linked += block.linked
            row.emphasised += block.emphasised
            row.images += block.images
            row.hidden &= block.hidden
        self.blocks[first:] = [row]
        while self.boxes and self.boxes[-1].start >= first:
            self.boxes.pop()
