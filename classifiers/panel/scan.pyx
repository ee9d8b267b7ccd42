"""The loops of the shared model. Integers, or floats in a fixed order: all processors agree."""

cimport cython
from cpython.unicode cimport Py_UNICODE_ISDECIMAL, Py_UNICODE_ISSPACE, Py_UNICODE_TOLOWER
from libc.math cimport exp, floor
from libc.stdint cimport int8_t, int32_t, uint32_t, uint64_t

import numpy as np

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*) noexcept

cdef enum:
    AHEAD = 12  # rows
    TABLE_BITS = 20
    PREFIX = -1  # in place of a piece's number: only the start of longer ones
    TABLED = 0x600
    ROUNDING = 10000


cdef Py_UCS4 _folded(Py_UCS4 character) noexcept:
    if Py_UNICODE_ISSPACE(character):
        return " "
    return "0" if Py_UNICODE_ISDECIMAL(character) else Py_UNICODE_TOLOWER(character)


cdef uint32_t[TABLED] _FOLDED = [<uint32_t>_folded(code) for code in range(TABLED)]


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
        """`pieces` has a tab after each piece. Only a piece's first character may be a space."""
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
        """The pieces' numbers, for the text in lower case with a space before each word.

        Digits count as `0`, and what no piece starts with is skipped.
        """
        cdef Py_ssize_t start = 0, end, size = 1, count = 0
        cdef Py_UCS4 character
        cdef uint32_t code
        cdef uint64_t state = _step(0, 32)
        result = np.empty(2 * len(text) + 3, np.int32)
        cdef int32_t[::1] numbers = result
        cdef int32_t *folded = &numbers[len(text) + 1]
        folded[0] = 32
        for character in text + " ":  # the words' slots arrive from memory meanwhile
            code = <uint32_t>character
            folded[size] = code = _FOLDED[code] if code < TABLED else <uint32_t>_folded(character)
            size += code != 32 or folded[size - 1] != 32
            if code == 32:
                prefetch(&self.table[state >> (64 - TABLE_BITS), 0])
                state = 0
            state = _step(state, code)
        for end in range(1, size):
            if folded[end] == 32:
                count += self._split_word(folded + start, end - start, &numbers[count])
                start = end
        return result[:count].copy()

    @cython.boundscheck(False)
    @cython.wraparound(False)
    cdef Py_ssize_t _split_word(self, int32_t *word, Py_ssize_t size, int32_t *numbers) noexcept:
        cdef Py_ssize_t start = 0, end, slot, count = 0
        cdef uint64_t state = 0
        cdef int32_t number
        for end in range(size):  # most words are a piece, which one look finds
            state = _step(state, word[end])
        slot = self._slot(state)
        if self.table[slot, 0] and <int32_t>self.table[slot, 1] != PREFIX:
            numbers[0] = self.table[slot, 1]
            return 1
        while start < size:
            state, number, end, start = 0, PREFIX, start, start + 1
            while end < size:
                state = _step(state, word[end])
                slot, end = self._slot(state), end + 1
                if not self.table[slot, 0]:
                    break
                if <int32_t>self.table[slot, 1] != PREFIX:
                    number, start = self.table[slot, 1], end
            if number != PREFIX:
                numbers[count] = number
                count += 1
        return count


@cython.boundscheck(False)
@cython.wraparound(False)
def distinct(const int32_t[::1] numbers not None, int length, uint32_t size, uint64_t again=0):
    """The different runs of `length` numbers, in order. Longer ones are hashed below `size`.

    A run is given once more at its nth repeat if bit n of `again` is set. With them comes
    the number of different ones.
    """
    cdef Py_ssize_t place, ahead, count = 0, different = 0, total = numbers.shape[0]
    cdef uint64_t value
    cdef uint32_t slot, mask = (2 << (<object>total).bit_length()) - 1
    cdef uint32_t[:, ::1] seen = np.zeros((mask + 1, 2), np.uint32)  # a run, and how often
    result = np.empty(total, np.int32)
    cdef int32_t[::1] found = result
    for place in range(total - length + 1):
        value = <uint32_t>numbers[place]
        for ahead in range(place + 1, place + length):
            value = _step(_step(0, value), numbers[ahead]) >> 32
        if value >= size:
            value = <uint32_t>value % size
        slot = (_step(0, value) >> 32) & mask
        while seen[slot, 1] and seen[slot, 0] != value:
            slot = (slot + 1) & mask
        found[count] = value
        count += seen[slot, 1] < 64 and (again | 1) >> seen[slot, 1] & 1
        different += not seen[slot, 1]
        seen[slot, 0], seen[slot, 1] = value, seen[slot, 1] + 1
    return result[:count], different


@cython.boundscheck(False)
@cython.wraparound(False)
def add_rows(const int8_t[:, ::1] table not None, const int32_t[::1] rows not None):
    cdef Py_ssize_t place, column, row, width = table.shape[1]
    result = np.zeros(width, np.int32)
    cdef int32_t[::1] sums = result
    cdef int32_t *total = &sums[0]
    cdef const int8_t *cells
    for place in range(len(rows)):
        cells = &table[rows[min(place + AHEAD, len(rows) - 1)], 0]
        prefetch(cells)
        prefetch(cells + width - 1)
        row = rows[place]
        if not 0 <= row < table.shape[0]:
            raise IndexError(row)
        cells = &table[row, 0]
        for column in range(width):
            total[column] += cells[column]
    return result


@cython.boundscheck(False)
@cython.wraparound(False)
def layer(const double[:, ::1] values not None, const double[:, ::1] weights not None):
    """`values @ weights[:-1] + weights[-1]`, without the library that rounds by processor."""
    cdef Py_ssize_t item, row, column, height = values.shape[1], width = weights.shape[1]
    if height + 1 != weights.shape[0]:
        raise ValueError("the shapes do not fit")
    result = np.empty((values.shape[0], width))
    cdef double[:, ::1] totals = result
    cdef double value
    cdef double *total
    cdef const double *weight
    for item in range(values.shape[0]):
        total = &totals[item, 0]
        for column in range(width):
            total[column] = weights[height, column]
        for row in range(height):
            value, weight = values[item, row], &weights[row, 0]
            if value:
                for column in range(width):
                    total[column] += value * weight[column]
    return result


cpdef double rounded(double value) noexcept:
    """So that the last bit of a C library's `exp` changes nothing."""
    return floor(value * ROUNDING + 0.5) / ROUNDING


def chances(list log_odds not None):
    cdef double each
    return [rounded(1 / (1 + exp(min(-each, 50)))) for each in log_odds]


def shares(list log_odds not None):
    """The chances of labels that exclude each other."""
    cdef double each, most = max(log_odds), total = 0
    odds = [exp(each - most) for each in log_odds]
    for each in odds:
        total += each
    return [rounded(each / total) for each in odds]
