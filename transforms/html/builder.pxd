from transforms.html.page cimport Page


cdef class Builder:
    cdef readonly Page page
    cdef readonly list parts, open_nodes
    cdef public str lead
    cdef public int images
    cdef readonly int hidden_from
    cdef int linked, emphasised

    cpdef flush(self, int kind=*)
