"""Searches that a regular expression does several times as slowly."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.string cimport memset

cdef extern from "simd.h":
    enum: BLOCK, LOWER
    Py_ssize_t skip_blocks(const uint8_t*, Py_ssize_t, Py_ssize_t, const uint8_t*, Py_ssize_t)


def find_all(bytes data not None, bytes word not None):
    cdef const uint8_t* text = data
    cdef Py_ssize_t size = len(word), last = len(data) - size, start = 0, at
    cdef uint8_t first = word[0] | LOWER if word else 0
    if size < 4:
        raise ValueError("a word needs four bytes")
    places = []
    while (start := skip_blocks(text, start, last, word, size)) <= last:
        for at in range(start, min(start + BLOCK, last + 1)):
            if text[at] | LOWER == first and _spells(text + at, word, size):
                places.append(at)
        start += BLOCK
    return places


cdef inline bint _spells(const uint8_t* text, const uint8_t* word, Py_ssize_t size) noexcept:
    while size and text[0] + LOWER * (b"A" <= text[0] <= b"Z") == word[0]:
        text, word, size = text + 1, word + 1, size - 1
    return not size


@cython.boundscheck(False)
@cython.wraparound(False)
def narrowed(str text not None, const uint8_t[::1] stand_ins not None):
    cdef int width = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef Py_ssize_t at, point, length = len(text), size = len(stand_ins)
    cdef bytes narrow = PyBytes_FromStringAndSize(NULL, length)
    cdef uint8_t* out = narrow
    cdef set replaced = set()
    for at in range(length):
        point = <Py_ssize_t>PyUnicode_READ(width, data, at)
        if point < 128:
            out[at] = point
        elif point < size and stand_ins[point]:
            out[at] = stand_ins[point]
            replaced.add(point)
        else:
            out[at] = b"?"
    return narrow, replaced


def long_runs(bytes data not None, bytes members not None, Py_ssize_t least):
    cdef const uint8_t* text = data
    cdef Py_ssize_t start = 0, end, size = len(data)
    cdef uint8_t[256] is_member
    cdef uint8_t member
    memset(is_member, 0, 256)
    for member in members:
        is_member[member] = True
    runs = []
    while 0 < least <= size - start:
        end = start + least
        while end > start and is_member[text[end - 1]]:  # most bytes are never looked at
            end -= 1
        if end == start:
            while end < size and is_member[text[end]]:
                end += 1
            runs.append((start, end))
            end += 1
        start = end
    return runs


def as_zeros(bytes data not None):
    cdef bytes shape = PyBytes_FromStringAndSize(NULL, len(data))
    cdef const uint8_t* text = data
    cdef uint8_t* out = shape
    cdef Py_ssize_t at, size = len(data)
    for at in range(size):
        out[at] = 48 if <uint8_t>(text[at] - 48) < 10 else text[at]
    return shape


@cython.boundscheck(False)
@cython.wraparound(False)
def phrase_starts(const uint64_t[::1] hashes not None, const uint8_t[::1] marks not None):
    cdef Py_ssize_t at, last = len(hashes) - 1
    if len(marks) < 1 << 16:
        raise ValueError("each value of 16 bits needs a mark")
    return [
        at
        for at in range(last + 1)
        if marks[<uint16_t>hashes[at]] & 1
        or (at < last and marks[<uint16_t>(hashes[at] + 3 * hashes[at + 1])] & 2)
    ]
