cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class Features:
    cdef readonly float[:, ::1] blocks, boxes
    cdef readonly double[::1] size
    cdef readonly int[::1] box, block_label, opening, peers, heading, level
    cdef readonly int[::1] parent, start, end, box_label
    cdef readonly int64_t[::1] words
