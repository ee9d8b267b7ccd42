"""One pass over a page's bytes, which takes out what the walk would never read.

That is most of a page: scripts, style sheets, drawings, comments, attributes and indentation.
The parser is spared them, and the few scripts and sheets that matter are handed over beside it.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint64_t
from libc.string cimport memchr, memcpy, memmove

from transforms.html cimport scan
from transforms.html.menus cimport Menus, calls_it_a_menu
from transforms.html.scan cimport At, after_name, find, find_words, is_letter, is_space, spells

from transforms.html import markup
from transforms.html.markup import names

cdef enum:
    SLOTS = 4096
    MAX_SCRIPT = 20_000  # a longer script is a library or data, not a typesetter's settings
    MAX_DRAWING = 2000  # tags
    USUAL_ATTRIBUTES = 200

cdef enum:  # what a name means as a tag
    BOX = 1
    FORMATTING = 2
    UNREAD = 4
    RAW_TEXT = 8
    SCRIPT = 16
    STYLE = 32
    DRAWING = 64
    FOREIGN = 128
    INERT = 256
    PLAIN_TEXT = 512
    SHAPE = 1 << 10
    LINK = 1 << 11
    PARAGRAPH = 1 << 12
    DIV = 1 << 13
    LIST = 1 << 14
    CONTENT = 1 << 15  # which no menu holds
    MENU = 1 << 16
    MAY_BE_A_MENU = 1 << 17

cdef enum:  # and as an attribute
    READ = 1 << 20
    PRESENT = 1 << 21  # its value is not read
    STYLING = 1 << 22
    KIND = 1 << 23
    ADDRESS = 1 << 24
    CLASS = 1 << 25
    ROLE = 1 << 26

cdef struct Name:
    uint64_t hash
    int meaning

cdef Name[SLOTS] NAMES
cdef list TYPESETTER_HINTS = [hint.encode() for hint in markup.TYPESETTER_HINTS]

for meaning, members in {
    BOX: markup.BOXES - names("button noscript") | names("nav td th tr"),
    FORMATTING: markup.FORMATTING - {"a"},  # the parser compares their attributes
    UNREAD: names("link source"),
    RAW_TEXT: names("iframe noembed noframes script style textarea title xmp"),
    SCRIPT: {"script"},
    STYLE: {"style"},
    DRAWING: {"svg"},
    FOREIGN: names("math svg"),
    INERT: names("noscript template"),
    PLAIN_TEXT: {"plaintext"},
    SHAPE: markup.SHAPES,
    LINK: {"a"},
    PARAGRAPH: {"p"},
    DIV: {"div"},
    LIST: {"ul"},
    CONTENT: names("article body h1 main pre"),
    MENU: names("footer nav"),
    MAY_BE_A_MENU: names("aside center div dl form header li menu ol section ul"),
    CLASS: {"class"},
    ROLE: {"role"},
    READ: markup.READ_ATTRIBUTES,
    PRESENT: {"href"},
    STYLING: {"style"},
    KIND: names("media type"),
    ADDRESS: {"src"},
}.items():
    for member in members:
        _learn(member.encode(), meaning)


cdef _learn(bytes text, int meaning):
    cdef uint64_t hash = _hash(text, <At>text + len(text))
    cdef Name* name = _look_up(hash)
    name.hash, name.meaning = hash, name.meaning | meaning


cdef inline uint64_t _hash(At at, At end) noexcept:
    cdef uint64_t total = 0
    while at < end:
        total, at = 33 * total + (at[0] | 0x20), at + 1
    return total * 0x9E3779B97F4A7C15ULL


cdef inline unsigned int _slot(uint64_t hash) noexcept:
    return (hash >> 52) % SLOTS


cdef inline Name* _look_up(uint64_t hash) noexcept:
    cdef unsigned int slot = _slot(hash)
    while NAMES[slot].meaning and NAMES[slot].hash != hash:
        slot = (slot + 1) % SLOTS
    return &NAMES[slot]


@cython.final
cdef class Pruned:
    cdef readonly bytes markup
    cdef readonly list sheets, scripts, data
    cdef readonly bint is_crowded, has_math
    cdef object view
    cdef At first, end, kept  # all before `kept` has been written or dropped
    cdef At kind, kind_end, address, address_end  # two values of the last tag
    cdef At last_tag, last_tag_end
    cdef unsigned char* start
    cdef unsigned char* out
    cdef Menus menus
    cdef bint is_styled, is_called_a_menu, follows_a_paragraph
    cdef int foreign, inert  # how many such elements are open
    cdef char[SLOTS] wanted, dropped

    def __init__(self, bytes source not None, also=()):
        cdef bytes name
        for name in also:
            self.wanted[_slot(_hash(name, <At>name + len(name)))] = True
        self.sheets, self.scripts, self.data, self.view = [], [], [], memoryview(source)
        self.menus = Menus()
        self.first = self.kept = self.last_tag = self.last_tag_end = source
        self.end = self.first + len(source)
        self.out = self.start = <unsigned char*>PyMem_Malloc(len(source) + 2)
        if not self.start:
            raise MemoryError
        try:
            self.run()
            self.markup = PyBytes_FromStringAndSize(<char*>self.start, self.out - self.start)
        finally:
            PyMem_Free(self.start)

    def has_dropped(self, bytes name not None):
        return bool(self.dropped[_slot(_hash(name, <At>name + len(name)))])

    cdef run(self):
        cdef At end = self.end, at = find(self.first, end, b"<")
        while at < end:
            if is_letter(at[1]):
                at = self.start_tag(at)
            elif at[1] == b"/" and is_letter(at[2]):
                at = self.end_tag(at)
            elif spells(at, b"<!--"):
                at = self.drop_node(at, _after_comment(at, end))
            elif self.foreign and spells(at, b"<![cdata["):
                at = _after(at, end, b"]]>")
            else:
                at = find(at, end, b">") if at[1] in b"!?/" else at + 1
            at = find(at, end, b"<")
        self.drop(end, end)

    cdef inline void drop(self, At start, At end) noexcept:
        memcpy(self.out, self.kept, start - self.kept)
        self.out, self.kept = self.out + (start - self.kept), end

    cdef At drop_node(self, At start, At end) noexcept:
        if start == self.first or start[-1] != b"<":  # or else what follows could become a tag
            self.drop(start, end)
        return end

    cdef inline unsigned char* before_indentation(self, unsigned char* tag) noexcept:
        """That is white space with a line end, between any tag and this one."""
        cdef unsigned char* blank = tag
        cdef bint ends_line = False
        while blank > self.start and blank[-1] in b" \t\r\n":
            blank -= 1
            ends_line |= blank[0] == b"\n"
        return blank if ends_line and blank > self.start and blank[-1] == b">" else tag

    cdef inline unsigned char* move_back(self, unsigned char* tag, unsigned char* place) noexcept:
        """Of the tag that has just been written."""
        if place != tag:
            memmove(place, tag, self.out - tag)
            self.out -= tag - place
        return place

    cdef At start_tag(self, At tag) except NULL:
        cdef At end = self.end, at = after_name(tag + 1, end), after
        cdef uint64_t name = _hash(tag + 1, at)
        cdef int meaning = _look_up(name).meaning
        cdef Py_ssize_t length = at - tag - 1
        if meaning & DRAWING and not self.is_in_a_formula():
            if after := self.after_drawing(at):
                return self.drop_node(tag, after)
        cdef unsigned char* written = self.out + (tag - self.kept)
        at = self.attributes(at, meaning)
        if at == end:
            return end
        cdef bint is_closed = at[-1] == b"/"
        at += 1
        self.last_tag, self.last_tag_end = tag, at
        if meaning & RAW_TEXT and not (is_closed and self.foreign):
            after = _raw_text_end(tag, at, end, meaning & SCRIPT)
            if meaning & STYLE and not self.inert:
                self.sheets.append((self.kind_of_tag(), at - self.first, after - self.first))
            if meaning & STYLE or (meaning & SCRIPT and not self.is_formula(at, after)):
                return self.drop_node(tag, min(find(after, end, b">") + 1, end))
            return after
        if meaning & UNREAD:
            return self.drop_node(tag, at)
        self.menus.tally.links += meaning & LINK > 0
        self.menus.tally.content += meaning & (CONTENT | PARAGRAPH * self.follows_a_paragraph) > 0
        self.follows_a_paragraph = False
        if meaning & BOX:
            self.drop(at, at)
            if not self.is_styled:
                written = self.move_back(written, self.before_indentation(written))
            is_candidate = meaning & MENU or self.is_called_a_menu
            self.menus.enter(name, written if is_candidate else NULL, length)
            self.menus.tally.divs += meaning & DIV > 0
        self.foreign += meaning & FOREIGN > 0 and not is_closed
        self.has_math |= meaning & (FOREIGN | DRAWING) == FOREIGN
        self.inert += meaning & INERT > 0
        return end if meaning & PLAIN_TEXT else at

    cdef At end_tag(self, At tag) noexcept:
        cdef At at = after_name(tag + 2, self.end)
        cdef unsigned char* written = self.out + (tag - self.kept)
        cdef uint64_t name = _hash(tag + 2, at)
        cdef int meaning = _look_up(name).meaning
        self.follows_a_paragraph = meaning & PARAGRAPH > 0
        if at[0] != b">":
            return self.attributes(at, 0)
        if meaning & BOX:
            self.drop(at + 1, at + 1)
            self.menus.tally.divs -= meaning & DIV > 0
            written = self.move_back(written, self.before_indentation(written))
            if self.menus.count:
                self.move_back(written, self.menus.leave(name, written))
        self.foreign -= meaning & FOREIGN > 0 and self.foreign > 0
        self.inert -= meaning & INERT > 0 and self.inert > 0
        return at + 1

    cdef inline At attributes(self, At at, int tag) noexcept:
        """Drops those that are not read, and returns the tag's `>`."""
        cdef At end = self.end, name, value
        cdef uint64_t hash
        cdef int meaning, count = 0
        self.kind = self.kind_end = self.address = self.address_end = at
        self.is_styled = self.is_called_a_menu = False
        cdef bint is_whole = tag & (FORMATTING | UNREAD | SCRIPT | STYLE)
        while (name := scan.next_attribute(at)) < end and name[0] != b">":
            at = after_name(name + 1, end, b"=")
            hash, count = _hash(name, at), count + 1
            meaning = _look_up(hash).meaning
            if value := scan.value_of(at):
                at = scan.after_value(value, end)
                if meaning & KIND:
                    self.kind, self.kind_end = value, at
                elif meaning & ADDRESS:
                    self.address, self.address_end = value, at
                elif meaning & (CLASS | ROLE) and tag & MAY_BE_A_MENU and at - value > 2:
                    if calls_it_a_menu(value, at, end, meaning & ROLE, tag & LIST):
                        self.is_called_a_menu = True
            self.is_styled |= meaning & STYLING
            if meaning & READ or is_whole or self.wanted[_slot(hash)]:
                continue
            self.dropped[_slot(hash)] = True
            if not meaning & PRESENT:
                self.drop(name, at)
            elif value and at - value > 2:
                self.drop(value + 1, at - 1)
        self.is_crowded |= count > USUAL_ATTRIBUTES
        return name

    cdef bytes kind_of_tag(self):
        return self.kind[: self.kind_end - self.kind].strip(b"\"' ")

    cdef bint is_formula(self, At code, At end) except -1:
        """Also notes a script that holds data or sets up a typesetter."""
        cdef bytes kind = self.kind_of_tag(), text
        if kind.startswith(b"math/"):
            return True
        if kind.endswith(b"json"):
            self.data.append((b"ld+" in kind, self.view[code - self.first : end - self.first]))
        if self.address_end - self.address > 2:
            code, end = self.address, self.address_end
        if end - code < MAX_SCRIPT and _may_name_a_typesetter(code, end):
            text = code[: end - code]
            if any([hint in text for hint in TYPESETTER_HINTS]):
                self.scripts.append(text.decode(errors="replace"))
        return False

    cdef bint is_in_a_formula(self) noexcept:
        """MathJax's drawings may hold their source."""
        cdef At at = self.last_tag
        while at < min(self.last_tag_end, self.last_tag + 60):
            if at[0] | 0x20 == b"j" and (spells(at, b"jax") or spells(at, b"jx-")):
                return True
            at += 1
        return False

    cdef At after_drawing(self, At at) noexcept:
        """NULL unless an `svg` holds shapes alone, and is closed."""
        cdef At end = self.end, name
        cdef int _, meaning
        at = find(at, end, b">")
        if at[-1] == b"/":
            return NULL
        for _ in range(MAX_DRAWING):
            if (at := find(at, end, b"<")) == end:
                break
            name = at + 1 + (at[1] == b"/")
            at = after_name(name, end)
            meaning = _look_up(_hash(name, at)).meaning
            if meaning & DRAWING and name[-1] == b"/" and at[0] == b">":
                return at + 1
            if not meaning & SHAPE:
                break
        return NULL


