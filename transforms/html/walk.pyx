"""One walk over the tree, which cuts a page into blocks."""

cimport cython
from libc.stdlib cimport strtol
from libc.string cimport memchr, strncmp

from transforms.html cimport dom, glance
from transforms.html.builder cimport Builder
from transforms.html.dom cimport Bytes, Cursor, decode, stripped, text_of
from transforms.html.looks cimport Look, Looks
from transforms.html.page cimport MENU, TEXT, Block, Box
from transforms.html.styles cimport Styles
from transforms.html.tags cimport Tag

from transforms.html import markup, visibility
from transforms.html.elements import Reader
from transforms.html.genres import genres_of
from transforms.html.hints import Hint
from transforms.html.limits import LimitExceeded
from transforms.html.lists import Numbering
from transforms.html.marks import BREAK, GAP, SEAM
from transforms.html.marks import LITERAL as LITERAL_MARK
from transforms.html.markup import Role
from transforms.html.parse import parse

cdef int INLINE = Role.INLINE, LINK = Role.LINK, EMPHASIS = Role.EMPHASIS, BOX = Role.BOX
cdef int ROW = Role.ROW, CELL = Role.CELL, LINE_BREAK = Role.BREAK, RULE = Role.RULE
cdef int SKIP = Role.SKIP, IMAGE = Role.IMAGE, SCRIPT = Role.SCRIPT
cdef int DELETION = Role.STRUCK, TEMPLATE = Role.TEMPLATE, META = Role.META, EITHER = Role.EITHER
cdef int INLINE_CODE = Role.INLINE_CODE
cdef int LITERAL = Hint.LITERAL, NOISE = Hint.NOISE, HIDDEN = Hint.HIDDEN
cdef int ICON = Hint.ICON, POPUP = Hint.POPUP, CONSENT = Hint.CONSENT, DROP_CAP = Hint.DROP_CAP
cdef int UNNUMBERED = Hint.UNNUMBERED, AS_BLOCK = Hint.AS_BLOCK, AS_INLINE = Hint.AS_INLINE
cdef int STRUCK = Hint.STRUCK, MATH = Hint.MATH, FOLDED = Hint.FOLDED
cdef int FAINT = Hint.FAINT, MOVING = Hint.MOVING
cdef int INHERITED = -MATH  # it and all later hints
cdef int TRUSTED_DEPTH = 2**20
cdef str TYPE_OF_A_TERM = markup.TYPE_OF_A_TERM


def cut_trusted(str html not None):
    return cut(parse(html.encode(errors="ignore"), 2**31, TRUSTED_DEPTH), TRUSTED_DEPTH)


def cut(parsed, int max_depth):
    reader = Reader()
    _Walk(reader, parsed, max_depth).run()
    page = reader.page
    page.scripts, page.data = parsed.pruned.scripts, parsed.pruned.data
    page.genres = genres_of(page)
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
    cdef Look look
    cdef str tag, label, number
    cdef object numbering
    cdef list cells  # of a row
    cdef dict spans  # of a group of rows


