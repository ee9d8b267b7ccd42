"""Moves through a parsed tree without making a Python object of every node and attribute.

It calls the copy of lexbor inside selectolax, by the functions that lexbor exports for bindings,
so it depends on the layout of no struct.
"""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memcmp, memset

from transforms.html.tags cimport Tag

import ctypes

import selectolax.lexbor

from transforms.html.markup import MATH_ATTRIBUTES, Role

ctypedef Node (*Step)(Node) noexcept
ctypedef const char* (*Read)(Node, size_t*) noexcept
ctypedef size_t (*Number)(Node) noexcept
ctypedef int (*Kind)(Node) noexcept

_LIBRARY = ctypes.CDLL(selectolax.lexbor.__file__)


cdef void* _function(str name) except NULL:
    return <void*><size_t>ctypes.cast(_LIBRARY[f"lxb_dom_{name}"], ctypes.c_void_p).value


cdef Step first_child = <Step>_function("node_first_child_noi")
cdef Step next_sibling = <Step>_function("node_next_noi")
cdef Step first_attribute = <Step>_function("element_first_attribute_noi")
cdef Step next_attribute = <Step>_function("element_next_attribute_noi")
cdef Read attribute_name = <Read>_function("attr_local_name_noi")
cdef Read attribute_value = <Read>_function("attr_value_noi")
cdef Read element_name = <Read>_function("element_qualified_name")
cdef Read text_content = <Read>_function("node_text_content")
cdef Number tag_id = <Number>_function("node_tag_id_noi")
cdef Kind node_type = <Kind>_function("node_type_noi")

cdef enum:
    ELEMENT_NODE = 1
    TEXT_NODE = 3
    STANDARD_TAGS = 256  # their ids are small numbers, and those of other tags are addresses

cdef int BOX = Role.BOX
cdef Tag NO_TAG = Tag("")
cdef list TAGS = [None] * STANDARD_TAGS
ATTRIBUTES = (
    b"class id style role itemprop href src data-src data-lazy-src alt type hidden face "
    b"aria-hidden colspan rowspan name property content menu itemtype"
).split()

cdef struct Known:
    Bytes name
    int attribute

cdef Known[256] KNOWN  # a hash table
cdef bytes POPOVER = b"popover", RELATION = b"rel"
cdef list NAMES = ATTRIBUTES + sorted([name.encode() for name in MATH_ATTRIBUTES])


cdef Known* _known(const char* name, size_t length) noexcept:
    cdef unsigned char slot = 31 * length + 7 * name[0] + name[length - 1]
    while KNOWN[slot].name.data and (
        KNOWN[slot].name.length != length or memcmp(KNOWN[slot].name.data, name, length)
    ):
        slot += 1
    return &KNOWN[slot]


cdef _learn(bytes name, int attribute):
    _known(name, len(name))[0] = Known(Bytes(name, len(name)), attribute)


for number, name in enumerate(NAMES):
    _learn(name, min(number, MATH_SOURCE))
_learn(POPOVER, HIDDEN)
_learn(RELATION, NAME)


cdef str decode(Bytes text, size_t most=-1):
    return PyUnicode_DecodeUTF8(text.data, min(text.length, most), "replace") if text.length else ""


cdef Bytes text_of(size_t address) noexcept:
    """All text in a node. It lasts as long as the tree, and a NUL follows it."""
    cdef Bytes text = Bytes(NULL, 0)
    text.data = text_content(<Node>address, &text.length)
    return text if text.data else Bytes("", 0)


cdef inline bint _holds_one_text(Node element) noexcept:
    cdef Node child = first_child(element)
    return child and node_type(child) == TEXT_NODE and not next_sibling(child)


cdef Bytes stripped(Bytes text) noexcept:
    while text.length and <unsigned char>text.data[0] <= b" ":
        text.data, text.length = text.data + 1, text.length - 1
    while text.length and <unsigned char>text.data[text.length - 1] <= b" ":
        text.length -= 1
    return text


cdef Py_ssize_t characters(Bytes text) noexcept:
    cdef size_t i, count = 0
    for i in range(text.length):
        count += text.data[i] & 0xC0 != 0x80
    return count


@cython.final
@cython.no_gc
cdef class _Level:
    """An open element. Python's view of it, and of one of its children, is made on demand."""

    cdef Node element
    cdef object node, child


