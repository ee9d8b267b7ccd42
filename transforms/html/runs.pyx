"""Adds the blocks that kept text needs to be whole. Word F1 hardly sees them; readers do."""

cimport cython

from transforms.html.feature_table cimport BlockFeatures
from transforms.html.features cimport Features
from transforms.html.page cimport Block

from transforms.html import phrases
from transforms.html.hints import Hint

cdef double PLAUSIBLE = 0.25  # a chance above which a block is kept if its neighbours are
cdef double POSSIBLE = 0.03  # the same for a paragraph that stands where the main text's do
cdef int MAX_GAP = 3
cdef int MAX_BYLINE = 7  # blocks that may stand between a headline and its text
cdef int MAX_BREAK = 12  # blocks of figures and adverts that may interrupt a text
cdef int SENTENCE = 60  # letters
cdef int ASIDE = Hint.ADVERT | Hint.CAPTION, INGREDIENTS = Hint.INGREDIENTS, LEAD = Hint.LEAD

cdef struct Peers:
    double letters, kept, lost
    int posts, last


cdef complete(list blocks, Features seen, const double[::1] chance, unsigned char[::1] keep):
    cdef _Runs runs = _Runs.__new__(_Runs)
    runs.blocks, runs.count, runs.chance, runs.keep = blocks, len(blocks), chance, keep
    runs.size, runs.level, runs.peers, runs.box = seen.size, seen.level, seen.peers, seen.box
    runs.rows, runs.memory = seen.blocks, bytearray(len(blocks) * sizeof(Peers))
    runs.groups = <Peers*><char*>runs.memory
    runs.add_paragraphs()
    runs.add_ending()
    runs.add_replies()
    runs.close_gaps()
    runs.add_lead()
    runs.add_ingredients()