@cython.final
cdef class _Walk:
    """Text, inline elements and boxes are handled here, and math and code by the reader."""

    cdef Builder reader
    cdef Cursor cursor
    cdef Styles styles
    cdef Looks looks
    cdef list stack
    cdef _Open top, just_closed
    cdef bint has_math
    cdef int max_depth, in_link, in_emphasis

    def __init__(self, Builder reader not None, parsed, int max_depth):
        self.reader, self.max_depth = reader, max_depth
        self.cursor, self.styles = Cursor(parsed.tree.root), parsed.styles
        self.looks, self.has_math = Looks(self.styles), parsed.pruned.has_math
        self.styles.attach(parsed.tree)
        self.stack, self.top = [], _Open.__new__(_Open)

    cdef run(self):
        cdef Cursor cursor = self.cursor
        while cursor.at != NULL or self.stack:
            if not cursor.at:
                cursor.leave()
                element, self.top = self.top, self.stack.pop()
                self.close(element)
            elif cursor.is_text():
                self.add_text(text_of(<size_t>cursor.at))
            elif self.open():
                continue
            cursor.advance()

    cdef add_text(self, Bytes source):
        cdef Builder reader = self.reader
        cdef Bytes core = stripped(source)
        if not (core.length or reader.parts):
            return
        cdef str text = decode(source)
        if not reader.parts and text.isspace():
            return
        if self.just_closed is not None and reader.parts:
            if self.just_closed.hints & STRUCK:
                reader.separate()
            elif self.just_closed.hints & DROP_CAP and _is_no_word(reader.parts):
                text = text.lstrip()
        reader.parts.append(text)
        self.just_closed = None
        cdef Py_ssize_t letters = dom.characters(core) if self.in_link or self.in_emphasis else 0
        reader.linked += letters if self.in_link else 0
        reader.emphasised += letters if self.in_emphasis else 0

    cdef bint open(self) except -1:
        """Returns whether the cursor has entered the element."""
        cdef Builder reader = self.reader
        cdef Cursor cursor = self.cursor
        cdef Tag known = cursor.tag()
        cdef str tag = known.name
        cdef int role = known.role
        if role == SKIP:
            return False
        cursor.read_attributes()
        if role == BOX and cursor.attributes[<int>dom.MENU].data:  # as `menus.pyx` marks it
            reader.add_block(decode(text_of(<size_t>cursor.at)), MENU, tag)
            return False
        reader.searches = self.top.searches
        if role > CELL and (role := self.read(tag, role)) == SKIP:
            return False
        cdef _Open element = _Open.__new__(_Open)
        element.tag, element.role = tag, role
        element.look = self.looks.of(known, cursor.attributes[<int>dom.CLASS])
        element.hidden, element.path = self.top.hidden, self.top.path
        if self.stack:  # a body's classes tell of the whole page
            element.hints = glance.hints_of(cursor, element.look)
            if self.is_settled(element):
                return False
        element.hints |= self.top.hints & INHERITED
        element.searches = reader.searches
        root = cursor.node().template_fragments()[0] if known.role == TEMPLATE else None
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
        elif role == TEMPLATE:
            is_shadow = {"shadowrootmode", "shadowroot"}.intersection(cursor.node().attributes)
            return (INLINE if reader.parts else BOX) if is_shadow else SKIP
        elif role == EITHER:
            return BOX if glance.is_box(cursor, tag, reader.parts) else INLINE
        elif role == INLINE_CODE and self.read_plain_code(tag):
            pass
        elif role != SCRIPT or _is_formula(cursor.attributes[<int>dom.TYPE]):
            after = decode(cursor.text_after(), 4)[:1] if role in (IMAGE, DELETION) else ""
            walked_as = reader.read(cursor.node(), tag, role, after)
            return SKIP if walked_as is None else walked_as
        return SKIP

    cdef bint read_plain_code(self, str tag) except -1:
        """Most inline code is a few words, with no class that might call it a formula."""
        if not self.cursor.is_shallow():
            return False
        cdef Bytes text = text_of(<size_t>self.cursor.at)
        if not text.length or memchr(text.data, b"\n", text.length):
            return False
        if "math" in decode(self.cursor.attributes[<int>dom.CLASS]):
            return False
        self.reader.lead = self.reader.lead or tag
        self.reader.parts.append(f"{LITERAL_MARK}{decode(text)}{LITERAL_MARK}")
        return True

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
            return not self.holds_math()
        if hints & ICON and cursor.holds_a_short_text() and visibility.is_icon(cursor.node()):
            return True
        if element.tag in ("i", "span") and glance.holds_an_icon_name(cursor):
            return True
        if element.role == BOX and hints & CONSENT and reader.may_search():
            if visibility.asks_for_consent(cursor.node()):
                return True
        if element.hidden and element.role >= BOX:
            return False
        if hints & (FAINT | MOVING) == FAINT and not self.styles.fades_in():
            hints |= HIDDEN
        if hints & HIDDEN or element.look.is_styled_away or self.is_styled_away():
            if visibility.is_folded(cursor.node(), reader):
                element.hints |= FOLDED
            elif element.role < BOX:
                return not self.holds_math()
            else:
                element.hidden = True
        return False

    cdef bint holds_math(self) except -1:
        if not (self.has_math and self.reader.may_search()):
            return False
        return self.cursor.node().css_first("math") is not None

    cdef bint is_styled_away(self) except -1:
        cdef Bytes name = self.cursor.attributes[<int>dom.ID]
        return self.styles.hides_all(b"#", name) or self.styles.hides(<size_t>self.cursor.at)

    cdef open_inline(self, _Open element):
        cdef Builder reader = self.reader
        cdef _Open before = self.just_closed
        if element.role == LINK and not self.cursor.attributes[<int>dom.HREF].data:
            element.role = INLINE
        if not reader.parts:
            reader.lead = glance.label_of(self.cursor, element.look, False)
        elif element.hints & (AS_BLOCK | STRUCK):
            reader.separate()
        elif before is None:
            if element.tag == "span" and self.top.role < BOX and self.opens_a_remark():
                reader.separate()
        else:
            is_apart = (
                element.role == LINK == before.role
                or before.hints & STRUCK
                or element.look.tag.stands_apart
                or glance.label_of(self.cursor, element.look, False) == TYPE_OF_A_TERM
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
        element.path = (element.path ^ element.look.path ^ element.path >> 15) * 0x9E3779B1U
        element.label = glance.label_of(cursor, element.look, True)
        self.gather_in(element)
        if cursor.attributes[<int>dom.ITEMTYPE].length:
            self.reader.page.types.append(decode(cursor.attributes[<int>dom.ITEMTYPE], 100))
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
            reader.page.close(element.label, element.start)

    cdef number(self, _Open item):
        """An item that opens with boxes in boxes is a card or a post, which shows no number."""
        cdef Block first = self.reader.page.blocks[item.start]
        cdef list boxes = self.reader.page.boxes[item.first_box : item.first_box + 8]
        if first.kind == TEXT and sum([(<Box>box).start == item.start for box in boxes]) < 2:
            first.number = f"{item.number}. {first.number}" if first.number else item.number


cdef int _span(Bytes value) noexcept:
    return min(max(strtol(value.data, NULL, 10), 1), 65534) if value.length else 1


cdef bint _is_formula(Bytes kind) noexcept:
    return kind.length and not strncmp(kind.data, b"math/", 5)


cdef bint _is_no_word(list parts) except -1:
    """Whether a block so far is one capital that cannot stand alone."""
    return len(parts) == 1 and len(parts[0]) == 1 and parts[0] not in "AÀEIOUY"
