cimport cython


@cython.final
@cython.no_gc
cdef class Tag:
    cdef str name
    cdef int role, hints
    cdef unsigned int hash
    cdef bint is_box, ends_a_line, stands_apart, is_laid_out, is_no_code
