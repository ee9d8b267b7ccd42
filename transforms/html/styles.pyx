"""What a page's own `style` elements hide, at any width and in any state.

A selector is filed under its last class or id, and is only looked at when the walk meets that.
"""

cimport cython
from libc.string cimport memcmp

from transforms.html.dom cimport Bytes
from transforms.html.needles cimport Needles
from transforms.html.scan cimport At, find, find_either, find_words, is_letter, is_space, spells

import re

from selectolax.lexbor import SelectolaxError

from transforms.html import markup

cdef enum:
    HIDES = 1
    DISPLAYS = 2
    REMOVES = 4
    FAINT = 8
    MOVING = 16
    SETS_OPACITY = 32
    MAX_TRIES = 500  # of one search
    MAX_FAINT = 3
    MAX_LENGTH = 300  # of a selector
    MAX_SEARCHES = 30  # each passes over all sheets and the whole tree

cdef enum:
    UNSEEN, SETTLED, HIDES_ALL

cdef Needles DECLARATIONS = Needles(
    {
        HIDES: markup.HIDING_STYLES,
        REMOVES: ("display:none",),
        DISPLAYS: ("display:", "visibility:visible"),
        FAINT: markup.TRANSPARENT_STYLES,
        MOVING: markup.MOVING_STYLES,
        SETS_OPACITY: ("opacity:",),
    },
    b" \t\r\n",
    b";",
)
_ALWAYS = re.compile(rb"@(?:media (?:only )?(?:all|screen)|layer [\w-]+)\s*\Z")
_FADING = re.compile(rb"anim|aos|appear|fade|invisible|lazy|load|opacity|reveal|scroll|slid|wow")
_ATTRIBUTE = re.compile(rb"\[\s*([\w-]+)")
_COMPOUNDS = re.compile(rb"(?:\[[^\]]*\]?|[^\s>+~\[])+")
_STILL_THE_SUBJECT = re.compile(rb"(?:[.:\[][^\s>+~,{]*)?\s*[,{]")
cdef frozenset NOT_WORTH_A_SEARCH = frozenset(
    [name.encode() for name in markup.SKIPPED | markup.names("* body br hr html img script")]
)


