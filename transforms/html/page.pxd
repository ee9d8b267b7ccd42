cimport cython

cpdef enum:
    TEXT, CODE, MENU


@cython.final
@cython.no_gc
cdef class Block:
    cdef public str text, label, number
    cdef public int kind, linked, emphasised, images, hints
    cdef public unsigned int path
    cdef public bint hidden


@cython.final
@cython.no_gc
cdef class Box:
    cdef readonly str label
    cdef readonly int start, end


@cython.final
cdef class Page:
    cdef public str title, description, address
    cdef public list blocks, boxes, scripts, literals, data, types
    cdef public int genres

    cpdef close(self, str label, int start)
    cdef join_row(self, list cells, dict spans)
