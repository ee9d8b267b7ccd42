"""What follows from an element's tag and classes. A page uses most such pairs many times."""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memchr, memcmp, memcpy

from transforms.html.dom cimport Bytes
from transforms.html.needles cimport Needles
from transforms.html.styles cimport Styles
from transforms.html.tags cimport Tag

from transforms.html import hints
from transforms.html.hints import Hint

cdef Needles IN_CLASS = Needles(hints.IN_CLASS)
cdef int HIDDEN = Hint.HIDDEN, HIDDEN_IF_ALONE = Hint.HIDDEN_IF_ALONE


@cython.final
@cython.no_gc
cdef class Look:
    """`path` hashes the tag and the first class without its digits. `label` is made on demand."""


@cython.final
cdef class Looks:
    def __init__(self, Styles styles not None):
        self.styles, self.recent = styles, [None] * REMEMBERED

    cdef Look of(self, Tag tag, Bytes classes):
        cdef Py_ssize_t slot = _hash(classes, tag.hash) % REMEMBERED
        cdef Look look = <Look>self.recent[slot]
        if look is not None and look.tag is tag and look.classes.length == classes.length:
            if not classes.length or not memcmp(look.classes.data, classes.data, classes.length):
                return look
        self.recent[slot] = look = Look.__new__(Look)
        look.tag, look.classes, look.hints, look.path = tag, classes, tag.hints, tag.hash
        if not classes.length:
            return look
        look.hints |= IN_CLASS.find(classes.data, classes.length)
        if look.hints & HIDDEN_IF_ALONE and not memchr(classes.data, b" ", classes.length):
            look.hints |= HIDDEN
        look.is_styled_away = self.styles.hides_all(b".", classes)
        cdef size_t i
        for i in range(classes.length):
            if classes.data[i] == b" " and i:
                break
            if not b"0" <= classes.data[i] <= b"9":
                look.path = (look.path ^ <unsigned char>classes.data[i]) * 0x01000193U
        return look


cdef inline uint64_t _hash(Bytes text, uint64_t total) noexcept:
    cdef uint64_t word = 0
    cdef size_t i
    if text.length < 8:
        for i in range(text.length):
            total = 33 * total + text.data[i]
    else:
        for i in range((text.length + 7) // 8):
            memcpy(&word, text.data + min(8 * i, text.length - 8), 8)
            total = (total ^ word ^ total >> 32) * 0x9E3779B97F4A7C15ULL
    return total * 0x9E3779B97F4A7C15ULL >> 40
