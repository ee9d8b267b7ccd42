from transforms.html.dom cimport Cursor
from transforms.html.page cimport Page

cdef int hints_of(Cursor cursor, str tag) except -1
cdef str label_of(Cursor cursor, str tag, bint is_box)
cdef unsigned int path_of(Cursor cursor, str tag, unsigned int outer) noexcept
cdef bint may_show_text(Cursor cursor) noexcept
cdef bint read_script(Cursor cursor, Page page) except -1
cdef read_meta(Cursor cursor, str tag, Page page)
cdef str menu_text(Cursor cursor)
