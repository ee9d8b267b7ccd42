from libc.stdint cimport int64_t

cdef enum:
    OTHER, LOWER, UPPER, WIDE, DIGIT, STOP, COMMA, SIGN, CLASSES
    BREAKS = CLASSES  # the marks are counted after the classes
    CELLS, FORMULAS, COUNTS

cdef void count_classes(str text, int* counts) noexcept
cdef int64_t* add_keys(str text, int64_t flag, int64_t* keys) noexcept
