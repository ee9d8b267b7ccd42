from transforms.html.page cimport Page


cdef class Builder:
    cdef readonly Page page
    cdef readonly list parts
    cdef public str lead
    cdef public int images, hints
    cdef readonly bint hidden
    cdef int linked, emphasised, searches
    cdef unsigned int path

    cpdef flush(self, int kind=*)
    cpdef add_block(self, str text, int kind, str lead)
    cpdef separate(self)
    cpdef bint may_search(self) noexcept
