"""Reads the elements that the walk does not enter."""

import re

from selectolax.lexbor import LexborNode

from transforms.html import code, formulas, markup, visibility
from transforms.html.builder import Builder
from transforms.html.marks import BREAK, GAP, LITERAL, MATH, SCRIPT_END, SEAM, SUB, SUP
from transforms.html.markup import Role
from transforms.html.page import CODE, TEXT

_BLANK = f" \t\n{SEAM}{GAP}"
_SPELLING = re.compile(f"[\\s{{}}${MATH}]")


class Reader(Builder):
    def __init__(self) -> None:
        super().__init__()
        self._last_encoding = self._after = ""

    def read(self, node: LexborNode, tag: str, role: int, after: str) -> Role | None:
        """Reads an element whole, or returns the role in which to walk it.

        `after` is the character that follows it in its line.
        """
        self._after = after
        return _READERS[role](self, node, tag)

    def read_literal(self, node: LexborNode, tag: str) -> bool:
        """Reads an element as math or code if its attributes say so."""
        attributes = node.attributes
        label = (attributes.get("class") or "")[:1000].lower()
        has_class = markup.is_literal_class(label)
        has_source = not markup.MATH_ATTRIBUTES.isdisjoint(attributes)
        style = (attributes.get("style") or attributes.get("face") or "").lower()
        is_monospace = ("font" in style or tag == "font") and bool(markup.MONOSPACE.search(style))
        if not (has_class or has_source or is_monospace) or not self.may_search():
            return False
        if has_source and self._add_formula(node, formulas.from_attributes(node, attributes)):
            return True
        if not has_class:
            return is_monospace and self._add_code(node, code.styled(node, tag, style))
        if not markup.MATH_CLASSES.isdisjoint(label.split()):
            return self._add_formula(node, formulas.from_class(node, tag, attributes))
        return self._add_code(node, code.highlighted(node, tag, label.split()))

    def _script(self, node: LexborNode, tag: str) -> None:
        self._add_formula(node, formulas.from_script(node))

    def _image(self, node: LexborNode, tag: str) -> None:
        attributes = node.attributes
        alt = attributes.get("alt") or ""
        if self._add_formula(node, formulas.from_image(node, attributes)):
            return
        if len(alt) == 1 and alt.isupper() and not self.parts and self._after.isalpha():
            self.parts.append(alt)  # an initial
        else:
            self.images += 1
            self.separate()

    def _math(self, node: LexborNode, tag: str) -> None:
        self._add_formula(node, formulas.from_element(node, tag, node.attributes))

    def _raised(self, node: LexborNode, tag: str) -> Role | None:
        is_note = node.parent is not None and node.parent.tag == "a"
        is_note = is_note or markup.NOTE_CLASS.search(node.attrs.get("class") or "") is not None
        if is_note or not self.parts or node.css_first(markup.NOT_IN_AN_EXPONENT) is not None:
            self.separate()
            return Role.INLINE
        text = node.text()
        if raised := text.strip():
            self.parts.append(f"{SUP if tag == 'sup' else SUB}{raised}{SCRIPT_END}")
        if text[-1:].isspace():
            self.parts.append(" ")
        return None

    def _struck(self, node: LexborNode, tag: str) -> Role | None:
        """What an edit has replaced is left out. Other struck text stands apart."""
        neighbours = (visibility.beside(node, side) for side in ("prev", "next"))
        is_replaced = any(other is not None and other.tag == "ins" for other in neighbours)
        is_in_word = bool(self.parts) and self.parts[-1][-1:].isalpha()
        if is_replaced or (is_in_word and self._after.islower()):
            return None
        return Role.STRUCK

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
            blocks[-1].hidden &= self.hidden
        return True

    def _add_code(self, node: LexborNode, text: str | None) -> bool:
        if text is None:
            return False
        self.page.literals.append((node, text, CODE))
        self.add_block(text, CODE, "pre")
        return True


_READERS = {
    Role.IMAGE.value: Reader._image,
    Role.SCRIPT.value: Reader._script,
    Role.MATH.value: Reader._math,
    Role.CODE.value: Reader._preformatted,
    Role.INLINE_CODE.value: Reader._inline_code,
    Role.RAISED.value: Reader._raised,
    Role.STRUCK.value: Reader._struck,
    Role.TABLE.value: Reader._table,
}
