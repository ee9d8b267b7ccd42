"""Gathers text into blocks."""

from transforms.html.page cimport TEXT, Block, Page


cdef class Builder:
    def __init__(self):
        self.page, self.parts, self.open_nodes, self.lead = Page(), [], [], ""

    cpdef flush(self, int kind=TEXT):
        if not self.parts:
            return
        cdef Block block = Block.__new__(Block)
        block.text, block.kind, block.label = "".join(self.parts), kind, self.lead
        block.linked, block.emphasised, block.images = self.linked, self.emphasised, self.images
        block.hidden = self.hidden_from > 0
        self.page.blocks.append(block)
        del self.parts[:]
        self.linked = self.emphasised = self.images = 0
        self.lead = ""
