cimport cython

from transforms.html.tags cimport Tag

ctypedef void* Node

cdef struct Bytes:
    const char* data  # NULL for an attribute that the element lacks
    size_t length

cdef enum Attribute:  # as in ATTRIBUTES
    CLASS, ID, STYLE, ROLE, ITEMPROP, HREF, SRC, DATA_SRC, DATA_LAZY_SRC, ALT, TYPE, HIDDEN, FACE
    ARIA_HIDDEN, COLSPAN, ROWSPAN, NAME, PROPERTY, CONTENT, MENU, ITEMTYPE
    MATH_SOURCE, ATTRIBUTE_COUNT

cdef str decode(Bytes text, size_t most=*)
cdef Bytes text_of(size_t address) noexcept
cdef Bytes stripped(Bytes text) noexcept
cdef Py_ssize_t characters(Bytes text) noexcept


@cython.final
cdef class Cursor:
    cdef Node at
    cdef Py_ssize_t depth
    cdef list levels
    cdef dict tags  # those of this page alone
    cdef Bytes[<int>ATTRIBUTE_COUNT] attributes

    cdef enter(self, root=*)
    cdef leave(self)
    cdef void advance(self) noexcept
    cdef bint is_text(self) noexcept
    cdef bint has_children(self) noexcept
    cdef Bytes only_text(self) noexcept
    cdef bint is_shallow(self) except -1
    cdef bint holds_a_short_text(self) except -1
    cdef bint holds_a_box(self) except -1
    cdef Bytes text_after(self) except *
    cdef Tag tag(self)
    cdef Tag tag_of(self, Node node)
    cdef Node following(self) noexcept
    cdef void read_attributes(self) noexcept
    cdef node(self)
    cdef _node_at(self, Py_ssize_t depth, Node wanted)
