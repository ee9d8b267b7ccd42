"""A quick look at every `<` of a page, to tell whether its markup needs measuring."""

from libc.string cimport memchr

from transforms.html.markup import FORMATTING

cdef long long CHEAP = 20_000_000  # tags times depth that the parser gets through in under 0.1 s
cdef Py_ssize_t COMPARED_ATTRIBUTES = 20, MAX_PLAIN_TAGS = 16
cdef Py_ssize_t LONGEST_NAME = max(map(len, FORMATTING))
cdef frozenset REOPENED = frozenset([name.encode() for name in FORMATTING - {"a"}])
cdef bytes INITIALS = bytes({name[0] for name in REOPENED})

ctypedef const unsigned char* Cursor  # into bytes, which end in a NUL that may be read


def may_be_costly(
    bytes source not None, long long max_tags, Py_ssize_t max_attributes, long long max_reopened
):
    cdef Cursor first = source, end = first + len(source), at = _next_tag(first, end), following
    cdef long long tags = 0, depth = 0, deepest = 0, reopened = 0
    cdef dict copies = {}
    while at < end:
        following = _next_tag(at + 1, end)
        tags, depth = tags + 1, depth + (-1 if at[1] == b"/" else 1)
        deepest = max(deepest, depth)
        if tags > max_tags or tags * deepest > CHEAP:
            return True
        if following - at > 2 * max_attributes or following == end:
            if _is_crowded(at, end, max_attributes):
                return True
        # After each tag the parser may reopen up to three copies of each distinct formatting tag.
        if tag := _open_formatting(at, end):
            copies[tag] = copies.get(tag, 0) + 1
            reopened += copies[tag] <= 3
            if len(tag) > 2 * max_attributes:  # it may hold all later ones
                return True
        if reopened * tags > max_reopened:
            return True
        at = following
    return False


cdef bint _is_crowded(Cursor at, Cursor end, Py_ssize_t most) noexcept:
    at += 1 + (at[1] == b"/")
    if not b"a" <= at[0] | 0x20 <= b"z":
        return False
    at = _after_name(at, end)
    return _after_attributes(at, end, most) > _after_attributes(at, end, most - 1)


cdef bytes _open_formatting(Cursor at, Cursor end):
    """The formatting tag with attributes that begins here, unless it is plainly closed."""
    if not memchr(<char*>INITIALS, at[1] | 0x20, len(INITIALS)):
        return None
    cdef Cursor name_end = _after_name(at + 1, min(end, at + LONGEST_NAME + 2))
    if not (_is_space(name_end[0]) or name_end[0] == b"/") or _spells(at, b"<span "):
        return None
    name = at[1 : name_end - at].lower()
    if name not in REOPENED:
        return None
    cdef Cursor tag_end = _after_attributes(name_end, end, COMPARED_ATTRIBUTES)
    return None if _closes(tag_end, end, b"</" + name + b">") else at[: tag_end - at]


cdef bint _closes(Cursor at, Cursor end, const char* end_tag) noexcept:
    """Whether a tag ends here, and only text and a few whole spans come before `end_tag`."""
    cdef Py_ssize_t _, spans = 0
    for _ in range(MAX_PLAIN_TAGS):
        if at[0] != b">":
            return False
        at = _next_tag(at, end)
        if _spells(at, b"<span>") or _spells(at, b"<span "):
            at, spans = _after_attributes(at + len(b"<span"), end, COMPARED_ATTRIBUTES), spans + 1
        elif spans and _spells(at, b"</span>"):
            at, spans = at + len(b"</span"), spans - 1
        else:
            return not spans and _spells(at, end_tag)
    return False


cdef Cursor _after_attributes(Cursor at, Cursor end, Py_ssize_t most) noexcept:
    cdef Cursor ahead
    cdef Py_ssize_t _
    for _ in range(most):
        ahead = at
        while _is_space(ahead[0]) or ahead[0] == b"/":
            ahead += 1
        if ahead == end or ahead[0] == b">":
            break
        at = ahead + 1
        while at < end and not (_is_space(at[0]) or at[0] in b"/>="):
            at += 1
        ahead = _after_space(at)
        if ahead[0] == b"=":
            at = _after_value(_after_space(ahead + 1), end)
    return at


cdef Cursor _after_value(Cursor at, Cursor end) noexcept:
    if at[0] in b"\"'":
        at = <Cursor>memchr(at + 1, at[0], end - at - 1)
        return at + 1 if at else end
    while at < end and not (_is_space(at[0]) or at[0] == b">"):
        at += 1
    return at


cdef Cursor _after_name(Cursor at, Cursor end) noexcept:
    while at < end and not (_is_space(at[0]) or at[0] in b"/>"):
        at += 1
    return at


cdef inline Cursor _after_space(Cursor at) noexcept:
    while _is_space(at[0]):
        at += 1
    return at


cdef inline Cursor _next_tag(Cursor at, Cursor end) noexcept:
    at = <Cursor>memchr(at, b"<", end - at)
    return at if at else end


cdef inline bint _spells(Cursor at, const char* text) noexcept:
    while text[0] and at[0] == text[0]:
        at, text = at + 1, text + 1
    return not text[0]


cdef inline bint _is_space(unsigned char byte) noexcept:
    return byte in b" \t\n\r\f"
