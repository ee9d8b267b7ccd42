"""What the walk knows of a tag, looked up once."""

cimport cython

from zlib import crc32

from transforms.html import hints, markup
from transforms.html.markup import Role

cdef int INLINE = Role.INLINE, EITHER = Role.EITHER, MATH = Role.MATH


@cython.final
@cython.no_gc
cdef class Tag:
    def __init__(self, str name not None):
        self.name, self.hash = name, crc32(name.encode())
        self.role = markup.ROLES.get(name, MATH if name.endswith(":math") else EITHER)
        self.role = INLINE if name == "head" else self.role
        self.hints = hints.OF_TAG.get(name, 0)
        self.is_box, self.ends_a_line = name in markup.BOXES, name in markup.CODE_LINES
        self.stands_apart = name in markup.STANDS_APART
        self.is_laid_out = self.ends_a_line or name in ("td", "th")
        self.is_no_code = not name or name in markup.CODE_SKIPPED
