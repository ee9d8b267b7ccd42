"""Steps through markup as the HTML tokenizer does."""

from libc.string cimport memchr

ctypedef const unsigned char* At  # into bytes, which end in a NUL that may be read

cdef extern from "scan.h":
    At find_either(At at, At end, unsigned char one, unsigned char other) noexcept
    At find_words(At at, At end, const char* words, int count, int letters) noexcept


cdef inline At find(At at, At end, unsigned char byte) noexcept:
    return find_either(at, end, byte, byte)


cdef inline bint is_space(unsigned char byte) noexcept:
    return byte in b" \t\n\r\f"


cdef inline bint is_letter(unsigned char byte) noexcept:
    return b"a" <= byte | 0x20 <= b"z"


cdef inline bint spells(At at, const char* text) noexcept:
    """Whether a lower-case text stands here, in any case."""
    while text[0] and at[0] | 0x20 * is_letter(at[0]) == text[0]:
        at, text = at + 1, text + 1
    return not text[0]


cdef inline At after_space(At at) noexcept:
    while is_space(at[0]):
        at += 1
    return at


cdef inline At after_name(At at, At end, unsigned char stop=b">") noexcept:
    """An attribute's name also ends at `=`."""
    while at < end and (at[0] > b">" or not (is_space(at[0]) or at[0] in b"/>" or at[0] == stop)):
        at += 1
    return at


cdef inline At next_attribute(At at) noexcept:
    while is_space(at[0]) or at[0] == b"/":
        at += 1
    return at


cdef inline At value_of(At name_end) noexcept:
    """NULL for an attribute without one."""
    cdef At at = after_space(name_end)
    return after_space(at + 1) if at[0] == b"=" else NULL


cdef inline At after_value(At at, At end) noexcept:
    if at[0] in b"\"'":
        return min(find(at + 1, end, at[0]) + 1, end)
    while at < end and not (is_space(at[0]) or at[0] == b">"):
        at += 1
    return at


cdef inline At after_attributes(At at, At end, Py_ssize_t most) noexcept:
    cdef At name
    cdef Py_ssize_t _
    for _ in range(most):
        name = next_attribute(at)
        if name == end or name[0] == b">":
            break
        at = after_name(name + 1, end, b"=")
        if value := value_of(at):
            at = after_value(value, end)
    return at


cdef inline At after(At at, At end, const char* three) noexcept:
    while (at := find(at, end, three[2])) < end:
        at += 1
        if spells(at - 3, three):
            break
    return at


cdef inline At after_comment(At comment, At end) noexcept:
    cdef At at = comment + 4
    while (at := find(at, end, b">")) < end:
        at += 1
        if spells(at - 3, b"-->") or (at - comment >= 8 and spells(at - 4, b"--!>")):
            break
    return at


cdef inline bint has_name(At at, At name) noexcept:
    while is_letter(name[0]):
        if at[0] | 0x20 != name[0] | 0x20:
            return False
        at, name = at + 1, name + 1
    return is_space(at[0]) or at[0] in b"/>"


cdef inline At raw_text_end(At tag, At at, At end, bint is_script) noexcept:
    """Its end tag. In a script, `<!--` and `<script` make the next one part of the text."""
    cdef bint is_escaped = False, is_nested = False
    cdef At following
    while True:
        if not is_escaped:
            following = <At>memchr(at, b"<", end - at)
        else:
            following = find_either(at, end, b"<", b">")
        if not following or following == end:
            return end
        at = following + 1
        if following[0] == b">":
            if spells(following - 2, b"-->"):
                is_escaped = is_nested = False
        elif at[0] == b"/" and has_name(at + 1, tag + 1):
            if not is_nested:
                return following
            is_nested = False
        elif is_script and not is_escaped:
            is_escaped = spells(at, b"!--")
        elif is_script and has_name(at, tag + 1):
            is_nested = True
