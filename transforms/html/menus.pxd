cimport cython
from libc.stdint cimport uint64_t

from transforms.html.scan cimport At

cdef enum:
    MAX_OPEN = 6

cdef struct Tally:
    Py_ssize_t links, content, divs
    Py_ssize_t letters  # of the text that closed menus have lost

cdef struct Candidate:
    uint64_t name
    Py_ssize_t nested  # open elements of its name
    unsigned char* start
    unsigned char* name_end
    Tally before

cdef bint calls_it_a_menu(At value, At value_end, At end, bint is_role, bint is_list) noexcept


@cython.final
cdef class Menus:
    cdef Candidate[MAX_OPEN] open
    cdef int count
    cdef Tally tally

    cdef void enter(self, uint64_t name, unsigned char* start, Py_ssize_t length) noexcept
    cdef unsigned char* leave(self, uint64_t name, unsigned char* end_tag) noexcept
