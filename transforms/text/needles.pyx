"""Searches that a regular expression does several times as slowly."""

cimport cython
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.stdint cimport uint8_t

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
            if text[at] | LOWER == first and data[at : at + size].lower() == word:
                places.append(at)
        start += BLOCK
    return places


@cython.boundscheck(False)
@cython.wraparound(False)
def has_any(str text not None, const uint8_t[::1] marks not None):
    cdef int width = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef Py_ssize_t at, point, size = len(marks)
    for at in range(len(text)):
        point = <Py_ssize_t>PyUnicode_READ(width, data, at)
        if point < size and marks[point]:
            return True
    return False