cdef bint _may_name_a_typesetter(At at, At end) noexcept:
    while end - (at := find_words(at, end, b"hjaxkatermatimat", 4, 4)) >= 4:
        if spells(at, b"hjax") or spells(at, b"katex") or spells(at + 1, b"math"):
            return True
        at += 1
    return False


cdef At _after(At at, At end, const char* three) noexcept:
    while (at := find(at, end, three[2])) < end:
        at += 1
        if spells(at - 3, three):
            break
    return at


cdef At _after_comment(At comment, At end) noexcept:
    cdef At at = comment + 4
    while (at := find(at, end, b">")) < end:
        at += 1
        if spells(at - 3, b"-->") or (at - comment >= 8 and spells(at - 4, b"--!>")):
            break
    return at


cdef At _raw_text_end(At tag, At at, At end, bint is_script) noexcept:
    """Its end tag. In a script, `<!--` and `<script` make the next one part of the text."""
    cdef bint is_escaped = False, is_nested = False
    cdef At following
    while True:
        if not is_escaped:
            following = <At>memchr(at, b"<", end - at)
        else:
            following = scan.find_either(at, end, b"<", b">")
        if not following or following == end:
            return end
        at = following + 1
        if following[0] == b">":
            if spells(following - 2, b"-->"):
                is_escaped = is_nested = False
        elif at[0] == b"/" and _has_name(at + 1, tag + 1):
            if not is_nested:
                return following
            is_nested = False
        elif is_script and not is_escaped:
            is_escaped = spells(at, b"!--")
        elif is_script and _has_name(at, tag + 1):
            is_nested = True


cdef inline bint _has_name(At at, At name) noexcept:
    while is_letter(name[0]):
        if at[0] | 0x20 != name[0] | 0x20:
            return False
        at, name = at + 1, name + 1
    return is_space(at[0]) or at[0] in b"/>"
