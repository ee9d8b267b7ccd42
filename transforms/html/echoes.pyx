"""How many of a block's words stand elsewhere on its page. Words are hashed, and may collide."""

cimport cython
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.string cimport memcpy

from transforms.html import phrases

cdef enum:
    TITLE = 1
    DESCRIPTION = 2
    PEAK = 4
    CUE = 8
    MIN_LETTERS = 4
    MAX_LETTERS = 6  # the rest is mostly inflection
    SAMPLE = 600

cdef unsigned char[0x2001] IS_LETTER = [
    chr(point).isalnum() if point < 0x80 else 0xC0 <= point < 0x2000 for point in range(0x2001)
]


@cython.final
cdef class Echoes:
    def __init__(self, str title not None, str description not None, list peak not None):
        memcpy(self.seen, CUES.seen, sizeof(self.seen))
        self.title_words = self.read(title, TITLE).words
        self.description_words = self.read(description, DESCRIPTION).words
        for text in peak:
            self.read(text, PEAK)

    cdef Echo read(self, str text, int source) noexcept:
        """`source` is 0 for a block. Two CJK characters in a row count as a word."""
        cdef unsigned int[SAMPLE + 2] words
        cdef unsigned int word = 0, before = 0, point, last = 0, slot, letters = 0, is_letter
        cdef Py_ssize_t i, count = 0, length = min(len(text), SAMPLE)
        cdef void* data = PyUnicode_DATA(text)
        cdef int width = PyUnicode_KIND(text)
        for i in range(length):  # with few branches: where words end cannot be predicted
            point = <unsigned int>PyUnicode_READ(width, data, i)
            if point - 0x3040 < 0xD800 - 0x3040:
                words[count], count, last = point * 65599 + last, count + (last > 0), point
                word = letters = 0
                continue
            is_letter = IS_LETTER[min(point, 0x2000)]
            words[count], last = word, 0
            count += (letters >= MIN_LETTERS) & (1 - is_letter)
            word = (word + (word * 65598 + (point | 0x20) & -(letters < MAX_LETTERS))) & -is_letter
            letters = (letters + 1) & -is_letter
        words[count] = word
        cdef Echo echo = Echo(count + (letters >= MIN_LETTERS), 0, 0, 0, 0, 0)
        for word in words[: echo.words]:
            slot = word * 0x9E3779B1U >> 18
            echo.in_title += self.seen[slot] & TITLE
            echo.in_description += self.seen[slot] & DESCRIPTION > 0
            echo.in_peak += self.seen[slot] & PEAK > 0
            echo.cues += self.seen[slot] & CUE > 0
            self.seen[slot] |= source
            if not source:
                slot, before = (word + 31 * before) * 0x9E3779B1U >> 14, word
                echo.repeated += self.pairs[slot >> 3] >> (slot & 7) & 1
                self.pairs[slot >> 3] |= 1 << (slot & 7)
        return echo


cdef Echoes CUES = Echoes.__new__(Echoes)
for cue in phrases.CUES.split():
    CUES.read(cue, CUE)
