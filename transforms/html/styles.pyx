"""What a page's own `style` elements hide, at any width and in any state."""

from libc.string cimport memchr

from transforms.html.dom cimport Bytes, decode, text_of
from transforms.html.needles cimport Needles

import re

from selectolax.lexbor import SelectolaxError

from transforms.html.markup import HIDING_STYLES

cdef enum:
    HIDES = 1
    DISPLAYS = 2
    MAX_RULES = 2000
    MAX_SEARCHES = 30  # each passes over the whole tree

cdef Needles DECLARATIONS = Needles(
    {HIDES: HIDING_STYLES, DISPLAYS: ("display:", "visibility:visible")}, b" \t\r\n"
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|@(?:charset|import)[^;]*;", re.DOTALL)
_ALWAYS = re.compile(rb"@(?:media (?:only )?(?:all|screen)|layer [\w-]+)\s*\Z")
_SUBJECT = re.compile(r"[.#][\w-]+\Z")
_STILL_THE_SUBJECT = re.compile(rb"(?:[.:\[][^\s>+~,{]*)?\s*[,{]")


cdef class Styles:
    def __init__(self, tree):
        self.tree, self.hiding, self.hidden, self.shown = tree, {}, {}, []
        for sheet in tree.tags("style"):
            media = (sheet.attrs.get("media") or "all").strip().lower()
            if sheet.parent.tag != "noscript" and media != "print":
                self.read(text_of(sheet.mem_id), media not in ("all", "screen"))

    cdef read(self, Bytes css, int conditions):
        cdef const char* at = css.data
        cdef const char* end = at + css.length
        cdef const char* opening
        cdef const char* closing = NULL
        while (opening := <const char*>memchr(at, b"{", end - at)):
            if closing < at and not (closing := <const char*>memchr(at, b"}", end - at)):
                return
            if closing < opening:  # of a group such as `@media`
                conditions, at = max(conditions - 1, 0), closing + 1
            elif memchr(opening + 1, b"{", closing - opening - 1):
                if conditions or not _ALWAYS.search(at[: opening - at][-40:]):
                    conditions += 1
                at = opening + 1
            else:
                effect = DECLARATIONS.find(opening, closing - opening)
                if effect & HIDES:
                    if not conditions and len(self.hiding) < MAX_RULES:
                        self.add(decode(Bytes(at, opening - at)))
                elif effect:
                    self.shown.append(at[: opening + 1 - at])
                at = closing + 1

    cdef add(self, str selectors):
        if "/*" in selectors or "@" in selectors or "<" in selectors:
            selectors = _COMMENT.sub("", selectors)
        cdef str selector
        cdef bytes subject
        for selector in selectors.split(","):
            selector = selector.strip()
            start = max(selector.rfind("."), selector.rfind("#"))
            if start >= 0 and ":" not in selector and _SUBJECT.match(selector, start):
                subject = selector[start:].encode()
                self.hiding.setdefault(subject, []).append(selector)
                self.may_hide[_slot(<char*>subject + 1, len(subject) - 1)] = True

    cdef bint hides(self, size_t element, bytes sign, Bytes names) except -1:
        """`names` are the element's classes with the sign `.`, or its id with `#`."""
        cdef size_t start = 0, end
        for end in range(names.length + 1 if self.hiding else 0):
            if end == names.length or <unsigned char>names.data[end] <= b" ":
                if end > start and self.may_hide[_slot(names.data + start, end - start)]:
                    subject = sign + names.data[start:end]
                    if subject in self.hiding and self.matches(subject, element):
                        return True
                start = end + 1
        return False

    cdef bint matches(self, bytes subject, size_t element) except -1:
        if subject not in self.hidden:
            self.hidden[subject] = self.find(subject)
        return self.hidden[subject] is None or element in self.hidden[subject]

    cdef set find(self, bytes subject):
        """The addresses of the hidden elements with this class or id; None for all of them."""
        self.searches += 1
        if self.searches > MAX_SEARCHES:
            return set()
        for following in b"".join(self.shown).split(subject)[1:]:
            if _STILL_THE_SUBJECT.match(following):  # another rule may show it again
                return set()
        selectors = self.hiding[subject]
        if subject.decode() in selectors:
            return None
        try:
            return {node.mem_id for node in self.tree.css(",".join(selectors[:10]))}
        except SelectolaxError:
            return set()


cdef inline unsigned int _slot(const char* name, size_t length) noexcept:
    cdef unsigned int total = 0
    cdef size_t i
    for i in range(length):
        total = 31 * total + name[i]
    return total % 4096
