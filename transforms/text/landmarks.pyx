"""The loop of `passages.sketch`."""

cimport cython
from libc.math cimport ceil
from libc.stdint cimport uint16_t, uint32_t

import numpy as np


@cython.wraparound(False)
def landmarks(
    const uint32_t[::1] shingles not None,
    const Py_ssize_t[::1] line_firsts not None,
    double entries_per_word,
):
    cdef Py_ssize_t at, count = 0, line = 0, lines = len(line_firsts) - 1, opened = -1, first = -1
    cdef uint32_t own
    found, sizes = np.empty(len(shingles), np.uint32), np.zeros(len(shingles), np.uint16)
    cdef uint32_t[::1] values = found
    cdef uint16_t[::1] words = sizes
    for at in range(2, len(shingles) - 2):
        own = shingles[at]
        if own > min(shingles[at - 2], shingles[at - 1], shingles[at + 1], shingles[at + 2]):
            continue
        while line_firsts[line + 1] <= at:
            line += 1
        if line_firsts[line] != first:
            if opened >= 0:
                words[opened] = _words(line_firsts[line] - first, entries_per_word)
            opened, first = count, line_firsts[line]
        values[count] = own
        count += 1
    if opened >= 0:
        words[opened] = _words(line_firsts[lines] - first, entries_per_word)
    return found[:count], sizes[:count]


cdef inline uint16_t _words(Py_ssize_t entries, double entries_per_word) noexcept:
    return <uint16_t>min(ceil(entries / entries_per_word), 65535)
