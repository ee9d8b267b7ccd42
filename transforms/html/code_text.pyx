"""The text of an element that holds code, without its line numbers and buttons."""

from transforms.html cimport dom
from transforms.html.dom cimport Cursor, decode, text_of
from transforms.html.tags cimport Tag

import re
from functools import lru_cache

from transforms.html import markup
from transforms.html.line_numbers import unnumbered


def read_code(root, bint keep_space):
    cdef list parts = ["\n"], stack = []
    cdef Cursor cursor = Cursor(root)
    cdef Tag tag = None, before
    cdef str text, label, style
    cdef Py_ssize_t line_start
    cdef bint is_token, is_line
    while cursor.at != NULL or stack:
        before, tag = tag, cursor.tag()
        if not cursor.at:
            cursor.leave()
            tag, line_start, keep_space = stack.pop()
            if line_start and (len(parts) == line_start or not _ends_line(parts)):
                parts.append("\n")
        elif cursor.is_text():
            text = decode(text_of(<size_t>cursor.at))
            if text.isspace() and _is_between_lines(before, text, cursor):
                text = ""
            elif not keep_space and "\n" in text:
                text = (text.lstrip("\n") if _ends_line(parts) else text).replace("\n", " ")
            if not keep_space and "\xa0" in text:
                text = re.sub(" +", " ", text)
            if text:
                parts.append(text)
        elif tag.name == "br":
            parts.append("\n")
        elif not tag.is_no_code:
            cursor.read_attributes()
            label = decode(cursor.attributes[<int>dom.CLASS], 1000)
            style = decode(cursor.attributes[<int>dom.STYLE], 1000)
            is_token = not tag.ends_a_line and tag.name != "code"
            is_token = is_token and _is_token(label[:99], style[:299])
            if is_token and keep_space and (text := decode(cursor.only_text())):
                parts.append(text)
            elif is_token or not _is_chrome(cursor, label, style):
                is_line = not is_token and (tag.ends_a_line or _is_line(cursor, label))
                if tag.ends_a_line and not _ends_line(parts):
                    parts.append("\n")
                stack.append((tag, len(parts) if is_line else 0, keep_space))
                keep_space, tag = keep_space or tag.name == "pre", None
                cursor.enter()
                continue
        cursor.advance()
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


cdef bint _is_chrome(Cursor cursor, str label, str style) except -1:
    """Whether an element inside a code block is a line number, a button or the like."""
    if style and markup.HIDING_STYLE.search(style):
        return True
    if markup.GUTTER_CLASS.search(label) or "user-select" in style:
        return markup.LINE_NUMBERS.fullmatch(decode(text_of(<size_t>cursor.at))) is not None
    if markup.CODE_CHROME_CLASS.search(label):
        node = cursor.node()
        return len(node.text(strip=True)) < 100 and node.css_first("code, pre") is None
    return label in markup.CODE_EXTRAS


cdef bint _is_line(Cursor cursor, str label) except -1:
    """Whether an inline element is a line that a style sheet ends, with no newline or `br`."""
    if cursor.tag_of(cursor.following()) is not cursor.tag():
        return False
    if cursor.tag().name == "code":
        return cursor.node().parent.tag == "pre"
    return not markup.CODE_LINE_CLASSES.isdisjoint(label.split())


cdef bint _is_between_lines(Tag before, str space, Cursor cursor) except -1:
    """Whether white space only formats the source of a table, a list or a run of boxes."""
    if before is not None and before.is_laid_out:
        return True
    return "\n" in space and cursor.tag_of(cursor.following()).is_laid_out
