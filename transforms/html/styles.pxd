from transforms.html.dom cimport Bytes


cdef class Styles:
    cdef object tree
    cdef dict hiding  # the selectors that hide, by the class or id in which they end
    cdef dict hidden
    cdef list shown  # the selectors that give some other display
    cdef char[4096] may_hide
    cdef int searches

    cdef read(self, Bytes css, int conditions)
    cdef add(self, str selectors)
    cdef bint hides(self, size_t element, bytes sign, Bytes names) except -1
    cdef bint matches(self, bytes subject, size_t element) except -1
    cdef set find(self, bytes subject)
