"""The menus and footers of pages that came as bare text, as those of a WET file do."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
from pydantic import Field

from classifiers.panel import lines, model
from classifiers.panel.model import Floats
from transforms.document import Document, Text
from transforms.fields import Share
from transforms.plain_text import CAME_AS_TEXT
from transforms.stage import Filter, Removal

MIN_LINES = 4
PARAGRAPH_BYTES = 300
"""So long a line always stays."""
LEAD_IN_BYTES, PROSE_BYTES, LIST_LINES, QUANTITIES = 25, 120, 20, 3
_QUANTITY = re.compile(r"\W{0,2}[\d¼-¾⅓-⅞][\d/.,–¼-¾⅓-⅞-]* ?[a-zа-я]")
SOURCE_SHARE, SOURCE_HEADINGS = 0.15, 2
_HEADING_MARKS = ("# ", "## ", "### ", "=====", ".. ", "import ", "#include")
_CODE_STARTS = ("#", "//", "/*", "*/", "def ", "return ", "</")
_CODE_ENDS = ("{", "}", ";", "),", "):", "',", '",')
_CODE_OR_MATH = re.compile(
    r"[{};\\]$|^\|.*\|$|\w\(\S|\s[-+*/:<>=]?=\s"
    r"|\w=\S|[a-z]_[a-z]|</?\w+>|^(?:\$|>>>|#|//) |(?<!\S)--?[a-z]"
)


class Boilerplate(Filter):
    """Cuts menus, buttons and footers from web pages that came as text: rows with a URL.

    A page that loses lines also loses its blank ones, except between stanzas.
    """

    max_score: Share = Field(0.5, description="Greatest chance of being boilerplate, for a line.")

    def model_files(self) -> list[Path]:
        return [model.FILE, lines.FILE]

    def check(self, document: Document) -> Removal | None:
        is_page = document.url and CAME_AS_TEXT in document.notes
        if not is_page or document.language not in model.shipped().languages:
            return None
        if numbers := self.lines_to_cut(document.body):
            document.cut_lines(numbers)
            if not document.text:
                return Removal("only_boilerplate", f"{len(numbers)} lines")
            if gaps := list(_needless_gaps(document.body)):
                document.body = document.body.without_lines(gaps)
        return None

    def lines_to_cut(self, body: Text) -> list[int]:
        numbers = [number for number, line in enumerate(body.lines) if line.strip()]
        texts = [body.lines[number].strip() for number in numbers]
        if len(texts) < MIN_LINES or _is_source(texts):
            return []
        scores = np.array(lines.shipped_lines().chances(texts))
        is_cut, is_technical = scores > self.max_score, ~body.is_prose_line[numbers]
        for index in np.flatnonzero(is_cut).tolist():
            is_cut[index] = len(texts[index].encode()) < PARAGRAPH_BYTES
            is_technical[index] |= bool(is_cut[index] and _CODE_OR_MATH.search(texts[index]))
        is_cut &= ~np.convolve(is_technical, [True] * 3, "same")  # nor what stands beside them
        runs = np.flatnonzero(np.diff(is_cut, prepend=False, append=False)).reshape(-1, 2).tolist()
        return [
            number
            for start, end in runs
            if not self._is_list(texts, start, end, scores)
            for number in numbers[start:end]
        ]

    def _is_list(self, texts: list[str], start: int, end: int, scores: Floats) -> bool:
        """Whether these lines are the page's own: ingredients, announced, or amid paragraphs."""
        if not start or end - start > LIST_LINES:
            return False
        above, below = (len("".join(texts[n : n + 1]).encode()) for n in (start - 1, end))
        if texts[start - 1].endswith((":", "：")) and above >= LEAD_IN_BYTES:
            return True
        if sum(bool(_QUANTITY.match(text)) for text in texts[start:end]) >= QUANTITIES:
            return True
        is_sure = scores[start:end].mean() > (2 + self.max_score) / 3
        return min(above, below) >= PROSE_BYTES and not is_sure


def _is_source(texts: list[str]) -> bool:
    """Whether it is a file of code, Markdown or the like, rather than the text of a page."""
    code = sum(text.startswith(_CODE_STARTS) or text.endswith(_CODE_ENDS) for text in texts)
    headings = sum(text.startswith(_HEADING_MARKS) for text in texts)
    return code >= SOURCE_SHARE * len(texts) or headings >= SOURCE_HEADINGS


def _needless_gaps(body: Text) -> Iterator[int]:
    """Blank lines, but for one between two blocks of several lines, and those of code and math."""
    runs = groupby(range(len(body.lines)), lambda number: bool(body.lines[number].strip()))
    for above, below in pairwise([list(run) for is_filled, run in runs if is_filled]):
        if body.is_prose_line[above[-1]] and body.is_prose_line[below[0]]:
            yield from range(above[-1] + 1 + (len(above) > 1 and len(below) > 1), below[0])
