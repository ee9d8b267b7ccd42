from transforms.html.dom cimport Cursor
from transforms.html.looks cimport Look
from transforms.html.page cimport Page

cdef int hints_of(Cursor cursor, Look look) except -1
cdef str label_of(Cursor cursor, Look look, bint is_box)
cdef bint may_show_text(Cursor cursor) noexcept
cdef bint holds_an_icon_name(Cursor cursor) except -1
cdef read_meta(Cursor cursor, str tag, Page page)
cdef bint is_box(Cursor cursor, str tag, list parts) except -1
