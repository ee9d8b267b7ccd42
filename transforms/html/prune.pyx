"""One pass over a page's bytes, which takes out what the walk would never read.

That is most of a page: scripts, style sheets, drawings, comments, attributes and indentation.
The parser is spared them, and the few scripts and sheets that matter are handed over beside it.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memmove

from transforms.html cimport meanings as m
from transforms.html cimport scan
from transforms.html.meanings cimport SLOTS, hash_of, look_up, slot_of
from transforms.html.menus cimport Menus, calls_it_a_menu
from transforms.html.scan cimport At, after_name, find, find_words, is_letter, spells

from transforms.html import markup

cdef enum:
    MAX_SCRIPT = 20_000  # a longer script is a library or data, not a typesetter's settings
    MAX_DRAWING = 2000  # tags
    USUAL_ATTRIBUTES = 200

cdef list TYPESETTER_HINTS = [hint.encode() for hint in markup.TYPESETTER_HINTS]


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
            self.wanted[slot_of(hash_of(name, <At>name + len(name)))] = True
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
        return bool(self.dropped[slot_of(hash_of(name, <At>name + len(name)))])

    cdef run(self):
        cdef At end = self.end, at = find(self.first, end, b"<")
        while at < end:
            if is_letter(at[1]):
                at = self.start_tag(at)
            elif at[1] == b"/" and is_letter(at[2]):
                at = self.end_tag(at)
            elif spells(at, b"<!--"):
                at = self.drop_node(at, scan.after_comment(at, end))
            elif self.foreign and spells(at, b"<![cdata["):
                at = scan.after(at, end, b"]]>")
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
        cdef uint64_t name = hash_of(tag + 1, at)
        cdef int meaning = look_up(name).meaning
        cdef Py_ssize_t length = at - tag - 1
        if meaning & m.DRAWING and not self.is_in_a_formula():
            if after := self.after_drawing(at):
                return self.drop_node(tag, after)
        cdef unsigned char* written = self.out + (tag - self.kept)
        at = self.attributes(at, meaning)
        if at == end:
            return end
        cdef bint is_closed = at[-1] == b"/"
        at += 1
        self.last_tag, self.last_tag_end = tag, at
        if meaning & m.FRAME and is_closed and self.inert:  # a browser would never read it
            return self.drop_node(tag, at)
        if meaning & m.RAW_TEXT and not (is_closed and self.foreign):
            after = scan.raw_text_end(tag, at, end, meaning & m.SCRIPT)
            if meaning & m.STYLE and not self.inert:
                self.sheets.append((self.kind_of_tag(), at - self.first, after - self.first))
            if meaning & m.STYLE or (meaning & m.SCRIPT and not self.is_formula(at, after)):
                return self.drop_node(tag, min(find(after, end, b">") + 1, end))
            return after
        if meaning & m.MOSTLY_UNREAD and not _may_describe_the_page(tag, at, end):
            return self.drop_node(tag, at)
        self.menus.tally.links += meaning & m.LINK > 0
        if meaning & m.CONTENT or (meaning & m.PARAGRAPH and self.follows_a_paragraph):
            self.menus.tally.content += 1
        self.follows_a_paragraph = False
        if meaning & m.BOX:
            self.drop(at, at)
            if not self.is_styled:
                written = self.move_back(written, self.before_indentation(written))
            is_candidate = meaning & m.MENU or self.is_called_a_menu
            self.menus.enter(name, written if is_candidate else NULL, length)
            self.menus.tally.divs += meaning & m.DIV > 0
        self.foreign += meaning & m.FOREIGN > 0 and not is_closed
        self.has_math |= meaning & (m.FOREIGN | m.DRAWING) == m.FOREIGN
        self.inert += meaning & m.INERT > 0
        return end if meaning & m.PLAIN_TEXT else at

    cdef At end_tag(self, At tag) noexcept:
        cdef At at = after_name(tag + 2, self.end)
        cdef unsigned char* written = self.out + (tag - self.kept)
        cdef uint64_t name = hash_of(tag + 2, at)
        cdef int meaning = look_up(name).meaning
        self.follows_a_paragraph = meaning & m.PARAGRAPH > 0
        if at[0] != b">":
            return self.attributes(at, 0)
        if meaning & m.BOX:
            self.drop(at + 1, at + 1)
            self.menus.tally.divs -= meaning & m.DIV > 0
            written = self.move_back(written, self.before_indentation(written))
            if self.menus.count:
                self.move_back(written, self.menus.leave(name, written))
        self.foreign -= meaning & m.FOREIGN > 0 and self.foreign > 0
        self.inert -= meaning & m.INERT > 0 and self.inert > 0
        return at + 1

    cdef inline At attributes(self, At at, int tag) noexcept:
        """Drops those that are not read, and returns the tag's `>`."""
        cdef At end = self.end, name, value
        cdef uint64_t hash
        cdef int meaning, count = 0
        self.kind = self.kind_end = self.address = self.address_end = at
        self.is_styled = self.is_called_a_menu = False
        cdef bint is_whole = tag & (m.FORMATTING | m.MOSTLY_UNREAD | m.SCRIPT | m.STYLE | m.FRAME)
        while (name := scan.next_attribute(at)) < end and name[0] != b">":
            at = after_name(name + 1, end, b"=")
            hash, count = hash_of(name, at), count + 1
            meaning = look_up(hash).meaning
            if value := scan.value_of(at):
                at = scan.after_value(value, end)
                if meaning & m.KIND:
                    self.kind, self.kind_end = value, at
                elif meaning & m.ADDRESS:
                    self.address, self.address_end = value, at
                elif meaning & (m.CLASS | m.ROLE) and tag & m.MAY_BE_A_MENU and at - value > 2:
                    if calls_it_a_menu(value, at, end, meaning & m.ROLE, tag & m.LIST):
                        self.is_called_a_menu = True
            self.is_styled |= meaning & m.STYLING
            if meaning & m.READ or is_whole or self.wanted[slot_of(hash)]:
                continue
            self.dropped[slot_of(hash)] = True
            if not meaning & m.PRESENT:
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
            meaning = look_up(hash_of(name, at)).meaning
            if meaning & m.DRAWING and name[-1] == b"/" and at[0] == b">":
                return at + 1
            if not meaning & m.SHAPE:
                break
        return NULL


cdef inline bint _may_describe_the_page(At tag, At tag_end, At end) noexcept:
    """By its canonical address, description, generator or Open Graph type."""
    return find_words(tag, min(tag_end + 19, end), b"canodescgeneog:tog:u", 5, 4) < tag_end


cdef bint _may_name_a_typesetter(At at, At end) noexcept:
    while end - (at := find_words(at, end, b"hjaxkatermatimat", 4, 4)) >= 4:
        if spells(at, b"hjax") or spells(at, b"katex") or spells(at + 1, b"math"):
            return True
        at += 1
    return False
