# cython: initializedcheck=False
"""Measures a page's blocks and boxes, and finds its title and its densest prose."""

cimport cython

from transforms.html cimport words
from transforms.html.echoes cimport Echoes
from transforms.html.page cimport CODE, MENU, Block, Box, Page

import numpy as np

cdef enum:
    OPENING = 32  # characters of a block that the model reads as words


cdef class Survey:
    def __init__(self, Page page):
        self.blocks, self.count = page.blocks, len(page.blocks)
        self.texts = [(<Block?>block).text.strip() for block in page.blocks]
        cdef int[:, ::1] columns = np.zeros((6, self.count), np.intc)
        self.box, self.block_label = columns[0], columns[1]
        self.opening, self.peers = columns[2], columns[3]
        self.heading, self.level = columns[4], columns[5]
        columns = np.zeros((4, len(page.boxes)), np.intc)
        self.parent, self.start = columns[0], columns[1]
        self.end, self.box_label = columns[2], columns[3]
        self.block_memory = bytearray((self.count + 1) * sizeof(BlockFacts))
        self.box_memory = bytearray(len(page.boxes) * sizeof(BoxFacts))
        self.kin_memory = bytearray((3 * self.count + len(page.boxes)) * sizeof(Kin))
        self.facts = <BlockFacts*><char*>self.block_memory
        self.boxes = <BoxFacts*><char*>self.box_memory
        self.kin = <Kin*><char*>self.kin_memory
        self.paths = self.kin + 2 * self.count + len(page.boxes)

        cdef dict labels = {}
        self.read_tree(page.boxes, labels)
        self.read_labels(labels)
        self.read_blocks(page.title.strip()[:300])
        self.add_up_boxes()
        self.read_echoes(page)
        self.genres = page.genres

    cdef read_tree(self, list boxes, dict labels):
        cdef Box box
        cdef int number, block
        if not boxes or (boxes[-1].start, boxes[-1].end) != (0, self.count):
            raise ValueError("a page's last box must hold all its blocks")
        for number, box in enumerate(boxes[::-1]):
            if not 0 <= box.start < box.end <= self.count:
                raise ValueError("a box must hold some of its page's blocks")
            self.parent[number] = self.box[box.start]
            self.start[number], self.end[number] = box.start, box.end
            self.box_label[number] = labels.setdefault(box.label, len(labels))
            for block in range(box.start, box.end):
                self.box[block] = number

    cdef read_labels(self, dict labels):
        """Numbers the distinct labels, and after them the distinct openings."""
        cdef Block block
        cdef str text
        cdef int i
        cdef dict openings = {}, paths = {}
        for i, block in enumerate(self.blocks):
            self.block_label[i] = labels.setdefault(block.label, len(labels))
            self.peers[i] = paths.setdefault(block.path, len(paths))
        self.label_count = len(labels)
        for i, text in enumerate(self.texts):
            kin = &self.kin[self.block_label[i]]
            kin.level = kin.level or 1 + _heading_level((<Block>self.blocks[i]).label)
            self.level[i] = kin.level - 1
            self.heading[i] = i if self.level[i] or not i else self.heading[i - 1]
            self.opening[i] = openings.setdefault(text[:OPENING], len(labels) + len(openings))
        self.bags = [*labels, *[text.lower() for text in openings]]

    cdef read_blocks(self, str title):
        cdef Block block
        cdef BlockFacts* facts
        cdef Amounts* own
        cdef str text
        cdef int i, kind
        cdef double headline, best_headline = 0
        for i, block in enumerate(self.blocks):
            text, facts, own = self.texts[i], &self.facts[i], &self.facts[i].own
            words.count_classes(text, facts.classes)
            facts.characters = 1
            for kind in range(words.LOWER, words.CLASSES):
                facts.characters += facts.classes[kind]
            facts.ending = _ending(text)
            facts.is_first = not self.kin[self.opening[i]].blocks
            if len(title) < 4 * len(text) < 4 * (len(title) + 20):
                facts.is_title = text in title or title in text

            own.size = facts.characters + 1.5 * facts.classes[words.WIDE]
            own.link_share = min(<double>block.linked / facts.characters + (block.kind == MENU), 1)
            own.plain = own.size * (1 - own.link_share)
            own.prose = own.plain * min(own.size / 120, 1) + 0.01
            own.images, own.code, own.hidden = block.images, block.kind == CODE, block.hidden
            own.headings = self.level[i] > 0
            own.headlines = self.level[i] == 1
            own.repeated = 0 if facts.is_first else own.size
            self.facts[i + 1].before = _plus(&facts.before, own, 1)

            self.kin[self.opening[i]].blocks += 1
            self.kin[self.block_label[i]].blocks += 1
            self.kin[self.block_label[i]].block_prose += own.prose
            self.paths[self.peers[i]].blocks += 1
            self.paths[self.peers[i]].block_prose += own.prose
            self.paths[self.peers[i]].link_share += own.link_share
            self.boxes[self.box[i]].votes += own.prose
            headline = (facts.is_title + (self.level[i] == 1)) * (1.5 - own.link_share)
            headline *= min(own.size, 20)
            if headline > best_headline:
                best_headline, self.title_at, self.has_title = headline, i, True

    cdef add_up_boxes(self):
        """The best box has the most votes, and the peak is its longest paragraph."""
        cdef BoxFacts* box
        cdef int b, i, which
        cdef double most = 0
        for b in range(len(self.parent)):
            box = &self.boxes[b]
            box.inside = _plus(
                &self.facts[self.end[b]].before, &self.facts[self.start[b]].before, -1
            )
            box.depth = self.boxes[self.parent[b]].depth + 1
            self.boxes[self.parent[b]].children += 1
            self.kin[self.box_label[b]].boxes += 1
            self.kin[self.box_label[b]].box_prose += box.inside.prose
            if box.votes > self.boxes[self.best].votes:
                self.best = b
        for i in range(self.count):
            if self.box[i] == self.best and self.facts[i].own.prose > most:
                most, self.peak = self.facts[i].own.prose, i
        for which, i in enumerate((self.title_at, self.peak)):
            for b in range(len(self.parent)):
                holds = self.start[b] <= i < self.end[b]
                self.boxes[b].shared[which] = (
                    b if holds else self.boxes[self.parent[b]].shared[which]
                )

    cdef read_echoes(self, Page page):
        cdef int i
        cdef double likeness, most = 0.4
        peak = [self.texts[i] for i in range(self.count) if self.peers[i] == self.peers[self.peak]]
        headline = self.texts[self.title_at][:200] if self.has_title else ""
        self.echoes = Echoes(f"{page.title[:200]} {headline}", page.description, peak[:8])
        self.summary = -1
        for i in range(self.count):
            self.facts[i].echo = echo = self.echoes.read(self.texts[i], 0)
            likeness = min(echo.in_description / (self.echoes.description_words + 2.0), 1)
            if likeness > most:
                most, self.summary = likeness, i


cdef inline Amounts _plus(Amounts* one, Amounts* other, double factor) noexcept:
    cdef Amounts total
    cdef size_t i
    for i in range(sizeof(Amounts) // sizeof(double)):
        (<double*>&total)[i] = (<double*>one)[i] + factor * (<double*>other)[i]
    return total


cdef int _ending(str text) except -1:
    """1 for a sentence's end, 2 for a colon, 3 for an ellipsis, 4 for an arrow, and else 0."""
    cdef Py_UCS4 last = text[-1] if text else " "
    if last == "…" or (last in ".]" and text.endswith(("..", "…]"))):
        return 3
    return 1 if last in '.!?。！？"”।؟' else 2 if last in ":：" else 4 if last in "»›>→" else 0


@cython.boundscheck(False)
@cython.wraparound(False)
cdef int _heading_level(str label) except -1:
    cdef Py_ssize_t i, last = len(label) - 1
    for i in range(last):
        if (label[i] == "h") & (<unsigned int><Py_UCS4>label[i + 1] - 49 < 6):
            if (i == 0 or label[i - 1] == " ") and (i + 1 == last or label[i + 2] == " "):
                return min(ord(label[i + 1]) - ord("0"), 3)
    return 0
