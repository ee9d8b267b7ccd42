"""A page as flat lists: blocks of text, and the boxes that group them."""

cimport cython

from transforms.html.marks import BREAK, CELL

cdef int MAX_COLUMNS = 32  # how far to the right spans count
cdef int MAX_REPEATED = 40  # characters of a cell that stands again in each row that it spans


@cython.final
@cython.no_gc
cdef class Block:
    def __init__(self, str text not None, int kind, str label not None):
        self.text, self.kind, self.label, self.number = text, kind, label, ""

    def __copy__(self):
        copy = Block(self.text, self.kind, self.label)
        copy.linked, copy.emphasised = self.linked, self.emphasised
        copy.images, copy.hidden = self.images, self.hidden
        copy.hints, copy.path, copy.number = self.hints, self.path, self.number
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
        self.scripts, self.literals, self.data, self.types = [], [], [], []
        self.description = self.address = ""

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

    cdef join_row(self, list cells, dict spans):
        """Makes one block of a row of data. The cells of a table that lays out a page stay apart.

        A cell is a range of blocks, a colspan and a rowspan. The last one ends the page so far.
        `spans` holds the cells that reach down from earlier rows, and is brought up to date.
        """
        cdef int first = cells[0][0]
        cdef Block block, row
        inside = self.blocks[first:]
        is_data = inside and all([cell[1] - cell[0] <= 2 for cell in cells])
        for block in inside if is_data else ():
            if block.kind != TEXT or block.text.count(BREAK) > 3 or len(block.text) > 1500:
                is_data = False
        texts = _columns(self.blocks, cells, spans, is_data)
        if not is_data or len(texts) < 2:
            return
        row = Block(CELL.join(texts).replace(BREAK, " "), TEXT, inside[0].label)
        row.hints, row.path = inside[0].hints, inside[0].path
        row.hidden = True
        for block in inside:
            row.linked += block.linked
            row.emphasised += block.emphasised
            row.images += block.images
            row.hidden &= block.hidden
        self.blocks[first:] = [row]
        while self.boxes and self.boxes[-1].start >= first:
            self.boxes.pop()


cdef list _columns(list blocks, list cells, dict spans, bint is_data):
    """The text in each column of a row."""
    cdef dict above = spans.copy()
    cdef list texts = []
    spans.clear()
    spans.update({column: (rows - 1, text) for column, (rows, text) in above.items() if rows > 1})
    for start, end, columns, rows in cells:
        while len(texts) in above:
            texts.append(above[len(texts)][1])
        text = " ".join([block.text for block in blocks[start:end]]) if is_data else ""
        for _ in range(columns if len(texts) + columns <= MAX_COLUMNS else 1):
            if rows > 1 and len(texts) < MAX_COLUMNS:
                spans[len(texts)] = rows - 1, text.strip() * (len(text.strip()) <= MAX_REPEATED)
            texts.append(text)
            text = ""
    while len(texts) in above:
        texts.append(above[len(texts)][1])
    return texts[:1] if len(cells) == 1 and not above else texts
