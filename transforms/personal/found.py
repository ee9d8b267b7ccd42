"""What the finders give."""

import re
from typing import Literal, NamedTuple

Kind = Literal["email", "phone", "ip", "card", "iban", "id", "key"]

CONTEXT = 32
"""Characters before an item in which a word may say what it is."""

OTHER_NUMBER = re.compile(
    r"(?:isbn|issn|ean|upc|gtin|asin|sku|doi|pmid|arxiv|imei|patent|order|serial|invoice|\bid"
    r"|version|build|release|\bpp|\bvol)(?:-1[03]|s| no| number)?\W{0,4}$|[$€£¥] ?$",
    re.IGNORECASE,
)


class Found(NamedTuple):
    start: int
    end: int
    kind: Kind
    in_code: bool = True
    """Whether it counts within code or a formula too, where a look-alike is the likelier."""


def before(pattern: re.Pattern[str], text: str, start: int, reach: int = CONTEXT) -> bool:
    return pattern.search(text, max(start - reach, 0), start) is not None