@cython.final
cdef class _Runs:
    cdef list blocks
    cdef int count
    cdef const double[::1] chance, size
    cdef const int[::1] level, peers, box
    cdef const float[:, ::1] rows
    cdef unsigned char[::1] keep
    cdef bytearray memory
    cdef Peers* groups

    cdef const BlockFeatures* of(self, int i) noexcept:
        return <const BlockFeatures*>&self.rows[i, 0]

    cdef bint is_prose(self, int i) noexcept:
        is_aside = (<Block>self.blocks[i]).hints & ASIDE
        return self.chance[i] > 0 and self.of(i).link_share < 0.5 and not is_aside

    cdef bint is_paragraph(self, int i) noexcept:
        return self.size[i] >= SENTENCE and self.is_prose(i) and not self.level[i]

    cdef add_paragraphs(self):
        """The peers of the main text's paragraphs, between them or soon after."""
        cdef int i, last = -1, end = 0, main = 0
        for i in range(self.count):
            self.groups[self.peers[i]].letters += self.size[i] * self.keep[i]
            if self.keep[i] and self.groups[self.peers[i]].letters >= self.groups[main].letters:
                main, end = self.peers[i], i
        for i in range(self.count):
            if self.peers[i] != main:
                continue
            if not self.keep[i] and last >= 0 and self.is_paragraph(i) and self.of(i).ends_sentence:
                if i < end or (i - last <= MAX_BREAK and self.size[i] >= 2 * SENTENCE):
                    self.keep[i] = self.box[i] == self.box[last] or self.chance[i] > POSSIBLE
            if self.keep[i]:
                last = i

    cdef add_ending(self):
        """A plain paragraph in a box of its own, behind a figure or an advert."""
        cdef int i, last = self.count - 1
        while last >= 0 and not (self.keep[last] and self.size[last] >= 2 * SENTENCE):
            last -= 1
        for i in range(last + 1, min(last + 1 + MAX_BREAK, self.count) if last >= 0 else 0):
            if self.size[i] >= 2 * SENTENCE and self.is_paragraph(i):
                own = self.of(i)
                is_plain = not (own.has_link or own.emphasis_share or own.images or own.cues)
                if is_plain and own.ends_sentence and not self.level[i - 1]:
                    self.keep[i] |= self.chance[i] > POSSIBLE / 3
                return

    cdef add_replies(self):
        """Where most of a thread's posts are kept, so are the others, however short."""
        cdef int i
        cdef Peers* peers
        cdef double total = 0
        for i in range(self.count):
            peers = &self.groups[self.peers[i]]
            peers.posts += not peers.posts or self.box[i] != self.box[peers.last]
            peers.last = i
            if self.keep[i]:
                peers.kept += self.size[i]
                total += self.size[i]
            else:
                peers.lost += self.size[i]
        for i in range(self.count):
            peers = &self.groups[self.peers[i]]
            if peers.posts > 2 and peers.kept > max(total / 3, peers.lost):
                self.keep[i] |= self.size[i] < 2 * SENTENCE and self.is_prose(i)

    cdef close_gaps(self):
        """Short gaps in kept text, and the headings over it."""
        cdef int i, reach, before = -self.count - MAX_GAP, after = -1
        for i in range(self.count):
            while after < i or (after < self.count and not self.keep[after]):
                after += 1
            if after == i:
                before = i
            elif after < self.count and self.chance[i] > PLAUSIBLE / (1 + (self.level[i] > 0)):
                reach = MAX_BYLINE + 1 if self.level[i] == 1 else self.level[i] > 0
                self.keep[i] = after - before <= MAX_GAP + 1 or after - i <= reach

    cdef add_lead(self):
        """The first sentence under the headline, if the text follows."""
        cdef int i, title = 0, lead = -1
        while title < self.count and self.of(title).side_of_title < 0:
            title += 1
        if title == self.count or not (self.level[title] or self.of(title).is_like_title):
            return
        for i in range(title + 1, min(title + 1 + 3 * MAX_BYLINE, self.count)):
            if self.keep[i] and self.is_paragraph(i):
                if lead >= 0:
                    self.keep[lead] = True
                return
            if lead < 0 and i - title <= MAX_BYLINE and self.is_prose(i):
                if (<Block>self.blocks[i]).hints & LEAD and self.size[i] >= SENTENCE / 2:
                    lead = i
                elif self.of(i).capital_share + self.of(i).digit_share < 0.12:
                    lead = i if self.size[i] >= SENTENCE else -1

    cdef add_ingredients(self):
        """A recipe's, which may be links in a side bar, with their heading."""
        cdef int i, end, start = 0
        while start < self.count:
            end = start + 1
            while end < self.count and self.peers[end] == self.peers[start]:
                end += 1
            if not (self.keep[start] and self.keep[end - 1]) and self.are_ingredients(start, end):
                for i in range(start - (start and self.level[start - 1] > 0), end):
                    self.keep[i] |= self.chance[i] > 0
            start = end

    cdef bint are_ingredients(self, int start, int end) except -1:
        """By their class, their heading or their amounts. Links alone are a menu of foods."""
        cdef int i, counted = 0, measured = 0
        cdef bint is_named = (<Block>self.blocks[start]).hints & INGREDIENTS
        if end - start < 2 and not self.of(start).breaks:
            return is_named and self.of(start).digit_share > 0
        cdef str text
        for i in range(start, end):
            if self.of(i).digit_share > 0 and _opens_with_a_number((<Block>self.blocks[i]).text):
                text, counted = (<Block>self.blocks[i]).text[:99].lstrip(), counted + 1
                if self.of(i).link_share < 1 and phrases.QUANTITY.match(text.lower()):
                    measured += 1
        if measured and counted >= 3 and 2 * counted >= end - start:
            return True
        if not counted and self.of(start).link_share > 0.9:
            return False
        if is_named or not start or self.size[start - 1] > SENTENCE:
            return is_named
        heading = (<Block>self.blocks[start - 1]).text[:200].strip().lower()
        return phrases.INGREDIENTS.fullmatch(heading) is not None


cdef bint _opens_with_a_number(str text) noexcept:
    cdef Py_UCS4 character
    for character in text:
        if not character.isspace():
            return character.isnumeric()
    return False
