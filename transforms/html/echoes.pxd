cimport cython

cdef struct Echo:
    int words
    int in_title, in_description, in_peak, cues  # of its words
    int repeated  # pairs of words that stood earlier on the page


@cython.final
cdef class Echoes:
    cdef unsigned char[1 << 14] seen
    cdef unsigned char[1 << 15] pairs
    cdef int title_words, description_words

    cdef Echo read(self, str text, int source) noexcept
