cimport cython

cdef enum:
    MAX_REMEMBERED = 120

cdef struct Answer:
    int length, flags
    char[MAX_REMEMBERED] text


@cython.final
cdef class Needles:
    cdef unsigned char[256] folded
    cdef unsigned short[4096] first
    cdef unsigned short[512] following
    cdef int[512] flags
    cdef unsigned char border
    cdef list needles
    cdef Answer[256] recent

    cdef int find(self, const char* text, Py_ssize_t length) noexcept
    cdef int search(self, const char* text, Py_ssize_t length) noexcept
