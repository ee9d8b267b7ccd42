cimport cython


@cython.final
cdef class Needles:
    cdef unsigned char[256] folded
    cdef unsigned short[4096] first
    cdef unsigned short[512] following
    cdef int[512] flags
    cdef unsigned char border
    cdef list needles

    cdef int find(self, const char* text, Py_ssize_t length) noexcept
