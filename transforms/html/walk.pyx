"""One walk over the tree, which cuts a page into blocks."""

cimport cython
from libc.stdlib cimport strtol
from libc.string cimport strspn

from transforms.html cimport dom, glance
from transforms.html.builder cimport Builder
from transforms.html.dom cimport Cursor, decode, text_of
from transforms.html.page cimport TEXT, Block, Box
from transforms.html.page cimport MENU as MENU_BLOCK
from transforms.html.styles cimport Styles

from transforms.html import markup, visibility
from transforms.html.elements import Reader
from transforms.html.hints import Hint
from transforms.html.limits import LimitExceeded
from transforms.html.lists import Numbering
from transforms.html.marks import BREAK, GAP, SEAM
from transforms.html.markup import Role

cdef int INLINE = Role.INLINE, LINK = Role.LINK, EMPHASIS = Role.EMPHASIS, BOX = Role.BOX
cdef int ROW = Role.ROW, CELL = Role.CELL, LINE_BREAK = Role.BREAK, RULE = Role.RULE
cdef int SKIP = Role.SKIP, IMAGE = Role.IMAGE, SCRIPT = Role.SCRIPT, NAVIGATION = Role.MENU
cdef int DELETION = Role.STRUCK, TEMPLATE = Role.TEMPLATE, META = Role.META, EITHER = Role.EITHER
cdef int LITERAL = Hint.LITERAL, MENU = Hint.MENU, NOISE = Hint.NOISE, HIDDEN = Hint.HIDDEN
cdef int ICON = Hint.ICON, POPUP = Hint.POPUP, CONSENT = Hint.CONSENT, DROP_CAP = Hint.DROP_CAP
cdef int UNNUMBERED = Hint.UNNUMBERED, AS_BLOCK = Hint.AS_BLOCK, AS_INLINE = Hint.AS_INLINE
cdef int STRUCK = Hint.STRUCK, MATH = Hint.MATH, FOLDED = Hint.FOLDED
cdef int INHERITED = -MATH  # it and all later hints
cdef dict ROLES = {tag: int(role) for tag, role in markup.ROLES.items()}
cdef frozenset STANDS_APART = markup.STANDS_APART
cdef str TYPE_OF_A_TERM = markup.TYPE_OF_A_TERM


def cut(tree, int max_depth):
    reader = Reader()
    _Walk(reader, tree, max_depth).run()
    page = reader.page
    page.boxes.append(Box("html", 0, len(page.blocks)))
    return page


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class _Open:
    """What the walk knows of an open element. `start` is its first block."""

    cdef int role, start, first_box, hints, searches, columns, rows
    cdef unsigned int path
    cdef bint hidden
    cdef str tag, number
    cdef object numbering
    cdef list cells  # of a row
    cdef dict spans  # of a group of rows


