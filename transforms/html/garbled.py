"""Text from a page whose bytes are not in the encoding that it declares."""

import re

from transforms.html import marks
from transforms.html.page import Block

_BETWEEN_MARKS = re.compile(f"[^{marks.ANY}]+")
_UPPER_LATIN_1 = re.compile("[\xa1-\xff]{3,}")


def repair(blocks: list[Block]) -> None:
    """Undoes UTF-8 that was read a byte at a time, which loses nothing."""
    for block in blocks:
        if not block.text.isascii():
            from ftfy import fix_encoding  # slow to import, and few pages need it

            block.text = _BETWEEN_MARKS.sub(lambda piece: fix_encoding(piece[0]), block.text)


def is_garbled(text: str, is_utf8: bool) -> bool:
    """Whether many bytes had no meaning, or another script was read as Western letters."""
    if text.count("\ufffd") > max(4, len(text) / 200):
        return True
    return not is_utf8 and sum(map(len, _UPPER_LATIN_1.findall(text))) > max(20, len(text) / 5)
