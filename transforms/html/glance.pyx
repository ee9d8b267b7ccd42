"""What the walk learns of the element at its cursor without calling into Python."""

from libc.string cimport memchr, strncmp, strpbrk

from transforms.html cimport dom
from transforms.html.dom cimport Bytes, Cursor, decode, stripped, text_of
from transforms.html.looks cimport Look
from transforms.html.needles cimport Needles
from transforms.html.page cimport Page

from transforms.html import hints, markup, phrases
from transforms.html.hints import Hint

cdef enum:
    MAX_LABEL = 100

cdef Needles IN_ID = Needles(hints.IN_CLASS_OR_ID), IN_ROLE = Needles(hints.IN_ROLE)
cdef Needles IN_STYLE = Needles(hints.IN_STYLE, b" \t\r\n", b";")
cdef Needles IN_A_FORMULA = Needles({1: markup.FORMULA_IMAGE_HINTS})
cdef int LITERAL = Hint.LITERAL, HIDDEN = Hint.HIDDEN, ICON = Hint.ICON, POPUP = Hint.POPUP


cdef inline int _find(Needles needles, Bytes text) noexcept:
    return needles.find(text.data, text.length) if text.length else 0


cdef int hints_of(Cursor cursor, Look look) except -1:
    cdef Bytes* has = cursor.attributes
    cdef int found = look.hints | _find(IN_ID, has[<int>dom.ID])
    found |= _find(IN_ROLE, has[<int>dom.ROLE]) | _find(IN_ROLE, has[<int>dom.ITEMPROP])
    found |= _find(IN_STYLE, has[<int>dom.STYLE]) | _find(IN_STYLE, has[<int>dom.FACE])
    if has[<int>dom.MATH_SOURCE].data:
        found |= LITERAL
    if has[<int>dom.ARIA_HIDDEN].data:
        found |= ICON | POPUP * (look.tag.name == "span")
    if has[<int>dom.HIDDEN].data and decode(has[<int>dom.HIDDEN]) != "until-found":
        found |= HIDDEN
    return found


cdef str label_of(Cursor cursor, Look look, bint is_box):
    if look.label is None:
        look.label = look.tag.name
        if look.classes.length:
            look.label = f"{look.label} {decode(look.classes, MAX_LABEL)}"
    cdef str label = look.label
    cdef int name
    cdef int[3] names = [dom.ROLE, dom.ITEMPROP, dom.ID]
    for name in names[: 2 + is_box]:
        if cursor.attributes[name].length:
            label = f"{label} {decode(cursor.attributes[name], MAX_LABEL)}"
    return label


cdef bint may_show_text(Cursor cursor) noexcept:
    """Whether an image may be a formula or an initial."""
    cdef Bytes alt = cursor.attributes[<int>dom.ALT], text
    cdef int name
    cdef int[4] names = [dom.CLASS, dom.SRC, dom.DATA_SRC, dom.DATA_LAZY_SRC]
    for name in names:
        text = cursor.attributes[name]
        if text.length and strncmp(text.data, b"data:", 5) and _find(IN_A_FORMULA, text):
            return True
    if cursor.attributes[<int>dom.MATH_SOURCE].data or 0 < alt.length <= 2:
        return True
    return alt.length and strpbrk(alt.data, b"\\$")


cdef bint holds_an_icon_name(Cursor cursor) except -1:
    """One that is no word, such as `arrow_forward`."""
    cdef Bytes text = stripped(cursor.only_text())
    if not (text.length < 40 and memchr(text.data, b"_", text.length)):
        return False
    return phrases.ICON_NAME.fullmatch(decode(text)) is not None


cdef read_meta(Cursor cursor, str tag, Page page):
    if tag == "title":
        page.title = page.title or decode(text_of(<size_t>cursor.at))
        return
    cdef Bytes* has = cursor.attributes
    name = (decode(has[<int>dom.NAME]) or decode(has[<int>dom.PROPERTY])).lower()
    if tag == "link" and name == "canonical":
        page.address = decode(has[<int>dom.HREF], 400)
    elif name in ("description", "og:description"):
        page.description = page.description or decode(has[<int>dom.CONTENT], 400)
    elif name == "og:url":
        page.address = page.address or decode(has[<int>dom.CONTENT], 400)
    elif name == "generator" or name == "og:type":
        kind = decode(has[<int>dom.CONTENT], MAX_LABEL).partition(" ")[0]
        if kind != "article":  # blog software says so of every page
            page.types.append(kind)


cdef bint is_box(Cursor cursor, str tag, list parts) except -1:
    """For an element that may be either. `parts` is its block so far."""
    if tag == "noscript":
        return stripped(text_of(<size_t>cursor.at)).length > 0
    if tag != "button":
        return cursor.holds_a_box()
    after = decode(stripped(cursor.text_after()), 4)
    if not parts:
        return not (after[:1].islower() or after[:1] == ",")
    before = parts[-1][-2:]
    return not (after or (before[:1].islower() and before[1:] == " "))
