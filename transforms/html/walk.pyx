"""One walk over the tree, which cuts a page into blocks."""

cimport cython

from transforms.html.builder cimport Builder
from transforms.html.page cimport Box

from transforms.html import markup
from transforms.html.elements import Reader
from transforms.html.limits import LimitExceeded
from transforms.html.marks import GAP, SEAM
from transforms.html.markup import Hint, Role, hint_of

cdef int INLINE = Role.INLINE, LINK = Role.LINK, EMPHASIS = Role.EMPHASIS
cdef int BOX = Role.BOX, ROW = Role.ROW, CELL = Role.CELL, EITHER = Role.EITHER
cdef int SKIP = Role.SKIP, NOTHING = -1
cdef int PLAIN = Hint.PLAIN, NOISE = Hint.NOISE, LITERAL = Hint.LITERAL
cdef int MENU = Hint.MENU, HIDDEN = Hint.HIDDEN
cdef Py_ssize_t MAX_LABEL = 160
cdef dict ROLES = {tag: int(role) for tag, role in markup.ROLES.items()}
cdef frozenset STANDS_APART = markup.STANDS_APART
cdef str TYPE_OF_A_TERM = markup.TYPE_OF_A_TERM
cdef frozenset TELLING = markup.MATH_ATTRIBUTES | {"face", "hidden", "itemprop", "role", "style"}


def cut(tree, int max_depth):
    reader = Reader()
    page = reader.page
    if tree.head is not None:
        for node in tree.head.iter():
            if node.tag == "title":
                page.title = node.text()
            elif node.tag == "script":
                reader.read_script(node, "script")
    if tree.body is not None:
        _Walk(reader, max_depth).run(tree.body)
    page.boxes.append(Box("html", 0, len(page.blocks)))
    return page


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class _Open:
    """What the walk knows of an open element. `start` is its first block."""

    cdef int role, start
    cdef str label


@cython.final
cdef class _Walk:
    """Text, inline elements and boxes are handled here, and all else by the reader."""

    cdef Builder reader
    cdef list stack, rows
    cdef int max_depth, in_link, in_emphasis, just_closed

    def __init__(self, Builder reader not None, int max_depth):
        self.reader, self.max_depth = reader, max_depth
        self.stack, self.rows, self.just_closed = [], [[]], NOTHING

    cdef run(self, node):
        while True:
            if node is None:  # the innermost open element has no more children
                node = self.reader.open_nodes.pop()
                self.close(self.stack.pop())
                if not self.stack:
                    return
            elif (text := node.text_content) is not None:
                self.add_text(text)
            elif self.open(node):
                node = node.first_child
                continue
            node = node.next

    cdef add_text(self, str text):
        cdef Builder reader = self.reader
        if reader.parts or not text.isspace():
            reader.parts.append(text)
            self.just_closed = NOTHING
            if self.in_link:
                reader.linked += len(text.strip())
            if self.in_emphasis:
                reader.emphasised += len(text.strip())

    cdef bint open(self, node) except -1:
        """Returns whether the element is to be entered."""
        cdef Builder reader = self.reader
        cdef str tag = node.tag or "", label = tag, classes
        cdef int role = ROLES.get(tag, EITHER), hint = PLAIN
        if role == SKIP:
            return False
        if role > CELL:
            walked_as = reader.read(node, tag, role)
            if walked_as is None:
                return False
            role = walked_as
        cdef dict attributes = node.attributes
        if attributes:
            classes = attributes.get("class")
            if classes:
                label = f"{tag} {classes[:MAX_LABEL]}"
                is_menu = tag == "ul" and ("menu" in label or "nav" in label)
                hint = MENU if is_menu else hint_of(classes[:1000])
            if (hint != PLAIN or _is_telling(attributes)) and self.stack:
                if self.is_settled(node, tag, role, attributes, hint):
                    return False
                for name in ("role", "itemprop"):
                    if value := attributes.get(name):
                        label = f"{label} {value[:MAX_LABEL]}"
        if role >= BOX:
            reader.flush()
            reader.lead = ""
            if "id" in attributes:
                label = f"{label} {attributes['id']}"[: 2 * MAX_LABEL]
            if role == ROW:
                self.rows.append([])
        else:
            role = self.open_inline(tag, role, label, attributes)

        cdef _Open element = _Open.__new__(_Open)
        element.role, element.label, element.start = role, label, len(reader.page.blocks)
        self.stack.append(element)
        reader.open_nodes.append(node)
        if len(self.stack) > self.max_depth:
            raise LimitExceeded("too_deep", self.max_depth)
        return True

    cdef int open_inline(self, str tag, int role, str label, dict attributes) except -1:
        """Returns its role: a link that leads nowhere has none."""
        if not self.reader.parts:
            self.reader.lead = label
        elif self.just_closed != NOTHING:
            is_apart = role == LINK == self.just_closed or tag in STANDS_APART
            self.reader.parts.append(GAP if is_apart or label == TYPE_OF_A_TERM else SEAM)
            self.just_closed = NOTHING
        if role == EMPHASIS:
            self.in_emphasis += 1
        elif role == LINK and "href" in attributes:
            self.in_link += 1
        else:
            return INLINE
        return role

    cdef close(self, _Open element):
        cdef Builder reader = self.reader
        if element.role < BOX:
            self.just_closed = element.role
            self.in_link -= element.role == LINK
            self.in_emphasis -= element.role == EMPHASIS
            return
        reader.flush()
        if element.role == CELL:
            self.rows[-1].append((element.start, len(reader.page.blocks)))
        elif element.role == ROW:
            cells = self.rows.pop()
            if len(cells) > 1:
                reader.page.join_row(cells)
        if element.start < len(reader.page.blocks):
            reader.page.close(element.label, element.start)
        if reader.hidden_from > len(self.stack):
            reader.hidden_from = 0

    cdef bint is_settled(self, node, str tag, int role, dict attributes, int hint) except -1:
        """Acts on the attributes of an element, and returns whether that is all to do with it."""
        cdef Builder reader = self.reader
        if hint == NOISE:
            return node.css_first("math") is None
        if reader.read_literal(node, tag, attributes, hint == LITERAL):
            return True
        is_menu = hint == MENU or attributes.get("role") in markup.MENU_ROLES
        if is_menu and role == BOX and reader.read_menu(node, tag) is None:
            return True
        style = attributes.get("style") or ""
        is_hidden = hint == HIDDEN or attributes.get("hidden", "until-found") != "until-found"
        if is_hidden or (style and markup.HIDING_STYLE.search(style.lower())):
            if role < BOX:
                return node.css_first("math") is None
            names = f"{attributes.get('class')} {attributes.get('role')}".lower()
            if not markup.FOLDED_CLASS.search(names):
                reader.flush()
                reader.hidden_from = reader.hidden_from or len(self.stack) + 1
        elif role < BOX and "block" in style:
            reader.separate()
        return False


cdef bint _is_telling(dict attributes) except -1:
    for name in attributes:
        if name in TELLING:
            return True
    return False
