"""The numbers of an ordered list."""

import re

from selectolax.lexbor import LexborNode

_INTEGER = re.compile(r"\s*([-+]?[0-9]{1,9})")
_ROMAN = (
    ("", "m", "mm", "mmm"),
    ("", "c", "cc", "ccc", "cd", "d", "dc", "dcc", "dccc", "cm"),
    ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"),
    ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"),
)
_STYLE = re.compile(r"(lower|upper)-?(alpha|latin|roman)")


class Numbering:
    """Counts the items of an `ol` as a browser does."""

    def __init__(self, node: LexborNode) -> None:
        attributes = node.attributes
        self._step = -1 if "reversed" in attributes else 1
        first = 1 if self._step > 0 else sum(item.tag == "li" for item in node.iter())
        self._next = _integer(attributes.get("start"), first)
        self._type = attributes.get("type") or "1"
        if style := _STYLE.search(f"{attributes.get('style')} {attributes.get('class')}"):
            letter = "i" if style[2] == "roman" else "a"
            self._type = letter.upper() if style[1] == "upper" else letter

    def number(self, item: LexborNode) -> str:
        value = _integer(item.attrs.get("value"), self._next)
        self._next = value + self._step
        if self._type in ("a", "A") and value > 0:
            text = ""
            while value:
                value, letter = divmod(value - 1, 26)
                text = chr(ord("a") + letter) + text
        elif self._type in ("i", "I") and 0 < value < 4000:
            text = "".join(
                row[int(digit)] for row, digit in zip(_ROMAN, f"{value:04}", strict=True)
            )
        else:
            return str(value)
        return text.upper() if self._type.isupper() else text


def _integer(text: str | None, default: int) -> int:
    match = _INTEGER.match(text or "")
    return int(match[1]) if match else default
