"""The loops that split a text into words and lines."""

cimport cython
from cpython.unicode cimport (
    Py_UNICODE_ISSPACE,
    PyUnicode_DATA,
    PyUnicode_FindChar,
    PyUnicode_KIND,
    PyUnicode_READ,
)
from libc.stdint cimport uint8_t, uint64_t

import numpy as np

cdef uint64_t BASE = 0xD1342543DE82EF95ULL  # a word's hash is a polynomial of its characters'


@cython.boundscheck(False)
@cython.wraparound(False)
def split(
    str text not None,
    const uint8_t[::1] kinds not None,
    const uint8_t[::1] joins not None,
    const uint64_t[::1] hashes not None,
    uint8_t alone,
):
    cdef Py_ssize_t start, end = 0, count = 0, point, size = len(text)
    cdef Py_ssize_t last = min(len(kinds), len(joins), len(hashes)) - 1
    cdef int width = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef uint64_t power, total
    cdef uint8_t kind, before, union
    # There are at most as many words as characters. Memory that is never touched costs nothing.
    columns = [np.empty(size, dtype) for dtype in (np.intp, np.intp, np.uint8, np.uint64)]
    cdef Py_ssize_t[::1] starts = columns[0], lengths = columns[1]
    cdef uint8_t[::1] word_kinds = columns[2]
    cdef uint64_t[::1] word_hashes = columns[3]
    while end < size:
        point = _point(width, data, end, last)
        start, end, union = end, end + 1, kinds[point]
        if not union:
            continue
        before, power, total = union, BASE, hashes[point] * BASE
        while union < alone and end < size:
            point = _point(width, data, end, last)
            kind = kinds[point]
            if not kind and end + 1 < size:
                kind = joins[point] & before & kinds[_point(width, data, end + 1, last)]
            if not 0 < kind < alone:
                break
            power *= BASE
            total += hashes[point] * power
            end, before, union = end + 1, kind, union | kind
        starts[count], lengths[count] = start, end - start
        word_kinds[count], word_hashes[count] = union, _mix(total)
        count += 1
    return tuple([column[:count].copy() for column in columns])


@cython.wraparound(False)
def split_lines(str text not None):
    cdef Py_ssize_t line, at, start = 0, stop, end, size = len(text), count = text.count("\n") + 1
    cdef int width = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef uint64_t total, three
    columns = np.empty(count + 1, np.intp), np.zeros(count, np.uint64)
    cdef Py_ssize_t[::1] starts = columns[0]
    cdef uint64_t[::1] hashes = columns[1]
    for line in range(count):
        starts[line] = start
        end = stop = PyUnicode_FindChar(text, 10, start, size, 1) if line + 1 < count else size
        while start < end and Py_UNICODE_ISSPACE(PyUnicode_READ(width, data, start)):
            start += 1
        while start < end and Py_UNICODE_ISSPACE(PyUnicode_READ(width, data, end - 1)):
            end -= 1
        total = end - start
        while start < end:
            three = 0
            for at in range(start, min(start + 3, end)):
                three = three << 21 | <uint64_t>PyUnicode_READ(width, data, at)
            total, start = _mix(total ^ three), start + 3
            hashes[line] = total if total else 1
        start = stop + 1
    starts[count] = start
    return columns


cdef inline Py_ssize_t _point(int width, void* data, Py_ssize_t place, Py_ssize_t last) noexcept:
    return min(<Py_ssize_t>PyUnicode_READ(width, data, place), last)


cdef inline uint64_t _mix(uint64_t x) noexcept:
    """SplitMix64, as `hashing.mix`."""
    x += 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)
