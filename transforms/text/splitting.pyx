"""The loops that split a text into words and lines."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.unicode cimport Py_UNICODE_ISSPACE, PyUnicode_DATA, PyUnicode_KIND
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

import numpy as np

cdef uint64_t BASE = 0xD1342543DE82EF95ULL  # a word's hash is a polynomial of its characters'

ctypedef fused Unit:
    uint8_t
    uint16_t
    uint32_t

cdef struct Alphabet:
    const uint8_t* kinds
    const uint8_t* joins
    const uint64_t* hashes
    Py_ssize_t last
    uint8_t alone

cdef struct Word:
    Py_ssize_t start, length
    uint64_t hash
    uint8_t kind


def split(
    str text not None,
    const uint8_t[::1] kinds not None,
    const uint8_t[::1] joins not None,
    const uint64_t[::1] hashes not None,
    uint8_t alone,
):
    cdef Py_ssize_t count, size = len(text), last = min(len(kinds), len(joins), len(hashes)) - 1
    cdef Alphabet alphabet = Alphabet(&kinds[0], &joins[0], &hashes[0], last, alone)
    cdef void* data = PyUnicode_DATA(text)
    # There are at most as many words as characters. Memory that is never touched costs nothing.
    cdef Word* found = <Word*>PyMem_Malloc((size + 1) * sizeof(Word))
    if not found:
        raise MemoryError
    try:
        if PyUnicode_KIND(text) == 1:
            count = _find(<const uint8_t*>data, size, alphabet, found)
        elif PyUnicode_KIND(text) == 2:
            count = _find(<const uint16_t*>data, size, alphabet, found)
        else:
            count = _find(<const uint32_t*>data, size, alphabet, found)
        return _columns(found, count)
    finally:
        PyMem_Free(found)


cdef Py_ssize_t _find(const Unit* text, Py_ssize_t size, Alphabet known, Word* found) noexcept:
    cdef Py_ssize_t start, end = 0, count = 0, point
    cdef uint64_t power, total
    cdef uint8_t kind, before, union
    while end < size:
        point = min(<Py_ssize_t>text[end], known.last)
        start, end, union = end, end + 1, known.kinds[point]
        if not union:
            continue
        before, power, total = union, BASE, known.hashes[point] * BASE
        while union < known.alone and end < size:
            point = min(<Py_ssize_t>text[end], known.last)
            kind = known.kinds[point]
            if not kind and known.joins[point] and end + 1 < size:
                kind = known.kinds[min(<Py_ssize_t>text[end + 1], known.last)]
                kind &= known.joins[point] & before
            if not 0 < kind < known.alone:
                break
            power *= BASE
            total += known.hashes[point] * power
            end, before, union = end + 1, kind, union | kind
        found[count] = Word(start, end - start, _mix(total), union)
        count += 1
    return count


@cython.boundscheck(False)
@cython.wraparound(False)
cdef tuple _columns(const Word* found, Py_ssize_t count):
    wide, narrow = np.empty((3, count), np.intp), np.empty(count, np.uint8)
    cdef Py_ssize_t[:, ::1] values = wide
    cdef uint8_t[::1] kinds = narrow
    cdef Py_ssize_t i
    for i in range(count):
        values[0, i], values[1, i] = found[i].start, found[i].length
        values[2, i], kinds[i] = found[i].hash, found[i].kind
    return wide[0], wide[1], narrow, wide[2].view(np.uint64)


def split_lines(str text not None):
    cdef void* data = PyUnicode_DATA(text)
    if PyUnicode_KIND(text) == 1:
        return _lines(<const uint8_t*>data, len(text))
    if PyUnicode_KIND(text) == 2:
        return _lines(<const uint16_t*>data, len(text))
    return _lines(<const uint32_t*>data, len(text))


@cython.wraparound(False)
cdef tuple _lines(const Unit* text, Py_ssize_t size):
    cdef Py_ssize_t line, at, start = 0, end, count = 1
    cdef uint64_t total, three
    for at in range(size):
        count += text[at] == 10
    columns = np.empty((3, count + 1), np.intp)
    cdef Py_ssize_t[:, ::1] values = columns
    values[0, 0], line = 0, 1
    for at in range(size):
        if text[at] == 10:
            values[0, line], line = at + 1, line + 1
    values[0, count] = size + 1
    for line in range(count):
        start, end = values[0, line], values[0, line + 1] - 1
        while start < end and Py_UNICODE_ISSPACE(text[start]):
            start += 1
        while start < end and Py_UNICODE_ISSPACE(text[end - 1]):
            end -= 1
        values[1, line] = total = end - start
        while start + 3 <= end:
            three = <uint64_t>text[start] << 42 | <uint64_t>text[start + 1] << 21 | text[start + 2]
            total, start = _mix(total ^ three), start + 3
        if start < end:
            three = <uint64_t>text[start] << 21 | text[end - 1] if end - start == 2 else text[start]
            total = _mix(total ^ three)
        values[2, line] = total if total else values[1, line] > 0
    return columns[0], columns[1, :count], columns[2, :count].view(np.uint64)


cdef inline uint64_t _mix(uint64_t x) noexcept:
    """SplitMix64, as `hashing.mix`."""
    x += 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)
