# cython: initializedcheck=False
"""What the model sees of a page: numbers for each block and box, and bags of words."""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t

from transforms.html cimport words
from transforms.html.echoes cimport Echo
from transforms.html.feature_table cimport GENRES, BlockFeatures, BoxFeatures
from transforms.html.page cimport CODE, MENU, Block, Page
from transforms.html.survey cimport Amounts, BlockFacts, BoxFacts, Kin, Survey

import numpy as np

from transforms.html.hints import Hint

cdef enum:
    LOGS = 1024

cdef int64_t IN_TEXT = 256**7  # sets the words of texts apart from those of labels
cdef int FOLDED = Hint.FOLDED
cdef float[LOGS] LOG_OF = np.log1p(np.arange(LOGS)) / 4


@cython.final
cdef class Features:
    pass


def features(Page page not None):
    return _Description(page).features()


@cython.final
cdef class _Description(Survey):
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
