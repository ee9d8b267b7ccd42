"""Searches that a regular expression does several times as slowly."""

cimport cython
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.stdint cimport uint8_t

cdef enum:
    BLOCK = 128
    LOWER = 0x20


def find_all(bytes data not None, bytes word not None):
    cdef const uint8_t* text = data
    cdef const uint8_t* own = word
    cdef Py_ssize_t size = len(word), last = len(data) - size, start = 0, at, n
    if size < 4:
        raise ValueError("a word needs four bytes")
    cdef uint8_t a = own[0] | LOWER, b = own[1] | LOWER
    cdef uint8_t y = own[size - 2] | LOWER, z = own[size - 1] | LOWER, seen
    cdef const uint8_t* head
    cdef const uint8_t* tail
    places = []
    while start <= last:
        seen = start + BLOCK > last
        if not seen:  # this loop has no branch, so the compiler turns it into vector code
            head, tail = text + start, text + start + size - 2
            for n in range(BLOCK):
                seen |= (
                    (<uint8_t>(head[n] | LOWER) == a) & (<uint8_t>(head[n + 1] | LOWER) == b)
                    & (<uint8_t>(tail[n] | LOWER) == y) & (<uint8_t>(tail[n + 1] | LOWER) == z)
                )
        if seen:
            for at in range(start, min(start + BLOCK, last + 1)):
                if text[at] | LOWER == a and data[at : at + size].lower() == word:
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
