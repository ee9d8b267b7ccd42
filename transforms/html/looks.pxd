cimport cython

from transforms.html.dom cimport Bytes, Cursor
from transforms.html.styles cimport Styles
from transforms.html.tags cimport Tag

cdef enum:
    REMEMBERED = 1024


@cython.final
@cython.no_gc
cdef class Look:
    cdef Tag tag
    cdef Bytes classes
    cdef str label
    cdef int hints
    cdef unsigned int path
    cdef bint is_styled_away


@cython.final
cdef class Looks:
    cdef Styles styles
    cdef list recent

    cdef Look of(self, Tag tag, Bytes classes)
