"""How many of a block's words stand elsewhere on its page. Words are hashed, and may collide."""

cimport cython

cdef enum:
    TITLE = 1
    DESCRIPTION = 2
    PEAK = 4
    MIN_LETTERS = 4
    MAX_LETTERS = 6  # the rest is mostly inflection
    SAMPLE = 600


@cython.final
cdef class Echoes:
    def __init__(self, str title not None, str description not None, list peak not None):
        self.title_words = self.read(title, TITLE).words
        self.description_words = self.read(description, DESCRIPTION).words
        for text in peak:
            self.read(text, PEAK)

    @cython.boundscheck(False)
    @cython.wraparound(False)
    cdef Echo read(self, str text, int source) noexcept:
        """`source` is 0 for a block. Two CJK characters in a row count as a word."""
        cdef Echo echo = Echo(0, 0, 0, 0, 0)
        cdef unsigned int word = 0, before = 0, point, last = 0, slot
        cdef Py_ssize_t i, letters = 0, length = min(len(text), SAMPLE)
        for i in range(length + 1):
            point = <unsigned int><Py_UCS4>text[i] if i < length else 0
            if 0x3040 <= point < 0xD800:
                word, letters, last = point * 65599 + last, MIN_LETTERS * (last > 0), point
            elif (point | 0x20) - 97 < 26 or point - 48 < 10 or 0xC0 <= point < 0x2000:
                if letters < MAX_LETTERS:
                    word = word * 65599 + (point | 0x20)
                letters, last = letters + 1, 0
                continue
            else:
                last = 0
            if letters >= MIN_LETTERS:
                slot = word * 0x9E3779B1U >> 18
                echo.words += 1
                echo.in_title += self.seen[slot] & TITLE
                echo.in_description += self.seen[slot] & DESCRIPTION > 0
                echo.in_peak += self.seen[slot] & PEAK > 0
                self.seen[slot] |= source
                if not source:
                    slot, before = (word + 31 * before) * 0x9E3779B1U >> 14, word
                    echo.repeated += self.pairs[slot >> 3] >> (slot & 7) & 1
                    self.pairs[slot >> 3] |= 1 << (slot & 7)
            word = letters = 0
        return echo