@cython.final
cdef class Cursor:
    """`at` is NULL after an element's last child."""

    def __init__(self, root):
        self.at, self.levels, self.tags = <Node><size_t>root.mem_id, [], {}
        self.enter(root)

    cdef enter(self, root=None):
        """Goes to the first child, or to that of `root`, which then stands for the element."""
        if self.depth == len(self.levels):
            self.levels.append(_Level.__new__(_Level))
        cdef _Level level = <_Level>self.levels[self.depth]
        level.element, level.node, level.child = self.at, root, None
        self.at = first_child(self.at if root is None else <Node><size_t>root.mem_id)
        self.depth += 1

    cdef leave(self):
        self.depth -= 1
        self.at = (<_Level>self.levels[self.depth]).element

    cdef void advance(self) noexcept:
        self.at = next_sibling(self.at)

    cdef Node following(self) noexcept:
        return next_sibling(self.at)

    cdef bint is_text(self) noexcept:
        return node_type(self.at) == TEXT_NODE

    cdef bint has_children(self) noexcept:
        return first_child(self.at) != NULL

    cdef Bytes only_text(self) noexcept:
        """Empty unless the element holds one text, and nothing else."""
        return text_of(<size_t>first_child(self.at)) if _holds_one_text(self.at) else Bytes("", 0)

    cdef bint is_shallow(self) except -1:
        """Whether the element holds only texts, and inline elements that hold one."""
        cdef Node child = first_child(self.at)
        while child and (
            node_type(child) == TEXT_NODE
            or (self.tag_of(child).role < BOX and _holds_one_text(child))
        ):
            child = next_sibling(child)
        return child == NULL

    cdef bint holds_a_short_text(self) except -1:
        return 0 < self.only_text().length < 100

    cdef bint holds_a_box(self) except -1:
        cdef Node child = first_child(self.at)
        while child and not self.tag_of(child).is_box:
            child = next_sibling(child)
        return child != NULL

    cdef Bytes text_after(self) except *:
        """The text that follows in the line, past the ends of a few inline elements."""
        cdef Node node = self.at, after = next_sibling(node)
        cdef Py_ssize_t depth = self.depth
        while not after and depth > max(self.depth - 3, 1):
            depth -= 1
            node = (<_Level>self.levels[depth]).element
            if self.tag_of(node).ends_a_line:
                break
            after = next_sibling(node)
        if after and self.tag_of(after).role < BOX:
            after = first_child(after)
        return text_of(<size_t>after) if after and node_type(after) == TEXT_NODE else Bytes("", 0)

    cdef Tag tag(self):
        """Its name is empty for what is not an element."""
        return self.tag_of(self.at)

    cdef Tag tag_of(self, Node node):
        if node == NULL or node_type(node) != ELEMENT_NODE:
            return NO_TAG
        cdef size_t number = tag_id(node)
        tag = TAGS[number] if number < STANDARD_TAGS else self.tags.get(number)
        cdef Bytes name
        if tag is None:
            name.data = element_name(node, &name.length)
            tag = Tag(decode(name).lower())
            if number < STANDARD_TAGS:
                TAGS[number] = tag
            else:
                self.tags[number] = tag
        return <Tag>tag

    cdef void read_attributes(self) noexcept:
        """Of an element."""
        memset(self.attributes, 0, sizeof(self.attributes))
        cdef Node attribute = first_attribute(self.at)
        cdef size_t length
        while attribute:
            name = attribute_name(attribute, &length)
            if length and (known := _known(name, length)).name.data:
                value = &self.attributes[known.attribute]
                value.data = attribute_value(attribute, &value.length)
                if not value.data:
                    value[0] = Bytes("", 0)
            attribute = next_attribute(attribute)

    cdef node(self):
        """The `LexborNode` at the cursor. All calls together pass each node at most once."""
        return self._node_at(self.depth, self.at)

    cdef _node_at(self, Py_ssize_t depth, Node wanted):
        cdef _Level level = self.levels[depth - 1]
        if level.child is None:
            if level.node is None:
                level.node = self._node_at(depth - 1, level.element)
            level.child = level.node.first_child
        while <size_t>level.child.mem_id != <size_t>wanted:
            level.child = level.child.next
        return level.child
