# cython: initializedcheck=False
"""What the model sees of a page: numbers for each block and box, and bags of words."""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t

from transforms.html cimport words
from transforms.html.echoes cimport Echo, Echoes
from transforms.html.feature_table cimport GENRES, BlockFeatures, BoxFeatures
from transforms.html.page cimport CODE, MENU, Block, Box, Page

import numpy as np

from transforms.html.hints import Hint

cdef enum:
    LOGS = 1024
    OPENING = 32  # characters of a block that the model reads as words

cdef int64_t IN_TEXT = 256**7  # sets the words of texts apart from those of labels
cdef int FOLDED = Hint.FOLDED
cdef float[LOGS] LOG_OF = np.log1p(np.arange(LOGS)) / 4

cdef struct Amounts:
    double prose, link_share, size, plain, images, code, repeated, hidden, headings, headlines

cdef struct BlockFacts:
    Amounts own
    Amounts before  # of all earlier blocks
    int[words.COUNTS] classes
    Echo echo
    int characters, ending
    bint is_title, is_first

cdef struct BoxFacts:
    Amounts inside
    double votes  # the prose of its own paragraphs, as in Readability
    int children, depth
    int[2] shared  # the smallest box that also holds the title, and the peak

cdef struct Kin:  # what has one label, one opening or one path
    int blocks, boxes
    int level  # of a heading, plus one
    double block_prose, box_prose, link_share


@cython.final
cdef class Features:
    pass


def features(Page page not None):
    return _Survey(page).features()


