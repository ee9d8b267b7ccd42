"""Sets of pages with the text that should come out of them."""

import json
import lzma
import re
from pathlib import Path
from typing import Any

Record = dict[str, Any]
"""A page of a set: `url`, `kind`, `html`, and a reference as `text`, `formulas` or `code`."""

CJK = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{CJK}]|[^\W{CJK}]+")


def read_pages(path: Path) -> list[Record]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())
