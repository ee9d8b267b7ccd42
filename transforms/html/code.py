"""Code blocks, from `pre` and from the markup of highlighters and editors."""

import re

from selectolax.lexbor import LexborNode

from transforms.html import markup
from transforms.html.code_text import read_code, tidy
from transforms.html.line_numbers import looks_like_code
from transforms.html.visibility import beside

_INDENTED = re.compile(r"^[ \t]|[;{}]$", re.MULTILINE)


def preformatted(node: LexborNode, tag: str, label: str) -> str | None:
    """The code in a `pre`, a `textarea` or their like; None if the element is something else."""
    if tag == "textarea":
        is_code = "code" in label.lower() or node.attrs.get("name") == "code"
        return tidy(node.text()) if is_code else None
    code = read_code(node, keep_space=True)
    return "" if _is_gutter(node, label, code) else code


def code_element(node: LexborNode, text: str, label: str, starts_line: bool) -> str | None:
    """The code in a `code` element of several lines; None for code within a sentence."""
    if node.css_first("br, div, li, p, pre, tr") is not None:
        code = read_code(node, keep_space=False)
        return code if "\n" in code or starts_line else None
    if starts_line and "\n" in text.strip():
        after = node.next
        is_alone = after is None or after.is_empty_text_node or after.tag in markup.CODE_LINES
        if is_alone and (label or "\n  " in text or looks_like_code(text)):
            return read_code(node, keep_space=True)
    return None


def highlighted(node: LexborNode, tag: str, classes: list[str]) -> str | None:
    """The code in an element whose class suggests code; None if it has to be walked instead."""
    if tag not in ("div", "p", "ol", "figure"):
        return None
    if not markup.EDITOR_CLASSES.isdisjoint(classes):
        body = node.css_first(markup.CODE_BODY)
        if body is not None:
            return read_code(body, keep_space=body.tag != "ol" and body.css_first("br") is None)
    if node.css_first(markup.NOT_IN_CODE) is not None:
        return None
    code = read_code(node, keep_space=node.css_first("br, div, p, li, tr") is None)
    if markup.CODE_CLASSES.intersection(classes) <= markup.VAGUE_CODE_CLASSES:
        marked_up = sum(len(part.text(strip=True)) for part in node.css("code, .line")[:500])
        if 2 * marked_up <= len(node.text(strip=True)) and not looks_like_code(code):
            return None
    return code


def styled(node: LexborNode, tag: str, style: str) -> str | None:
    """The code in an element that only has a monospace font, as editors paste it."""
    if tag not in ("div", "p", "span", "font") or node.css_first(markup.NOT_IN_CODE) is not None:
        return None
    is_preserved = markup.PRESERVING_STYLE.search(style) is not None
    code = read_code(node, keep_space=is_preserved)
    if is_preserved:
        return code if tag == "div" or "\n" in code else None
    return code if "\n" in code and looks_like_code(code) else None


def line_table(table: LexborNode) -> str | None:
    """The code in a table with a row per line, or a cell of line numbers beside the code."""
    row = table.css_first("tr")
    cells = [] if row is None else [cell for cell in row.iter() if cell.tag == "td"]
    if len(cells) < 2:
        return None
    first, last = (cells[index].attrs.get("class") or "" for index in (0, -1))
    if line_class := markup.CODE_LINE_CELL.search(last):
        lines = table.css(f'td[class*="{line_class[0]}"]')
        if table.css_first("table table") is None:
            return tidy("\n".join(read_code(line, keep_space=True) for line in lines))
    numbers = cells[0].text().strip()
    if numbers and markup.GUTTER_CLASS.search(first) and markup.LINE_NUMBERS.fullmatch(numbers):
        return read_code(table, keep_space=True)
    if numbers == "1" and len(cells) == 2 and table.css_first("th, table table, p, a") is None:
        column = [cell.text().strip() for cell in table.css("td:first-child")]
        if len(column) > 1 and column == [str(n + 1) for n in range(len(column))]:
            lines = table.css("td:last-child")
            code = tidy("\n".join(read_code(line, keep_space=True) for line in lines))
            is_marked_up = cells[1].css_first("pre") is not None
            return (
                code if is_marked_up or (looks_like_code(code) and _INDENTED.search(code)) else None
            )
    return None


def _is_gutter(node: LexborNode, label: str, text: str) -> bool:
    """Whether a `pre` holds the line numbers of the code beside it."""
    if not text[-1:].isdigit() or not markup.LINE_NUMBERS.fullmatch(text):
        return False
    counts = text.split()[:2] == ["1", "2"]
    for _ in range(2):
        after = beside(node, "next") if counts else None
        other = after and after.css_first("pre")
        if other and other.text().strip("\n").count("\n") == text.count("\n"):
            return True
        node = node.parent or node
        if node.tag == "td" and node.next is not None and counts:
            return True
        label += " " + (node.attributes.get("class") or "")
    return markup.GUTTER_CLASS.search(label) is not None