@cython.final
cdef class _Survey:
    cdef list blocks, texts, bags
    cdef int count, label_count, title_at, peak, best, summary, genres
    cdef Echoes echoes
    cdef bint has_title
    cdef int[::1] box, block_label, opening, peers, heading, level, parent, start, end, box_label
    cdef bytearray block_memory, box_memory, kin_memory
    cdef BlockFacts* facts
    cdef BoxFacts* boxes
    cdef Kin* kin
    cdef Kin* paths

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

    cdef Features features(self):
        cdef Features seen = Features.__new__(Features)
        seen.blocks = np.empty((self.count, sizeof(BlockFeatures) // sizeof(float)), np.float32)
        seen.boxes = np.empty((len(self.parent), sizeof(BoxFeatures) // sizeof(float)), np.float32)
        seen.size, seen.words = np.empty(self.count), self.word_keys()
        cdef int i
        for i in range(self.count):
            self.describe_block(i, <BlockFeatures*>&seen.blocks[i, 0])
            seen.size[i] = self.facts[i].own.size
        for i in range(len(self.parent)):
            self.describe_box(i, <BoxFeatures*>&seen.boxes[i, 0])
        seen.box, seen.block_label, seen.opening = self.box, self.block_label, self.opening
        seen.peers, seen.heading, seen.level = self.peers, self.heading, self.level
        seen.parent, seen.start, seen.end = self.parent, self.start, self.end
        seen.box_label = self.box_label
        return seen

    cdef describe_box(self, int b, BoxFeatures* row):
        cdef Amounts* inside = &self.boxes[b].inside
        cdef Amounts* page = &self.boxes[0].inside
        cdef Kin* kin = &self.kin[self.box_label[b]]
        cdef int genre, parent = self.parent[b], start = self.start[b], end = self.end[b]
        row.size = _log(inside.size)
        row.blocks = _log(end - start)
        row.mean_prose = _log(inside.prose / (end - start))
        row.images = _log(inside.images)
        row.code_blocks = _log(inside.code)
        row.kin = _log(kin.boxes)
        row.children = _log(self.boxes[b].children)
        row.prose_since_title = _log(self.prose_since_title(start))
        row.page_share = inside.size / page.size
        row.plain_share = inside.plain / inside.size
        row.prose_share = inside.prose / inside.size
        row.share_of_page_prose = inside.prose / page.prose
        row.share_of_parent_prose = inside.prose / (self.boxes[parent].inside.prose + 1)
        row.repeated_share = inside.repeated / inside.size
        row.hidden_share = inside.hidden / (end - start)
        row.votes = self.boxes[b].votes / self.boxes[self.best].votes
        row.kin_prose_share = min(kin.box_prose / page.prose, 1)
        row.prose_before = self.facts[start].before.prose / page.prose
        row.prose_to_end = self.facts[end].before.prose / page.prose
        row.is_after_title = start > self.title_at
        row.holds_title = self.has_title and start <= self.title_at < end
        row.opens_parent = start == self.start[parent]
        row.closes_parent = end == self.end[parent]
        row.holds_peak = start <= self.peak < end
        row.holds_summary = start <= self.summary < end
        row.opens_with_heading = self.level[start] > 0
        row.opens_with_link = self.facts[start].own.link_share
        row.heading_share = inside.headings / (end - start)
        row.link_block_share = inside.link_share / (end - start)
        for genre in range(GENRES):
            row.is_of_genre[genre] = self.genres >> genre & 1

    cdef describe_block(self, int i, BlockFeatures* row):
        cdef Block block = self.blocks[i]
        cdef BlockFacts* facts = &self.facts[i]
        cdef Amounts* page = &self.boxes[0].inside
        cdef Kin* kin = &self.kin[self.block_label[i]]
        cdef Kin* peers = &self.paths[self.peers[i]]
        cdef Echo* echo = &facts.echo
        cdef BlockFacts* title = &self.facts[self.title_at]
        cdef BoxFacts* with_title = &self.boxes[self.boxes[self.box[i]].shared[0]]
        cdef BoxFacts* with_peak = &self.boxes[self.boxes[self.box[i]].shared[1]]
        cdef double characters = facts.characters, links_before = facts.before.link_share
        cdef int level = self.level[i]
        cdef int description_words = self.echoes.description_words
        row.size = _log(facts.own.size)
        row.stops = _log(facts.classes[words.STOP])
        row.commas = _log(facts.classes[words.COMMA])
        row.breaks = _log(facts.classes[words.BREAKS])
        row.images = _log(block.images)
        row.same_openings = _log(self.kin[self.opening[i]].blocks - 1)
        row.kin = _log(kin.blocks)
        row.kin_mean_prose = _log(kin.block_prose / kin.blocks)
        row.levels_to_title = _log(self.boxes[self.box[self.title_at]].depth - with_title.depth)
        row.levels_to_peak = _log(self.boxes[self.box[self.peak]].depth - with_peak.depth)
        row.prose_since_title = _log(self.prose_since_title(i))
        row.links_to_title = _log(fabs(links_before - title.before.link_share))
        row.links_to_peak = _log(fabs(links_before - self.facts[self.peak].before.link_share))
        row.blocks_to_title = _log(abs(i - self.title_at))
        row.blocks_before_best = _log(max(self.start[self.best] - i, 0))
        row.blocks_after_best = _log(max(i + 1 - self.end[self.best], 0))
        row.page_prose = _log(page.prose)
        row.page_blocks = _log(self.count)
        row.peers = _log(peers.blocks)
        row.peers_mean_prose = _log(peers.block_prose / peers.blocks)
        row.blocks_since_heading = _log(i - self.heading[i])
        row.later_headlines = _log(max(facts.before.headlines - title.before.headlines - 1, 0))
        row.title_words = _log(echo.in_title)
        row.cues = _log(echo.cues)
        row.length = min(facts.own.size / 200, 1)
        row.page_share = sqrt(facts.own.size / page.size)
        row.link_share = facts.own.link_share
        row.has_link = facts.own.link_share > 0
        row.emphasis_share = min(block.emphasised / characters, 1)
        row.capital_share = facts.classes[words.UPPER] / characters
        row.digit_share = facts.classes[words.DIGIT] / characters
        row.sign_share = facts.classes[words.SIGN] / characters
        row.cjk_share = facts.classes[words.WIDE] / characters
        row.ends_sentence = facts.ending == 1
        row.ends_in_colon = facts.ending == 2
        row.ends_in_ellipsis = facts.ending == 3
        row.ends_in_arrow = facts.ending == 4
        row.is_h1 = level == 1
        row.is_h2 = level == 2
        row.is_lower_heading = level == 3
        row.is_row = facts.classes[words.CELLS] > 0
        row.has_math = facts.classes[words.FORMULAS] > 0
        row.is_code = block.kind == CODE
        row.is_menu = block.kind == MENU
        row.is_hidden = block.hidden
        row.is_like_title = facts.is_title
        row.is_first_opening = facts.is_first
        row.position = <double>i / self.count
        row.prose_before = facts.before.prose / page.prose
        row.kin_prose_share = kin.block_prose / page.prose
        row.side_of_title = self.has_title * ((i > self.title_at) - (i < self.title_at))
        row.prose_with_title = with_title.inside.prose / page.prose
        row.prose_with_peak = with_peak.inside.prose / page.prose
        row.page_plain_share = page.plain / page.size
        row.peers_prose_share = peers.block_prose / page.prose
        row.peers_link_share = peers.link_share / peers.blocks
        row.is_peer_of_peak = self.peers[i] == self.peers[self.peak]
        row.share_in_title = echo.in_title / (echo.words + 1.0)
        row.share_of_title = min(echo.in_title / (self.echoes.title_words + 1.0), 1)
        row.share_in_description = echo.in_description / (echo.words + 1.0)
        row.share_of_description = min(echo.in_description / (description_words + 1.0), 1)
        row.share_in_peak = echo.in_peak / (echo.words + 1.0)
        row.share_repeated = echo.repeated / (echo.words + 1.0)
        row.share_of_cues = echo.cues / (echo.words + 1.0)
        row.is_numbered = len(block.number) > 0
        row.is_folded = block.hints & FOLDED > 0

    cdef double prose_since_title(self, int i) noexcept:
        return max(self.facts[i].before.prose - self.facts[self.title_at].before.prose, 0)

    cdef int64_t[::1] word_keys(self):
        cdef Py_ssize_t most = 0
        for bag in self.bags:
            most += 1 + len(<str>bag)
        cdef int64_t[::1] view = np.empty(most, np.int64)
        cdef int64_t* end = &view[0]
        cdef int number
        for number, bag in enumerate(self.bags):
            end = words.add_keys(bag, IN_TEXT * (number >= self.label_count), end)
        return view[: end - &view[0]]


cdef inline float _log(double count) noexcept:
    """A quarter of log(1 + count), by a table, which is quick and the same everywhere."""
    cdef float halvings = 0
    while count >= LOGS - 1:
        count, halvings = (count + 1) / 16 - 1, halvings + 4
    cdef int whole = <int>count if count > 0 else 0
    cdef float step = LOG_OF[whole + 1] - LOG_OF[whole]
    return LOG_OF[whole] + (count - whole) * step + halvings * LOG_OF[1]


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
