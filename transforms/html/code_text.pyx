"""The text of an element that holds code, without its line numbers and buttons."""

import re
from functools import lru_cache

from transforms.html import markup
from transforms.html.line_numbers import unnumbered

cdef frozenset LINES = markup.CODE_LINES, SKIPPED = markup.CODE_SKIPPED
cdef frozenset LAID_OUT = LINES | {"td", "th"}


def read_code(root, bint keep_space):
    cdef list parts = ["\n"], stack = []
    cdef str tag, text, label, style
    cdef dict attributes
    cdef Py_ssize_t line_start
    cdef bint is_token, is_line
    node = root.first_child
    while node is not None or stack:
        if node is None:
            node, line_start, keep_space = stack.pop()
            if line_start and (len(parts) == line_start or not _ends_line(parts)):
                parts.append("\n")
        elif (text := node.text_content) is not None:
            if text.isspace() and _is_between_lines(node, text):
                text = ""
            elif not keep_space and "\n" in text:
                text = (text.lstrip("\n") if _ends_line(parts) else text).replace("\n", " ")
            if not keep_space and "\xa0" in text:
                text = re.sub(" +", " ", text)
            if text:
                parts.append(text)
        elif (tag := node.tag) == "br":
            parts.append("\n")
        elif tag not in SKIPPED:
            attributes = node.attributes
            label, style = attributes.get("class") or "", attributes.get("style") or ""
            is_token = tag not in LINES and tag != "code" and _is_token(label[:99], style[:299])
            first = node.first_child
            is_one_piece = is_token and keep_space and first is not None and first.next is None
            if is_one_piece and (text := first.text_content):
                parts.append(text)
            elif is_token or not _is_chrome(node, label, style):
                is_line = not is_token and (tag in LINES or _is_line(node, label))
                if tag in LINES and not _ends_line(parts):
                    parts.append("\n")
                stack.append((node, len(parts) if is_line else 0, keep_space))
                keep_space = keep_space or tag == "pre"
                node = first
                continue
        node = node.next
    code = tidy("".join(parts))
    if not code[:20].lstrip()[:1].isdigit():
        return code
    return unnumbered(code, next(filter(str.strip, parts)).strip(" \xa0\n.:|").isdigit())


def tidy(str code not None):
    code = code.replace("\xa0", " ").replace("\u200b", "")
    return "\n".join([line.rstrip() for line in code.split("\n")]).strip("\n")


cdef bint _ends_line(list parts) except -1:
    return (<str>parts[-1]).endswith("\n")


@lru_cache(maxsize=1024)
def _is_token(label, style):
    """Whether these attributes can only colour the text, which is true of nearly all."""
    return not (
        markup.GUTTER_CLASS.search(label)
        or markup.CODE_CHROME_CLASS.search(label)
        or label in markup.CODE_EXTRAS
        or markup.CODE_LINE_CLASSES.intersection(label.split())
        or markup.HIDING_STYLE.search(style)
        or "user-select" in style
    )


cdef bint _is_chrome(node, str label, str style) except -1:
    """Whether an element inside a code block is a line number, a button or the like."""
    if style and markup.HIDING_STYLE.search(style):
        return True
    if markup.GUTTER_CLASS.search(label) or "user-select" in style:
        return markup.LINE_NUMBERS.fullmatch(node.text()) is not None
    if markup.CODE_CHROME_CLASS.search(label):
        return len(node.text(strip=True)) < 100 and node.css_first("code, pre") is None
    return label in markup.CODE_EXTRAS


cdef bint _is_line(node, str label) except -1:
    """Whether an inline element is a line that a style sheet ends, with no newline or `br`."""
    after = node.next
    if after is None or after.tag != node.tag:
        return False
    if node.tag == "code":
        return node.parent is not None and node.parent.tag == "pre"
    return not markup.CODE_LINE_CLASSES.isdisjoint(label.split())


cdef bint _is_between_lines(node, str space) except -1:
    """Whether white space only formats the source of a table, a list or a run of boxes."""
    before = node.prev
    if before is not None and before.tag in LAID_OUT:
        return True
    return "\n" in space and (after := node.next) is not None and after.tag in LAID_OUT
