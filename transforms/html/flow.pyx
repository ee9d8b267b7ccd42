# cython: boundscheck=False, wraparound=False
"""A block's text as a reader sees it."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_FromKindAndData, PyUnicode_KIND
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from unicodedata import category

from transforms.html import marks

cdef Py_UCS4 BREAK = marks.BREAK, CELL = marks.CELL, SEAM = marks.SEAM, GAP = marks.GAP
cdef Py_UCS4 MATH = marks.MATH, LITERAL = marks.LITERAL, SCRIPT_END = marks.SCRIPT_END


ctypedef fused Unit:
    uint8_t
    uint16_t
    uint32_t


def flow(str text not None):
    if PyUnicode_KIND(text) == 1:
        return _flow(text, <const uint8_t*>PyUnicode_DATA(text))
    if PyUnicode_KIND(text) == 2:
        return _flow(text, <const uint16_t*>PyUnicode_DATA(text))
    return _flow(text, <const uint32_t*>PyUnicode_DATA(text))


cdef str _flow(str text, const Unit* units):
    cdef Py_ssize_t i = -1, size = len(text), length = 0, last = 0  # where `before` stands
    cdef bytes memory = PyBytes_FromStringAndSize(NULL, 2 * size * sizeof(Unit) + 2)
    cdef Unit* out = <Unit*><char*>memory
    cdef Py_UCS4 character, before = 0
    cdef bint space = False, seam = False, gap = False, has_cells = False, has_breaks = False
    while (i := i + 1) < size:
        character = units[i]
        if not "!" <= character <= "~":
            if character == " " or character.isspace():
                space = True
                continue
            if character == SEAM or character == GAP:
                seam, gap = True, gap or character == GAP
                continue
            if _is_unprinted(character):
                continue
            has_cells |= character == CELL
            has_breaks |= character == BREAK
        if space:
            space = not (_is_unspaced(before) and _is_unspaced(character) and _wraps(text, last, i))
        elif before == MATH == character:
            space = True
        elif seam:
            space = _would_make_a_false_word(before, character, gap)
        if space and length:
            out[length], length = 32, length + 1
        out[length], length = units[i], length + 1
        # Most of a text is ASCII with single spaces. A NUL ends it.
        while i + 1 < size and _is_plain(units[i + 1 + (units[i + 1] == 32)]):
            out[length], length, i = units[i + 1], length + 1, i + 1
        before, last, space, seam, gap = units[i], i, False, False, False
    text = PyUnicode_FromKindAndData(sizeof(Unit), out, length)
    if has_cells:
        cells = [_trimmed(cell) for cell in text.split(marks.CELL)]
        return "\t".join(cells).rstrip() if len(cells) - cells.count("") > 1 else "".join(cells)
    if has_breaks:
        return "\n".join(filter(None, [_trimmed(line) for line in text.split(marks.BREAK)]))
    return _trimmed(text)


cdef str _trimmed(str line):
    """Empty if it shows nothing. Beside letters, joiners and marks of direction mean something."""
    cdef Py_UCS4 character
    for character in line:
        if character != " " and (character < 0x600 or category(character) != "Cf"):
            return line.strip()
    return ""


cdef inline bint _is_plain(uint32_t unit) noexcept:
    return unit - 33U < 94U


cdef bint _wraps(str text, Py_ssize_t before, Py_ssize_t after) except -1:
    """Whether only the end of a line in the source stands between two characters."""
    between = text[before + 1 : after]
    return between.startswith(("\n", " \n")) and between.isspace()


cdef bint _would_make_a_false_word(Py_UCS4 before, Py_UCS4 after, bint is_gap) noexcept:
    """Where two elements touch with these characters."""
    if is_gap and before.isalnum() and after in "$€£¥":
        return True
    if not after.isalnum() or _is_unspaced(before) or _is_unspaced(after):
        return False
    if is_gap:
        return before.isalnum() or before in ".,:;!?)%€"
    if before.islower():
        return after.isupper() or after.isdigit()
    return (before.isdigit() or before in ":!?") and after.isupper()


cdef inline bint _is_unspaced(Py_UCS4 c) noexcept:
    """Of a script that puts no space between words."""
    return c >= 0x0E00 and (
        c <= 0x0EFF
        or 0x3000 <= c <= 0x30FF
        or 0x3400 <= c <= 0x9FFF
        or 0xF900 <= c <= 0xFAFF
        or 0xFF00 <= c <= 0xFFEF
    )


cdef inline bint _is_unprinted(Py_UCS4 c) noexcept:
    return c < 0x20 or 0x7F <= c <= 0x9F or c in "\xad\u200b\ufeff" or LITERAL <= c <= SCRIPT_END