@cython.final
cdef class Styles:
    def __init__(self, bytes source not None, list sheets not None):
        self.source, self.sheets, self.unkeyed = source, [], []
        self.attributes, self.hidden = set(), set()
        cdef At first = source
        cdef Py_ssize_t start, end
        for media, start, end in sheets:
            if (media := media.lower()) != b"print" and 0 <= start < end <= len(source):
                self.sheets.append((start, end))
                self.read(first + start, first + end, media not in (b"", b"all", b"screen"))

    cdef read(self, At at, At end, int conditions):
        cdef At brace = find_either(at, end, b"{", b"}"), following, word = at
        while brace < end:
            following = find_either(brace + 1, end, b"{", b"}")
            if brace[0] == b"}":  # of a group such as `@media`
                conditions = max(conditions - 1, 0)
            elif following[0] == b"{":
                conditions += conditions > 0 or not _always_holds(at, brace)
            elif following < end:
                if not conditions and word <= brace:
                    word = find_words(brace, end, b"nonedden-999-100city", 5, 4)
                if not conditions and word < following:
                    effect = DECLARATIONS.find(<char*>brace, following - brace)
                    if effect & HIDES or effect & (FAINT | MOVING) == FAINT:
                        self.add_all(at, brace, effect)
                brace, following = following, find_either(following + 1, end, b"{", b"}")
            at, brace = brace + 1, following

    cdef add_all(self, At at, At end, int effect):
        cdef At start = at
        cdef int depth = 0
        while at < end:
            depth += (at[0] in b"([") - (at[0] in b")]")
            if at[0] == b"/" and at[1] == b"*":
                at += 3
                while at < end and not (at[0] == b"/" and at[-1] == b"*"):
                    at += 1
                start = at + 1
            elif not depth and (at[0] == b";" or at[0] == b"-" == at[-1] and at[-2] == b"!"):
                start = at + 1
            elif not depth and at[0] == b",":
                self.add(start, at, effect)
                start = at + 1
            at += 1
        self.add(start, end, effect)

    cdef add(self, At start, At end, int effect):
        while start < end and is_space(start[0]):
            start += 1
        while start < end and is_space(end[-1]):
            end -= 1
        cdef At at = start, key = NULL
        cdef bint has_attribute = False
        while at < end:
            if at[0] in b":\\":
                return
            key = at if at[0] in b".#" else key
            has_attribute |= at[0] == b"["
            at = find(at, end, b"]") if at[0] == b"[" else at + 1
        if not 0 < end - start <= MAX_LENGTH or self.count + len(self.unkeyed) == MAX_SELECTORS:
            return
        # Pages make much invisible that their scripts then show, to keep it from flickering.
        if not (key and not has_attribute or effect & REMOVES):
            return
        if not effect & HIDES and _FADING.search(start[: end - start]):
            return
        if has_attribute:
            self.attributes.update(_ATTRIBUTE.findall(start[: end - start]))
        if not key:
            self.unkeyed.append(start[: end - start])
            return
        at = key + 1
        while at < end and _is_in_a_name(at[0]):
            at += 1
        cdef unsigned int slot = _slot(key + 1, at)
        cdef int following = self.first[slot], rank = self.selectors[following].rank + 1
        if rank <= MAX_IN_A_SLOT:
            self.count = self.first[slot] = self.count + 1
            self.selectors[self.count] = Selector(
                start, end, key, at, UNSEEN, effect, rank, following
            )

    cdef attach(self, tree):
        """Applies the selectors that have only tags and attributes."""
        self.tree = tree
        cdef list wanted = []
        for selector in self.unkeyed[:MAX_SEARCHES]:
            subject = b"".join(_COMPOUNDS.findall(selector)[-1:])
            key = subject.partition(b"[")[0]
            if key.lower() in NOT_WORTH_A_SEARCH or subject in (b"", b"[hidden]"):
                continue
            if b"cloak" not in selector:  # until a script has loaded
                named = _ATTRIBUTE.search(subject)
                if not self.may_show(named[0] if named else key, not named):
                    wanted.append(selector)
        self.search(wanted)

    cdef bint hides_all(self, char sign, Bytes names) except -1:
        """`names` are an element's classes with the sign `.`, or its id with `#`."""
        if not (self.count and names.length):
            return False
        cdef At start = <At>names.data, end = start + names.length, at = start
        cdef Selector* selector
        cdef bint is_hidden = False
        while start < end:
            at = start
            while at < end and at[0] > b" ":
                at += 1
            selector = &self.selectors[self.first[_slot(start, at)]]
            while selector.key and not _is_filed_under(selector, sign, start, at):
                selector = &self.selectors[selector.following]
            if selector.key and selector.state == UNSEEN:
                self.settle(selector)
            is_hidden, start = is_hidden or selector.state == HIDES_ALL, at + 1
        return is_hidden

    cdef bint hides(self, size_t element) except -1:
        """By a longer selector. `hides_all` has seen the element, and those above it."""
        return len(self.hidden) and element in self.hidden

    cdef bint fades_in(self) except -1:
        """Whether the page has more transparent elements than it would hide text in."""
        cdef At at = self.source, end = at + len(self.source)
        while not self.has_counted and self.opacities <= MAX_FAINT and at < end:
            at = find_words(at + 1, end, b"ity:", 1, 4)
            if at < end and spells(at, b"ity:"):
                self.opacities += spells(at + 4 + (at[4] == b" "), b"0")
        self.has_counted = True
        return self.opacities > MAX_FAINT

    cdef settle(self, Selector* first):
        first.state = SETTLED
        cdef bytes key = first.key[: first.key_end - first.key]
        cdef list own = [], inner = []
        cdef Selector* other = first
        cdef int undoing = DISPLAYS
        while other.key:
            if _is_filed_under(other, first.key[0], first.key + 1, first.key_end):
                undoing |= 0 if other.effect & HIDES else SETS_OPACITY | MOVING
                selector = other.start[: other.end - other.start]
                subject = _COMPOUNDS.findall(selector)[-1]
                if key in subject:
                    own.append(selector)
                elif subject.partition(b"[")[0].lower() not in NOT_WORTH_A_SEARCH:
                    inner.append(selector)
            other = &self.selectors[other.following]
        own = [] if not own or self.may_show(key, True, undoing) else own
        if undoing & MOVING and self.fades_in():
            return
        if key in own:
            first.state = HIDES_ALL
        else:
            self.search(own + ([] if not inner or self.may_show(key, False, undoing) else inner))

    cdef search(self, list selectors):
        if not selectors:
            return
        try:
            found = self.tree.css(b",".join(selectors[-10:]).decode(errors="replace"))
        except SelectolaxError:
            return
        self.hidden.update([node.mem_id for node in found])

    cdef bint may_show(self, bytes key, bint is_subject, int undoing=DISPLAYS) except -1:
        """Whether a rule that names this gives some other display, or it is too late to tell."""
        self.searches += 1
        if self.searches > MAX_SEARCHES:
            return True
        cdef At first = self.source, at, end, opening = NULL, closing, word = key
        cdef Py_ssize_t start, stop, size = len(key), tries = 0
        cdef bint shows = False
        for start, stop in self.sheets:
            at, end, closing = first + start - 1, first + stop, first
            while (at := _find_name(at + 1, end, word, size)) < end:
                if closing < at:
                    opening = find_either(at, end, b"{", b"}")
                    closing = find(opening, end, b"}")
                    effect = DECLARATIONS.find(<char*>opening, closing - opening)
                    shows = effect & undoing and not effect & (HIDES | FAINT)
                if shows and at < opening:
                    rest = (at + size)[: min(end - at - size, MAX_LENGTH)]
                    tries += 1
                    if not is_subject or tries > MAX_TRIES or _STILL_THE_SUBJECT.match(rest):
                        return True
        return False


cdef At _find_name(At at, At end, At name, Py_ssize_t size) noexcept:
    """Where a class, id, tag or attribute stands whole."""
    while at < end:
        at = find_words(at, end, <char*>name, 1, 4) if size >= 4 else find(at, end, name[0])
        if end - at > size and not (memcmp(at, name, size) or _is_in_a_name(at[size])):
            if not is_letter(name[0]) or at[-1] in b"{}, \t\n>+~/":
                return at
        at += 1
    return end


cdef bint _always_holds(At group, At brace) except -1:
    group = max(group, brace - 40)
    return find(group, brace, b")") == brace and bool(_ALWAYS.search(group[: brace - group]))


cdef inline bint _is_in_a_name(unsigned char byte) noexcept:
    return is_letter(byte) or b"0" <= byte <= b"9" or byte in b"-_" or byte >= 0x80


cdef inline bint _is_filed_under(Selector* selector, char sign, At name, At end) noexcept:
    if selector.key[0] != sign or selector.key_end - selector.key - 1 != end - name:
        return False
    return not memcmp(selector.key + 1, name, end - name)


cdef inline unsigned int _slot(At at, At end) noexcept:
    cdef unsigned int total = 0
    while at < end:
        total, at = 31 * total + at[0], at + 1
    return total % SLOTS
