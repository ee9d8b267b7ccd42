cimport cython
from libc.stdint cimport uint64_t

cdef enum:
    SLOTS = 4096
    MAX_NEEDLES = 512
    MAX_LETTERS = 40

cdef struct Needle:
    uint64_t head, mask  # its first eight bytes
    int length, flags, following
    char[MAX_LETTERS] text


@cython.final
cdef class Needles:
    cdef unsigned char[256] folded
    cdef unsigned short[SLOTS] first
    cdef Needle[MAX_NEEDLES] needles
    cdef unsigned char border

    cdef int find(self, const char* text, Py_ssize_t length) noexcept
