"""A quick look at every `<` of a page, to tell whether its markup needs measuring."""

from transforms.html cimport scan
from transforms.html.scan cimport At, after_attributes, after_name, find, spells

from transforms.html.markup import FORMATTING

cdef long long CHEAP = 20_000_000  # tags times depth that the parser gets through in under 0.1 s
cdef Py_ssize_t COMPARED_ATTRIBUTES = 20, MAX_PLAIN_TAGS = 16
cdef Py_ssize_t LONGEST_NAME = max(map(len, FORMATTING))
cdef frozenset REOPENED = frozenset([name.encode() for name in FORMATTING - {"a"}])
cdef bint[256] IS_INITIAL = [byte | 0x20 in {name[0] for name in REOPENED} for byte in range(256)]


def may_be_costly(
    bytes source not None, long long max_tags, Py_ssize_t max_attributes, long long max_reopened
):
    cdef At first = source, end = first + len(source), at = find(first, end, b"<"), following
    cdef long long tags = 0, depth = 0, deepest = 0, reopened = 0
    cdef dict copies = {}
    while at < end:
        following = find(at + 1, end, b"<")
        tags, depth = tags + 1, depth + (-1 if at[1] == b"/" else 1)
        deepest = max(deepest, depth)
        if tags > max_tags or tags * deepest > CHEAP:
            return True
        if following - at > 2 * max_attributes or following == end:
            if _is_crowded(at, end, max_attributes):
                return True
        # After each tag the parser may reopen up to three copies of each distinct formatting tag.
        if IS_INITIAL[at[1]] and (tag := _open_formatting(at, end)):
            copies[tag] = copies.get(tag, 0) + 1
            reopened += copies[tag] <= 3
            if len(tag) > 2 * max_attributes:  # it may hold all later ones
                return True
        if reopened * tags > max_reopened:
            return True
        at = following
    return False


cdef bint _is_crowded(At at, At end, Py_ssize_t most) noexcept:
    at += 1 + (at[1] == b"/")
    if not scan.is_letter(at[0]):
        return False
    at = after_name(at, end)
    return after_attributes(at, end, most) > after_attributes(at, end, most - 1)


cdef bytes _open_formatting(At at, At end):
    """The formatting tag with attributes that begins here, unless it is plainly closed."""
    cdef At name_end = after_name(at + 1, min(end, at + LONGEST_NAME + 2))
    if not (scan.is_space(name_end[0]) or name_end[0] == b"/") or spells(at, b"<span "):
        return None
    name = at[1 : name_end - at].lower()
    if name not in REOPENED:
        return None
    cdef At tag_end = after_attributes(name_end, end, COMPARED_ATTRIBUTES)
    return None if _closes(tag_end, end, b"</" + name + b">") else at[: tag_end - at]


cdef bint _closes(At at, At end, const char* end_tag) noexcept:
    """Whether a tag ends here, and only text and a few whole spans come before `end_tag`."""
    cdef Py_ssize_t _, spans = 0
    for _ in range(MAX_PLAIN_TAGS):
        if at[0] != b">":
            return False
        at = find(at, end, b"<")
        if spells(at, b"<span>") or spells(at, b"<span "):
            at, spans = after_attributes(at + len(b"<span"), end, COMPARED_ATTRIBUTES), spans + 1
        elif spans and spells(at, b"</span>"):
            at, spans = at + len(b"</span"), spans - 1
        else:
            return not spans and spells(at, end_tag)
    return False
