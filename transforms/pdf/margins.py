"""Running heads, feet and page numbers."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from transforms.pdf.layout import as_line, rows_of
from transforms.pdf.pieces import Piece

MAX_ROWS = 3
MIN_GAP = 1.7
"""In font sizes, from baseline to baseline: a head stands apart from the text."""
_PAGE_NUMBER = re.compile(
    r"\W*(?:(?:page|seite|página|pagina|p\.|стр\.?|第) ?)?"
    r"(?:\d{1,4}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))"
    r"(?: ?(?:of|/|von|de|sur|из) ?\d{1,4})?[\s页–—\]|-]*",
    re.IGNORECASE,
)
Row = list[Piece]


def without_margins(pages: list[list[Piece]]) -> list[list[Piece]]:
    outer = [[*_apart(rows), *_apart(rows[::-1])] for rows in map(rows_of, pages)]
    seen = Counter(key for page in outer for key in {_key(row) for _, row in page})
    least = 2 if len(pages) < 8 else 3
    result = []
    for pieces, rows in zip(pages, outer, strict=True):
        gone = {
            id(piece)
            for is_edge, row in rows
            if seen[_key(row)] >= least or (is_edge and _has_page_number(row))
            for piece in row
        }
        result.append([piece for piece in pieces if id(piece) not in gone])
    return result


def _apart(rows: list[Row]) -> Iterator[tuple[bool, Row]]:
    """The first few rows, up to the last gap among them, and whether one stands alone."""
    lines = list(map(as_line, rows[: MAX_ROWS + 1]))
    steps = [abs(b.y - a.y) / min(a.size, b.size) for a, b in pairwise(lines)]
    gaps = [number for number, step in enumerate(steps) if step > MIN_GAP]
    for number, row in enumerate(rows[: max(gaps, default=-1) + 1]):
        is_alone = number == gaps[0] == 0 and (len(row) == 1 or steps[0] > 1.2 * min(steps))
        if len(re.findall(r"\d+", lines[number].text)) < 3 or _key(row)[0].strip(".,-%"):
            yield is_alone, row  # but not a table's row of figures


def _key(row: Row) -> tuple[str, int]:
    """What it says apart from numbers, and its height on the page."""
    line = as_line(row)
    return re.sub(r"[\d\s]+", "", line.text), round(line.y / 6)


def _has_page_number(row: Row) -> bool:
    """Alone, or set off from a title. One that stands just before it numbers a section."""
    if _PAGE_NUMBER.fullmatch(as_line(row).text):
        return True
    if not 1 < len(row) <= 3 or not any(re.search(r"[^\W\d]{3}", p.text) for p in row):
        return False
    first, last = (_PAGE_NUMBER.fullmatch(piece.text) for piece in (row[0], row[-1]))
    is_far = row[1].left - row[0].right > 3 * row[0].size
    return bool((first and is_far) or (last and not last[0].startswith("(")))
