cimport cython

from transforms.html.dom cimport Bytes
from transforms.html.scan cimport At

cdef enum:
    MAX_SELECTORS = 2000
    SLOTS = 1024
    MAX_IN_A_SLOT = 32

cdef struct Selector:  # of a rule that hides
    At start, end
    At key, key_end  # its last class or id, with the sign
    int state, effect, rank  # in its slot
    unsigned short following


@cython.final
cdef class Styles:
    cdef readonly set attributes
    cdef bytes source
    cdef list sheets, unkeyed
    cdef object tree
    cdef set hidden
    cdef Selector[MAX_SELECTORS + 1] selectors
    cdef unsigned short[SLOTS] first
    cdef int count, searches, opacities
    cdef bint has_counted

    cdef read(self, At at, At end, int conditions)
    cdef add_all(self, At at, At end, int effect)
    cdef add(self, At start, At end, int effect)
    cdef attach(self, tree)
    cdef bint hides_all(self, char sign, Bytes names) except -1
    cdef bint hides(self, size_t element) except -1
    cdef bint fades_in(self) except -1
    cdef settle(self, Selector* first)
    cdef search(self, list selectors)
    cdef bint may_show(self, bytes key, bint is_subject, int undoing=*) except -1
