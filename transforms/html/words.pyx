"""The characters and words of a block, as the model sees them."""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.stdint cimport int64_t, uint64_t

from transforms.html import marks

cdef enum:
    KEY_BYTES = 7

cdef Py_UCS4 BREAK = marks.BREAK, CELL = marks.CELL, MATH = marks.MATH
cdef unsigned char[256] CLASS_BY_FIRST_BYTE
for kind, members in (  # a later line overrides an earlier one
    (SIGN, [*range(33, 127), 0xC2, 0xE2, 0xF0]),
    (LOWER, [*range(ord("a"), ord("z") + 1), *range(0xC3, 0xE2)]),
    (UPPER, range(ord("A"), ord("Z") + 1)),
    (WIDE, range(0xE3, 0xEE)),  # CJK
    (DIGIT, b"0123456789"),
    (STOP, b".!?"),
    (COMMA, b",;\xef"),  # 0xEF leads CJK punctuation
):
    for byte in members:
        CLASS_BY_FIRST_BYTE[byte] = kind


cdef void count_classes(str text, int* counts) noexcept:
    """Adds each character to its class, which follows from its first byte in UTF-8."""
    cdef void* data = PyUnicode_DATA(text)
    cdef int kind, width = PyUnicode_KIND(text)
    cdef Py_ssize_t i, start = 0, length = len(text)
    cdef Py_UCS4 character
    cdef uint64_t tally  # a byte for each class
    while start < length:
        tally = 0
        for i in range(start, min(start + 255, length)):
            character = PyUnicode_READ(width, data, i)
            if _is_mark(character):
                counts[<int>BREAKS] += character == BREAK
                counts[<int>CELLS] += character == CELL
                counts[<int>FORMULAS] += character == MATH
            else:
                tally += 1ULL << 8 * CLASS_BY_FIRST_BYTE[_utf8(character) & 0xFF]
        for kind in range(CLASSES):
            counts[kind] += tally >> 8 * kind & 0xFF
        start += 255


cdef int64_t* add_keys(str text, int64_t flag, int64_t* keys) noexcept:
    """Writes a 0, and then each word's first seven bytes plus `flag`. Returns where it stopped.

    A word is a run of ASCII letters that a capital may begin, or any one character beyond ASCII.
    """
    cdef Py_UCS4 character
    cdef int letters = 0
    keys[0] = 0
    for character in text:
        if "a" <= character <= "z" and letters:
            if letters < KEY_BYTES:
                keys[0] += _utf8(character) << 8 * letters
            letters += 1
        elif "a" <= character <= "z" or "A" <= character <= "Z":
            keys, letters = keys + 1, 1
            keys[0] = flag + (_utf8(character) | 0x20)
        elif not _is_mark(character):
            letters = 0
            if character >= 0x80 or character in "$%@|":
                keys += 1
                keys[0] = flag + _utf8(character)
    return keys + 1


cdef inline bint _is_mark(Py_UCS4 character) noexcept:
    return 0xD800 <= character < 0xE000


cdef inline int64_t _utf8(Py_UCS4 character) noexcept:
    """Its bytes as a number, with the first byte lowest."""
    cdef int64_t point = <int64_t>character, tail = 0
    if point < 0x80:
        return point
    cdef int _, following = 1 if point < 0x800 else 2 if point < 0x10000 else 3
    for _ in range(following):
        tail, point = (tail | 0x80 | point & 0x3F) << 8, point >> 6
    return tail | point | (0xF80 >> following) & 0xF0
