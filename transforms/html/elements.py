"""Reads the elements that the walk does not enter."""

import re

from selectolax.lexbor import LexborNode

from transforms.html import code, formulas, markup
from transforms.html.builder import Builder
from transforms.html.formulas import Attributes
from transforms.html.marks import BREAK, GAP, LITERAL, MATH, SCRIPT_END, SEAM, SUB, SUP
from transforms.html.markup import Role
from transforms.html.page import CODE, MENU, TEXT

MAX_SCRIPT = 20_000
"""A longer script is a library or data, not a typesetter's settings."""
MAX_SEARCHES = 6
"""How many of an element's ancestors may have looked through it."""
_BLANK = f" \t\n{SEAM}{GAP}"
_SPELLING = re.compile(f"[\\s{{}}${MATH}]")


class Reader(Builder):
    def __init__(self) -> None:
        super().__init__()
        self._searched: list[tuple[int, LexborNode]] = []
        self._last_encoding = ""

    def read(self, node: LexborNode, tag: str, role: int) -> Role | None:
        """Reads an element whole, or returns the role in which to walk it."""
        return _READERS[role](self, node, tag)

    def read_literal(self, node: LexborNode, tag: str, attributes: Attributes, hint: bool) -> bool:
        """Reads an element as math or code if its attributes say so. `hint`: its class may."""
        has_source = not markup.MATH_ATTRIBUTES.isdisjoint(attributes)
        style = (attributes.get("style") or attributes.get("face") or "").lower()
        is_monospace = ("font" in style or tag == "font") and bool(markup.MONOSPACE.search(style))
        if not (hint or has_source or is_monospace) or not self._may_search(node):
            return False
        if has_source and self._add_formula(node, formulas.from_attributes(node, attributes)):
            return True
        if not hint:
            return is_monospace and self._add_code(node, code.styled(node, tag, style))
        classes = (attributes.get("class") or "").lower().split()
        if not markup.MATH_CLASSES.isdisjoint(classes):
            return self._add_formula(node, formulas.from_class(node, tag, attributes))
        return self._add_code(node, code.highlighted(node, tag, classes))

    def read_menu(self, node: LexborNode, tag: str) -> Role | None:
        """Menus hold a large share of all elements, so what is plainly a menu is not walked."""
        links = len(node.css("a")) if self._may_search(node) else 0
        if links < 3 or node.css_first(markup.NOT_IN_A_MENU) is not None:
            return Role.BOX
        text = node.text(separator=" ", strip=True)
        if len(text) > 100 * links:
            return Role.BOX
        self._add_block(text[:300], MENU, tag)
        return None

    def read_script(self, node: LexborNode, tag: str) -> None:
        attributes = node.attributes
        if (attributes.get("type") or "").startswith("math/"):
            self._add_formula(node, formulas.from_script(node))
            return
        source = attributes.get("src") or node.text()
        if len(source) < MAX_SCRIPT and any(map(source.__contains__, markup.TYPESETTER_HINTS)):
            self.page.scripts.append(source)

    def separate(self) -> None:
        if self.parts:
            self.parts.append(GAP)

    def _may_search(self, node: LexborNode) -> bool:
        """Keeps the work linear where candidates for math, code or a menu nest."""
        searched, stack = self._searched, self.open_nodes
        while searched:
            depth, outer = searched[-1]
            if depth < len(stack) and stack[depth] is outer:
                break
            searched.pop()
        if len(searched) >= MAX_SEARCHES:
            return False
        searched.append((len(stack), node))
        return True

    def _break(self, node: LexborNode, tag: str) -> None:
        if self.parts:
            self.parts.append(BREAK)

    def _rule(self, node: LexborNode, tag: str) -> None:
        self.flush()

    def _image(self, node: LexborNode, tag: str) -> None:
        if not self._add_formula(node, formulas.from_image(node, node.attributes)):
            self.images += 1
            self.separate()

    def _math(self, node: LexborNode, tag: str) -> None:
        self._add_formula(node, formulas.from_element(node, tag, node.attributes))

    def _raised(self, node: LexborNode, tag: str) -> Role | None:
        is_note = node.parent is not None and node.parent.tag == "a"
        if is_note or not self.parts or node.css_first(markup.NOT_IN_AN_EXPONENT) is not None:
            self.separate()
            return Role.INLINE
        self.parts.append(f"{SUP if tag == 'sup' else SUB}{node.text()}{SCRIPT_END}")
        return None

    def _table(self, node: LexborNode, tag: str) -> Role | None:
        return None if self._add_code(node, code.line_table(node)) else Role.BOX

    def _preformatted(self, node: LexborNode, tag: str) -> None:
        label = node.attrs.get("class") or ""
        if not self._add_tex_source(node, tag, label):
            self._add_code(node, code.preformatted(node, tag, label))

    def _inline_code(self, node: LexborNode, tag: str) -> None:
        text, label = node.text(), node.attrs.get("class") or ""
        if label and self._add_tex_source(node, tag, label):
            return
        starts_line = not self.parts or BREAK in self.parts[-2:]
        is_block = self._add_code(node, code.code_element(node, text, label, starts_line))
        if not is_block and text:
            self.lead = self.lead or tag
            self.parts.append(f"{LITERAL}{text}{LITERAL}")

    def _box_or_inline(self, node: LexborNode, tag: str) -> Role | None:
        if tag.endswith(":math"):
            self._math(node, tag)
            return None
        if tag == "noscript":
            is_box = bool(node.text().strip())
        elif tag == "button":
            is_box = not (self.parts and node.next and (node.next.text_content or "").strip())
        else:
            is_box = any(child.tag in markup.BOXES for child in node.iter())
        return Role.BOX if is_box else Role.INLINE

    def _add_tex_source(self, node: LexborNode, tag: str, label: str) -> bool:
        """Markdown renderers put formulas in `code` and `pre` for a script to typeset."""
        return not markup.MATH_IN_CODE_CLASSES.isdisjoint(label.split()) and self._add_formula(
            node, formulas.from_class(node, tag, node.attributes)
        )

    def _add_formula(self, node: LexborNode, formula: str | None) -> bool:
        if formula is None:
            return False
        is_fallback = node.parent is not None and node.parent.tag == "noscript"
        encoding = "noscript" if is_fallback else node.tag or ""
        if encoding != self._last_encoding and self._was_just_added(formula):
            formula = ""
        self.page.literals.append((node, formula, TEXT))
        if formula:
            self.parts.append(formula)
            self._last_encoding = encoding
        return True

    def _was_just_added(self, formula: str) -> bool:
        """A page may give one formula in two encodings, one of them often hidden."""
        blocks = self.page.blocks
        recent = self.parts[:-5:-1] or [block.text for block in blocks[-1:]]
        before = next(filter(None, (part[-9999:].strip(_BLANK) for part in recent)), "")
        if not before.endswith(MATH) or _SPELLING.sub("", before) != _SPELLING.sub("", formula):
            return False
        if not self.parts:
            blocks[-1].hidden &= self.hidden_from > 0
        return True

    def _add_code(self, node: LexborNode, text: str | None) -> bool:
        if text is None:
            return False
        self.page.literals.append((node, text, CODE))
        self._add_block(text, CODE, "pre")
        return True

    def _add_block(self, text: str, kind: int, lead: str) -> None:
        self.flush()
        if text.strip():
            self.parts.append(text)
            self.lead = lead
            self.flush(kind)


_READERS = {
    Role.BREAK.value: Reader._break,
    Role.RULE.value: Reader._rule,
    Role.IMAGE.value: Reader._image,
    Role.SCRIPT.value: Reader.read_script,
    Role.MATH.value: Reader._math,
    Role.CODE.value: Reader._preformatted,
    Role.INLINE_CODE.value: Reader._inline_code,
    Role.RAISED.value: Reader._raised,
    Role.MENU.value: Reader.read_menu,
    Role.TABLE.value: Reader._table,
    Role.EITHER.value: Reader._box_or_inline,
}