@cython.final
cdef class _Walk:
    """Text, inline elements and boxes are handled here, and math and code by the reader."""

    cdef Builder reader
    cdef Cursor cursor
    cdef Styles styles
    cdef list stack
    cdef _Open top, just_closed
    cdef int max_depth, in_link, in_emphasis

    def __init__(self, Builder reader not None, tree, int max_depth):
        self.reader, self.max_depth = reader, max_depth
        self.cursor, self.styles = Cursor(tree.root), Styles(tree)
        self.stack, self.top = [], _Open.__new__(_Open)

    cdef run(self):
        cdef Cursor cursor = self.cursor
        while cursor.at != NULL or self.stack:
            if not cursor.at:
                cursor.leave()
                element, self.top = self.top, self.stack.pop()
                self.close(element)
            elif cursor.is_text():
                text = text_of(<size_t>cursor.at)
                if self.reader.parts or strspn(text.data, b" \t\r\n") < text.length:
                    self.add_text(decode(text))
            elif self.open():
                continue
            cursor.advance()

    cdef add_text(self, str text):
        cdef Builder reader = self.reader
        if not reader.parts and text.isspace():
            return
        if self.just_closed is not None and reader.parts:
            if self.just_closed.hints & STRUCK:
                reader.separate()
            elif self.just_closed.hints & DROP_CAP and _is_no_word(reader.parts):
                text = text.lstrip()
        reader.parts.append(text)
        self.just_closed = None
        if self.in_link:
            reader.linked += len(text.strip())
        if self.in_emphasis:
            reader.emphasised += len(text.strip())

    cdef bint open(self) except -1:
        """Returns whether the cursor has entered the element."""
        cdef Builder reader = self.reader
        cdef Cursor cursor = self.cursor
        cdef str tag = cursor.tag()
        cdef int role = INLINE if tag == "head" else ROLES.get(tag, EITHER)
        if role == SKIP:
            return False
        cursor.read_attributes()
        reader.searches = self.top.searches
        if role > CELL and (role := self.read(tag, role)) == SKIP:
            return False
        cdef _Open element = _Open.__new__(_Open)
        element.tag, element.role = tag, role
        element.hidden, element.path = self.top.hidden, self.top.path
        if self.stack:  # a body's classes tell of the whole page
            element.hints = glance.hints_of(cursor, tag)
            if self.is_settled(element):
                return False
        element.hints |= self.top.hints & INHERITED
        element.searches = reader.searches
        root = cursor.node().template_fragments()[0] if tag == "template" else None
        if element.role >= BOX:
            self.open_box(element)
        else:
            self.open_inline(element)
        element.start, element.first_box = len(reader.page.blocks), len(reader.page.boxes)
        self.stack.append(self.top)
        self.top = element
        if len(self.stack) > self.max_depth:
            raise LimitExceeded("too_deep", self.max_depth)
        cursor.enter(root)
        return True

    cdef int read(self, str tag, int role) except -1:
        """Reads an element whole and returns SKIP, or returns the role in which to walk it."""
        cdef Builder reader = self.reader
        cdef Cursor cursor = self.cursor
        if role == LINE_BREAK:
            if reader.parts:
                reader.parts.append(BREAK)
        elif role == RULE:
            reader.flush()
        elif role == META:
            glance.read_meta(cursor, tag, reader.page)
        elif role == IMAGE and not (self.top.hints & MATH or glance.may_show_text(cursor)):
            reader.images += 1
            reader.separate()
        elif role == NAVIGATION:
            return SKIP if self.read_menu(tag) else BOX
        elif role == TEMPLATE:
            is_shadow = {"shadowrootmode", "shadowroot"}.intersection(cursor.node().attributes)
            return (INLINE if reader.parts else BOX) if is_shadow else SKIP
        elif role != SCRIPT or glance.read_script(cursor, reader.page):
            walked_as = reader.read(cursor.node(), tag, role)
            return SKIP if walked_as is None else walked_as
        return SKIP

    cdef bint read_menu(self, str tag) except -1:
        text = glance.menu_text(self.cursor) if self.reader.may_search() else None
        if text is not None:
            self.reader.add_block(text, MENU_BLOCK, tag)
        return text is not None

    cdef bint is_settled(self, _Open element) except -1:
        """Acts on an element's hints, and returns whether that is all to do with it."""
        cdef Builder reader = self.reader
        cdef Cursor cursor = self.cursor
        if element.role == DELETION:
            element.role, element.hints = INLINE, element.hints | STRUCK
        elif element.hints & AS_INLINE and element.role == BOX and reader.parts:
            element.role = INLINE
        cdef int hints = element.hints
        if hints & LITERAL and reader.read_literal(cursor.node(), element.tag):
            return True
        if not cursor.has_children():
            return False
        if hints & NOISE or (hints & POPUP and visibility.is_popup(cursor.node(), reader)):
            return not (reader.may_search() and cursor.node().css_first("math") is not None)
        if hints & ICON and cursor.holds_a_short_text() and visibility.is_icon(cursor.node()):
            return True
        if element.role == BOX:
            if hints & MENU and self.read_menu(element.tag):
                return True
            if hints & CONSENT and reader.may_search():
                if visibility.asks_for_consent(cursor.node()):
                    return True
        if element.hidden and element.role >= BOX:
            return False
        if hints & HIDDEN or self.is_styled_away():
            if visibility.is_folded(cursor.node(), reader):
                element.hints |= FOLDED
            elif element.role < BOX:
                return not (reader.may_search() and cursor.node().css_first("math") is not None)
            else:
                element.hidden = True
        return False

    cdef bint is_styled_away(self) except -1:
        cdef Cursor cursor = self.cursor
        if self.styles.hides(<size_t>cursor.at, b".", cursor.attributes[<int>dom.CLASS]):
            return True
        return self.styles.hides(<size_t>cursor.at, b"#", cursor.attributes[<int>dom.ID])

    cdef open_inline(self, _Open element):
        cdef Builder reader = self.reader
        cdef _Open before = self.just_closed
        if element.role == LINK and not self.cursor.attributes[<int>dom.HREF].data:
            element.role = INLINE
        if not reader.parts:
            reader.lead = glance.label_of(self.cursor, element.tag, False)
        elif element.hints & (AS_BLOCK | STRUCK):
            reader.separate()
        elif before is None:
            if element.tag == "span" and self.top.role < BOX and self.opens_a_remark():
                reader.separate()
        else:
            is_apart = (
                element.role == LINK == before.role
                or before.hints & STRUCK
                or element.tag in STANDS_APART
                or glance.label_of(self.cursor, element.tag, False) == TYPE_OF_A_TERM
            )
            reader.parts.append(GAP if is_apart else SEAM)
        self.just_closed = None
        self.in_link += element.role == LINK
        self.in_emphasis += element.role == EMPHASIS

    cdef bint opens_a_remark(self) except -1:
        """Whether an element puts a phrase with a capital right against the word before it."""
        if not (self.reader.parts[-1][-1:].islower() and self.cursor.holds_a_short_text()):
            return False
        text = decode(text_of(<size_t>self.cursor.at))
        return text[:1].isupper() and " " in text.strip()

    cdef open_box(self, _Open element):
        cdef Cursor cursor = self.cursor
        self.reader.flush()
        self.reader.lead = ""
        element.path = glance.path_of(cursor, element.tag, element.path)
        self.gather_in(element)
        if element.role == ROW:
            element.cells = []
        elif element.role == CELL:
            element.columns = _span(cursor.attributes[<int>dom.COLSPAN])
            element.rows = _span(cursor.attributes[<int>dom.ROWSPAN])
        elif element.hints & UNNUMBERED:
            pass
        elif element.tag == "ol":
            element.numbering = Numbering(cursor.node())
        elif element.tag == "li" and self.top.numbering is not None:
            element.number = self.top.numbering.number(cursor.node())

    cdef gather_in(self, _Open element):
        self.reader.hints = element.hints & INHERITED
        self.reader.hidden, self.reader.path = element.hidden, element.path

    cdef close(self, _Open element):
        cdef Builder reader = self.reader
        if element.role < BOX:
            self.just_closed = element
            self.in_link -= element.role == LINK
            self.in_emphasis -= element.role == EMPHASIS
            return
        reader.flush()
        self.gather_in(self.top)
        end = len(reader.page.blocks)
        if element.role == CELL and self.top.cells is not None:
            self.top.cells.append((element.start, end, element.columns, element.rows))
        elif element.cells:
            if self.top.spans is None:
                self.top.spans = {}
            reader.page.join_row(element.cells, self.top.spans)
        if element.start < end:
            if element.number is not None:
                self.number(element)
            self.cursor.read_attributes()
            reader.page.close(glance.label_of(self.cursor, element.tag, True), element.start)

    cdef number(self, _Open item):
        """An item that opens with boxes in boxes is a card or a post, which shows no number."""
        cdef Block first = self.reader.page.blocks[item.start]
        cdef list boxes = self.reader.page.boxes[item.first_box : item.first_box + 8]
        if first.kind == TEXT and sum([(<Box>box).start == item.start for box in boxes]) < 2:
            first.number = f"{item.number}. {first.number}" if first.number else item.number


cdef int _span(dom.Bytes value) noexcept:
    return min(max(strtol(value.data, NULL, 10), 1), 65534) if value.length else 1


cdef bint _is_no_word(list parts) except -1:
    """Whether a block so far is one capital that cannot stand alone."""
    return len(parts) == 1 and len(parts[0]) == 1 and parts[0] not in "AÀEIOUY"
