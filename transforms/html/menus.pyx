"""Cuts what is plainly a menu down to its first words, while a page is pruned.

Menus hold a third of all elements. One that holds a headline or paragraphs may have been left open,
or wrap the page, and stays whole.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from transforms.html.needles cimport Needles
from transforms.html.scan cimport At, after_attributes, after_name, find, find_words, is_letter

from transforms.html import hints

cdef enum:
    SAMPLE = 300  # letters
    MIN_LINKS = 3
    LETTERS_PER_LINK = 100

cdef Needles IN_CLASS = Needles({1: hints.MENU_CLASSES}), IN_ROLE = Needles({1: hints.MENU_ROLES})
cdef Needles IN_A_LIST = Needles({1: ("menu", "nav"), 2: hints.MENU_CLASSES})
cdef bytes MARK = b" menu>"


cdef bint calls_it_a_menu(At value, At value_end, At end, bint is_role, bint is_list) noexcept:
    if value[0] in b"\"'":
        value, value_end = value + 1, value_end - 1
    if is_role:
        return IN_ROLE.find(<char*>value, value_end - value)
    if find_words(value, min(value_end + 19, end), b"mennavfoohea", 4, 3) >= value_end:
        return False
    return (IN_A_LIST if is_list else IN_CLASS).find(<char*>value, value_end - value)


@cython.final
cdef class Menus:
    """Follows the boxes that may be menus. Its places are in the pruned markup."""

    cdef void enter(self, uint64_t name, unsigned char* start, Py_ssize_t length) noexcept:
        """For each box. `start` is NULL unless it may be a menu; its name has this `length`."""
        cdef int i
        for i in range(self.count):
            self.open[i].nested += self.open[i].name == name
        if start and self.count < MAX_OPEN:
            self.open[self.count] = Candidate(name, 1, start, start + 1 + length, self.tally)
            self.count += 1

    cdef unsigned char* leave(self, uint64_t name, unsigned char* end_tag) noexcept:
        """Returns where the end tag belongs now, which is earlier if it closes a menu."""
        cdef Candidate* closed = NULL
        cdef int i
        for i in range(self.count):
            self.open[i].nested -= self.open[i].name == name
            if not self.open[i].nested or self.tally.divs < self.open[i].before.divs:
                closed, self.count = &self.open[i], i
                break
        if not closed or closed.nested or self.tally.content > closed.before.content:
            return end_tag
        cdef Py_ssize_t links = self.tally.links - closed.before.links, letters, size = 0, kept = 0
        cdef unsigned char[8 * SAMPLE] sample
        if links < MIN_LINKS:
            return end_tag
        letters = _read(closed.start, end_tag, sample, &size, &kept)
        if letters + self.tally.letters - closed.before.letters > LETTERS_PER_LINK * links:
            return end_tag
        if closed.name_end + len(MARK) + size > end_tag:
            return end_tag
        self.tally.letters += letters - kept
        self.tally.divs = closed.before.divs
        memcpy(closed.name_end, <char*>MARK, len(MARK))
        memcpy(closed.name_end + len(MARK), sample, size)
        return closed.name_end + len(MARK) + size


cdef Py_ssize_t _read(
    At at, At end, unsigned char* sample, Py_ssize_t* size, Py_ssize_t* kept
) noexcept:
    """Counts the letters between the tags, and writes out the first `kept` of them."""
    cdef Py_ssize_t letters = 0
    cdef bint is_apart
    cdef At following
    while at < end:
        if is_letter(at[1]):
            at = after_attributes(after_name(at + 1, end), end, 1000)
        at = min(find(at, end, b">") + 1, end)
        following, is_apart = find(at, end, b"<"), True
        while at < following:
            if at[0] <= b" ":
                is_apart = True
            else:
                letters += is_apart + (at[0] & 0xC0 != 0x80)
                if letters <= SAMPLE and size[0] < 8 * SAMPLE - 2:
                    sample[size[0]] = b" "
                    size[0] += is_apart and size[0] > 0
                    sample[size[0]], size[0], kept[0] = at[0], size[0] + 1, letters
                is_apart = False
            at += 1
    return letters
