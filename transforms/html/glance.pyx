"""What the walk learns of the element at its cursor without calling into Python."""

from libc.string cimport strpbrk, strstr

from transforms.html cimport dom
from transforms.html.dom cimport Bytes, Cursor, decode, text_of
from transforms.html.needles cimport Needles
from transforms.html.page cimport Page

from transforms.html import hints, markup
from transforms.html.hints import Hint

cdef enum:
    MAX_LABEL = 160
    MAX_SCRIPT = 20_000  # a longer script is a library or data, not a typesetter's settings
    MENU_SAMPLE = 300

cdef Needles IN_CLASS = Needles(hints.IN_CLASS), IN_ID = Needles(hints.IN_CLASS_OR_ID)
cdef Needles IN_ROLE = Needles(hints.IN_ROLE), IN_STYLE = Needles(hints.IN_STYLE, b" \t\r\n", b";")
cdef Needles IN_A_FORMULA = Needles({1: markup.FORMULA_IMAGE_HINTS})
cdef Needles IN_A_MENU = Needles({Hint.MENU: ("menu", "nav")})
cdef dict OF_TAG = {tag: int(hint) for tag, hint in hints.OF_TAG.items()}
cdef int LITERAL = Hint.LITERAL, HIDDEN = Hint.HIDDEN, HIDDEN_IF_ALONE = Hint.HIDDEN_IF_ALONE
cdef int ICON = Hint.ICON, POPUP = Hint.POPUP
cdef list TYPESETTER_HINTS = [hint.encode() for hint in markup.TYPESETTER_HINTS]
cdef frozenset NOT_IN_A_MENU = markup.names("main article h1 pre")


cdef inline int _find(Needles needles, Bytes text) noexcept:
    return needles.find(text.data, text.length) if text.length else 0


cdef int hints_of(Cursor cursor, str tag) except -1:
    cdef Bytes* has = cursor.attributes
    cdef int found = OF_TAG.get(tag, 0)
    found |= _find(IN_CLASS, has[<int>dom.CLASS]) | _find(IN_ID, has[<int>dom.ID])
    found |= _find(IN_ROLE, has[<int>dom.ROLE]) | _find(IN_ROLE, has[<int>dom.ITEMPROP])
    found |= _find(IN_STYLE, has[<int>dom.STYLE]) | _find(IN_STYLE, has[<int>dom.FACE])
    if tag == "ul":
        found |= _find(IN_A_MENU, has[<int>dom.CLASS])
    if has[<int>dom.MATH_SOURCE].data:
        found |= LITERAL
    if has[<int>dom.ARIA_HIDDEN].data:
        found |= ICON | POPUP * (tag == "span")
    if has[<int>dom.HIDDEN].data and decode(has[<int>dom.HIDDEN]) != "until-found":
        found |= HIDDEN
    if found & HIDDEN_IF_ALONE and " " not in decode(has[<int>dom.CLASS]):
        found |= HIDDEN
    return found


cdef str label_of(Cursor cursor, str tag, bint is_box):
    cdef str label = tag
    cdef int name
    for name in (dom.CLASS, dom.ROLE, dom.ITEMPROP, dom.ID):
        if cursor.attributes[name].length and (is_box or name != dom.ID):
            label = f"{label} {decode(cursor.attributes[name], MAX_LABEL)}"
    return label


cdef unsigned int path_of(Cursor cursor, str tag, unsigned int outer) noexcept:
    """Adds the tag and the first class, without its digits, to a hash."""
    cdef Bytes classes = cursor.attributes[<int>dom.CLASS]
    cdef Py_UCS4 letter
    cdef size_t i
    for letter in tag:
        outer = (outer ^ <unsigned int>letter) * 0x01000193U
    for i in range(classes.length):
        if classes.data[i] == b" " and i:
            break
        if not b"0" <= classes.data[i] <= b"9":
            outer = (outer ^ <unsigned char>classes.data[i]) * 0x01000193U
    return outer


cdef bint may_show_text(Cursor cursor) noexcept:
    """Whether an image may be a formula or an initial."""
    cdef Bytes alt = cursor.attributes[<int>dom.ALT], text
    cdef int name
    for name in (dom.CLASS, dom.SRC, dom.DATA_SRC, dom.DATA_LAZY_SRC):
        text = cursor.attributes[name]
        if _find(IN_A_FORMULA, text):
            return True
    if cursor.attributes[<int>dom.MATH_SOURCE].data or 0 < alt.length <= 2:
        return True
    return alt.length and strpbrk(alt.data, b"\\$")


cdef bint read_script(Cursor cursor, Page page) except -1:
    """Notes a script that holds data or sets up a typesetter. Returns whether it is a formula."""
    kind = decode(cursor.attributes[<int>dom.TYPE])
    if kind.startswith("math/"):
        return True
    if kind.endswith("json"):
        page.data.append(cursor.node())
    cdef Bytes source = cursor.attributes[<int>dom.SRC]
    if not source.length:
        source = text_of(<size_t>cursor.at)
    cdef bytes hint
    if source.length < MAX_SCRIPT:
        for hint in TYPESETTER_HINTS:
            if strstr(source.data, hint):
                page.scripts.append(decode(source))
                break
    return False


cdef read_meta(Cursor cursor, str tag, Page page):
    if tag == "title":
        page.title = page.title or decode(text_of(<size_t>cursor.at))
        return
    name = decode(cursor.attributes[<int>dom.NAME]) or decode(cursor.attributes[<int>dom.PROPERTY])
    if name.lower() in ("description", "og:description"):
        page.description = page.description or decode(cursor.attributes[<int>dom.CONTENT], 400)
    elif name == "og:type":
        page.genre = decode(cursor.attributes[<int>dom.CONTENT], MAX_LABEL)


cdef str menu_text(Cursor cursor):
    """The first words of what is plainly a menu, and else None.

    Menus hold a large share of all elements, so they are not cut into blocks. One that holds a
    headline or paragraphs may have been left open, or wrap the page.
    """
    cdef Py_ssize_t depth = cursor.depth, links = 0, letters = 0
    cdef bint is_menu = True
    cdef list texts = []
    cdef str tag, before = "", text
    cursor.enter()
    while cursor.depth > depth:
        if not (cursor.at and is_menu):
            cursor.leave()
            if cursor.depth == depth:
                break
            before = cursor.tag()
        elif cursor.is_text():
            if text := decode(text_of(<size_t>cursor.at)).strip():
                if letters < MENU_SAMPLE:
                    texts.append(text)
                letters += len(text) + 1
        elif tag := cursor.tag():
            is_menu = tag not in NOT_IN_A_MENU and not tag == before == "p"
            links, before = links + (tag == "a"), ""
            if tag != "script" and tag != "style" and tag != "svg":
                cursor.enter()
                continue
        cursor.advance()
    is_menu = is_menu and links >= 3 and letters <= 100 * links
    return " ".join(texts)[:MENU_SAMPLE] if is_menu else None
