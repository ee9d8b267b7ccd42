"""The loops of the shared model. Integers, or floats in a fixed order: all processors agree."""

cimport cython
from cpython.unicode cimport (
    Py_UNICODE_ISALPHA,
    Py_UNICODE_ISDECIMAL,
    Py_UNICODE_ISSPACE,
    Py_UNICODE_ISUPPER,
)
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

import numpy as np

cdef enum:
    TABLE_BITS = 20
    PREFIX = -1  # in place of a piece's number: only the start of longer ones
    SHORT_LINE = 30
    LONG_LINE = 150

COUNTS = (
    "letters", "capitals", "digits", "spaces", "stops", "commas", "dividers", "other_signs",
    "lines", "short_lines", "sentence_lines", "cut_lines", "in_long_lines", "in_sentence_lines",
)


cdef inline uint64_t _step(uint64_t state, uint64_t value) noexcept:
    state = (state + value + 1) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 29)


@cython.final
cdef class Splitter:
    """Cuts a text into the longest pieces of a vocabulary. Its trie is a table of hashes."""

    cdef uint32_t[:, ::1] table

    @cython.boundscheck(False)
    @cython.wraparound(False)
    def __init__(self, str pieces not None):
        """`pieces` has a tab after each piece."""
        cdef uint64_t state = 0
        cdef Py_ssize_t slot = 0, used = 0
        cdef int32_t number = 0
        cdef Py_UCS4 character
        self.table = np.zeros((1 << TABLE_BITS, 2), np.uint32)
        for character in pieces:
            if character == "\t":
                self.table[slot, 1] = number
                state, number = 0, number + 1
                continue
            state = _step(state, <uint64_t>character)
            slot = self._slot(state)
            if not self.table[slot, 0]:
                self.table[slot, 0], self.table[slot, 1] = <uint32_t>state | 1, <uint32_t>PREFIX
                used += 1
                if 4 * used > 3 << TABLE_BITS:
                    raise ValueError("the vocabulary is too large")

    @cython.boundscheck(False)
    @cython.wraparound(False)
    cdef inline Py_ssize_t _slot(self, uint64_t state) noexcept:
        cdef Py_ssize_t slot = state >> (64 - TABLE_BITS)
        while self.table[slot, 0] and self.table[slot, 0] != <uint32_t>state | 1:
            slot = (slot + 1) & ((1 << TABLE_BITS) - 1)
        return slot

    @cython.boundscheck(False)
    @cython.wraparound(False)
    def split(self, str text not None):
        """The pieces' numbers. Digits count as `0`, and what no piece starts with is skipped."""
        cdef Py_ssize_t start = 0, end, slot, count = 0, size = len(text)
        cdef uint64_t state
        cdef int32_t number
        cdef Py_UCS4 character
        result = np.empty(size, np.int32)
        cdef int32_t[::1] numbers = result
        while start < size:
            state, number, end, start = 0, PREFIX, start, start + 1
            while end < size:
                character = text[end]
                state = _step(state, 48 if Py_UNICODE_ISDECIMAL(character) else <uint64_t>character)
                slot, end = self._slot(state), end + 1
                if not self.table[slot, 0]:
                    break
                if <int32_t>self.table[slot, 1] != PREFIX:
                    number, start = self.table[slot, 1], end
            if number != PREFIX:
                numbers[count] = number
                count += 1
        return result[:count]


@cython.boundscheck(False)
@cython.wraparound(False)
def distinct(const int32_t[::1] numbers not None, int length, uint32_t size):
    """The different runs of `length` numbers, in order. Longer ones are hashed below `size`."""
    cdef Py_ssize_t place, ahead, count = 0
    cdef uint64_t value
    cdef uint8_t[::1] seen = np.zeros(size // 8 + 1, np.uint8)
    result = np.empty(len(numbers), np.int32)
    cdef int32_t[::1] found = result
    for place in range(len(numbers) - length + 1):
        value = <uint32_t>numbers[place]
        for ahead in range(place + 1, place + length):
            value = _step(_step(0, value), numbers[ahead]) >> 32
        value = <uint32_t>value % size
        if not seen[value >> 3] & (1 << (value & 7)):
            seen[value >> 3] |= 1 << (value & 7)
            found[count] = value
            count += 1
    return result[:count]


def counts(str text not None):
    """What `COUNTS` names."""
    cdef Py_ssize_t letters = 0, capitals = 0, digits = 0, spaces = 0, stops = 0, commas = 0
    cdef Py_ssize_t dividers = 0, signs = 0, lines = 0, short = 0, sentences = 0, cut = 0
    cdef Py_ssize_t in_long = 0, in_sentences = 0, width = 0
    cdef Py_UCS4 character, last = 0, before = 0
    for character in text + "\n":
        if character == "\n":
            if width:
                lines += 1
                short += width <= SHORT_LINE
                in_long += width * (width >= LONG_LINE)
                if last == "…" or (before in ".…" and last in ".]"):
                    cut += 1
                elif _is_stop(last) or (_is_stop(before) and not Py_UNICODE_ISALPHA(last)):
                    sentences, in_sentences = sentences + 1, in_sentences + width
            width = 0
        elif Py_UNICODE_ISSPACE(character):
            spaces += 1
        else:
            before, last = last, character
            width += 3 if 0x2E80 <= character < 0xD800 else 1  # an ideograph says more
            if _is_stop(character):
                stops += 1
            elif character in ",，、،":
                commas += 1
            elif character in "|/»›·•>_-–:：()[]【】":
                dividers += 1
            elif Py_UNICODE_ISDECIMAL(character):
                digits += 1
            elif Py_UNICODE_ISALPHA(character) or 0x300 <= character < 0x2000:  # or a vowel sign
                letters += 1
                capitals += Py_UNICODE_ISUPPER(character)
            else:
                signs += 1
    return (
        letters, capitals, digits, spaces, stops, commas, dividers, signs,
        lines, short, sentences, cut, in_long, in_sentences,
    )


cdef inline bint _is_stop(Py_UCS4 character) noexcept:
    return character in ".!?。！？؟۔।॥።։។။"


@cython.boundscheck(False)
@cython.wraparound(False)
def add_rows(const int8_t[:, ::1] table not None, const int32_t[::1] rows not None):
    cdef Py_ssize_t place, column, row, width = table.shape[1]
    result = np.zeros(width, np.int64)
    cdef int64_t[::1] total = result
    for place in range(len(rows)):
        row = rows[place]
        if not 0 <= row < table.shape[0]:
            raise IndexError(row)
        for column in range(width):
            total[column] += table[row, column]
    return result


@cython.boundscheck(False)
@cython.wraparound(False)
def layer(const double[::1] values not None, const double[:, ::1] weights not None):
    """`values @ weights[:-1] + weights[-1]`, without the library that rounds by processor."""
    cdef Py_ssize_t row, column, width = weights.shape[1]
    if len(values) + 1 != weights.shape[0]:
        raise ValueError("the shapes do not fit")
    row = len(values)
    result = np.array(weights[row])
    cdef double[::1] total = result
    cdef double value
    for row in range(len(values)):
        value = values[row]
        for column in range(width):
            total[column] += value * weights[row, column]
    return result
