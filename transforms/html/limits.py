"""Refuses markup that would cost the parser more than linear time or memory.

HTML5 parsing is quadratic in depth, in a tag's attributes and in formatting that is left open,
and it cannot be interrupted. So a page that might be costly is measured before it is parsed.
"""

import re
from collections import Counter, defaultdict

from transforms.html.markup import BOXES, FORMATTING, names
from transforms.html.markup_scan import may_be_costly

MAX_ATTRIBUTES = 1000
MAX_NAMES = 10_000
"""Distinct names of tags and attributes, which the parser keeps in a table of fixed size."""
MANY_TAGS = 50_000
MANY_BYTES = 2**20

VOID = names("area base br col embed frame hr image img input keygen link meta param source track")
IGNORED = VOID | names("basefont bgsound body head html wbr")
SCOPES = names("applet caption marquee object table td template th")
TABLE_PARTS = names("caption colgroup tbody td tfoot th thead tr")
SPECIAL = BOXES | SCOPES | TABLE_PARTS | names("nav pre select")
LISTS = names("dl ol ul menu dir")
ENDS = {
    "li": ("li",),
    "button": ("button",),
    "form": ("form",),
    "option": ("option",),
    "optgroup": ("option", "optgroup"),
    "tr": ("td", "th", "tr"),
    **dict.fromkeys(("dd", "dt"), ("dd", "dt")),
    **dict.fromkeys(("td", "th"), ("td", "th")),
    **dict.fromkeys(("rb", "rp", "rt"), ("rb", "rp", "rt")),
    **dict.fromkeys(("tbody", "tfoot", "thead"), ("td", "th", "tr", "tbody", "tfoot", "thead")),
}
"""The open elements that a start tag ends."""

_NAME = rb"[^\s/>][^\s/>=]*+"
_VALUE = rb"""(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_ATTRIBUTE = rb"[\s/]*+" + _NAME + _VALUE
_ATTRIBUTE_NAME = re.compile(rb"(%s)%s" % (_NAME, _VALUE))
_TOKEN = re.compile(
    rb"<!--(?:-?>|.*?(?:--!?>|\Z))"
    rb"|<(script|style|textarea|title|xmp)(?=[\s/>]).*?(?:</\1|\Z)"
    rb"|<(/?)([a-z][^\s/>]*+)((?:%s){0,%d}+)([\s/]*+)(>|\Z)?" % (_ATTRIBUTE, MAX_ATTRIBUTES),
    re.DOTALL | re.IGNORECASE,
)


class LimitExceeded(Exception):
    """The page is past a limit. `args` are the reason for its removal and the limit."""


def check_markup(source: bytes, max_nodes: int, max_depth: int) -> None:
    max_tags = min(MANY_TAGS, max_nodes)
    if len(source) > MANY_BYTES or may_be_costly(source, max_tags, MAX_ATTRIBUTES, 2 * max_nodes):
        measure(source, max_nodes, max_depth)


def measure(source: bytes, max_nodes: int, max_depth: int) -> None:
    elements = _OpenElements()
    position = 0
    tag_names, attribute_lists = set(), set()
    for token in _TOKEN.finditer(source):
        if elements.pending and token.start() > position:
            elements.reopen()
        position = token.end()
        _, closing, name, attributes, slash, end = token.groups()
        if name is None:
            elements.created += 1
        elif end is None:
            raise LimitExceeded("too_many_attributes", MAX_ATTRIBUTES)
        elif closing:
            elements.end(name.lower().decode("latin-1"))
        else:
            tag_names.add(name)
            attribute_lists.add(attributes)
            elements.start(name.lower().decode("latin-1"), attributes, slash.endswith(b"/"))
        if elements.created > max_nodes:
            raise LimitExceeded("too_many_nodes", max_nodes)
        if len(elements.stack) + len(elements.formatting) > max_depth:
            raise LimitExceeded("too_deep", max_depth)
    if len(tag_names.union(*map(_ATTRIBUTE_NAME.findall, attribute_lists))) > MAX_NAMES:
        raise LimitExceeded("too_many_names", MAX_NAMES)


class _OpenElements:
    """The parser's stack, followed closely enough to count elements and their depth."""

    def __init__(self) -> None:
        self.created = 0
        self.stack: list[str] = []
        self.levels: defaultdict[str, list[int]] = defaultdict(list)
        self.formatting: list[tuple[int, str, bytes]] = []
        """Open formatting elements: the size of the stack below each, its name and attributes."""
        self.pending: list[tuple[str, bytes]] = []
        """Those that another tag has closed, and that the parser opens again at the next text."""

    def reopen(self) -> None:
        for tag, count in Counter(self.pending).items():
            self.formatting += [(len(self.stack), *tag)] * min(count, 3)
            self.created += min(count, 3)
        self.pending.clear()

    def start(self, name: str, attributes: bytes, self_closing: bool) -> None:
        self.created += 1
        if self.pending and (name in SCOPES or name not in SPECIAL):
            self.reopen()
        if name in IGNORED or (self_closing and (self.levels["svg"] or self.levels["math"])):
            return
        if name in FORMATTING:
            if self.formatting and name in ("a", "nobr"):
                self.end(name)
            self.formatting.append((len(self.stack), name, attributes))
            return
        if name in SPECIAL and self.levels["p"]:
            self._close("p", self._innermost("#scope"))
        for other in ENDS.get(name, ()):
            if self.levels[other]:
                walls = ("table",) if name in TABLE_PARTS else ("#scope", "#list", "ruby")
                self._close(other, max(map(self._innermost, walls)))
        for key in self._keys(name):
            self.levels[key].append(len(self.stack))
        self.stack.append(name)

    def end(self, name: str) -> None:
        if self.stack and self.stack[-1] == name:
            self._pop_to(len(self.stack) - 1)
        elif name in FORMATTING:
            if self.pending:
                self.reopen()
            wall = self._innermost("#scope")
            for index in reversed(range(len(self.formatting))):
                if self.formatting[index][0] > wall and self.formatting[index][1] == name:
                    del self.formatting[index]
                    break
        elif name in TABLE_PARTS or name == "table":
            self._close(name, self._innermost("table"))
        else:
            self._close(name, self._innermost("#scope" if name in SPECIAL else "#special"))

    @staticmethod
    def _keys(name: str) -> tuple[str, ...]:
        if name in SCOPES:
            return name, "#special", "#scope"
        if name in LISTS:
            return name, "#special", "#list"
        return (name, "#special") if name in SPECIAL else (name,)

    def _innermost(self, key: str) -> int:
        levels = self.levels.get(key)
        return levels[-1] if levels else -1

    def _close(self, name: str, wall: int) -> None:
        level = self._innermost(name)
        if level >= max(wall, 0):
            self._pop_to(level)

    def _pop_to(self, level: int) -> None:
        leaves_scope = False
        while len(self.stack) > level:
            leaves_scope |= self.stack[-1] in SCOPES
            for key in self._keys(self.stack.pop()):
                self.levels[key].pop()
        while self.formatting and self.formatting[-1][0] > level:
            self.pending.insert(0, self.formatting.pop()[1:])
        if leaves_scope:
            self.pending.clear()
