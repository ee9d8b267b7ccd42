"""The order in which a page is read. It follows the places of the text, not the file's order."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from transforms.pdf.pieces import MAX_RISE, Piece

MIN_PROSE_WIDTH = 9
"""In font sizes. The cells of a table are narrower than a column's lines."""
MIN_COLUMN_LINES = 2
MAX_GUTTERS = 6
MAX_DEPTH = 5
_FIGURE = re.compile(r"[\d()\[\]|=+\u2200-\u22ff×]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def rows_of(pieces: list[Piece]) -> list[list[Piece]]:
    """From the top, each from the left."""
    rows: list[list[Piece]] = []
    main = None
    for piece in sorted(pieces, key=lambda piece: piece.y):
        if main and piece.y - main.y < MAX_RISE * max(piece.size, main.size):
            rows[-1].append(piece)
            main = max(main, piece, key=lambda piece: piece.width)
        else:
            rows.append([main := piece])
    return [sorted(row, key=lambda piece: piece.left) for row in rows]


def as_line(row: list[Piece]) -> Piece:
    main = max(row, key=lambda piece: piece.width)
    # Some programs make bold type by printing twice.
    texts = [
        piece.text
        for before, piece in zip([None, *row], row, strict=False)
        if not (before and before.text == piece.text and piece.left - before.left < 1)
    ]
    text = " ".join(texts[::-1] if _runs_leftwards(row) else texts)
    is_code = all(piece.is_code for piece in row)
    gaps = sum(max(b.left - a.right - main.size, 0) for a, b in pairwise(row))
    right = max(piece.right for piece in row)
    return Piece(text, row[0].left, right, main.y, main.size, is_code, gaps > 1.5 * main.size)


def columns_of(pieces: list[Piece], depth: int = 0) -> Iterator[list[Piece]]:
    """The lines of each stretch that is read straight down."""
    prose = [piece for piece in pieces if _is_prose(piece)]
    margin = min((piece.right for piece in prose), default=0)
    starts = Counter(round(piece.left / 3) for piece in prose if piece.left > margin)
    rows = rows_of(pieces)
    gutters = [
        min(piece.left for piece in prose if round(piece.left / 3) == start) - 1
        for start, _ in starts.most_common(MAX_GUTTERS if depth < MAX_DEPTH else 0)
    ]
    splits = [list(_bands(rows, gutter)) for gutter in sorted(gutters)]
    best = max(splits, key=lambda bands: sum(_facing(*band) for band in bands), default=[])
    if not any(_facing(*band) for band in best):
        yield from [list(map(as_line, rows))] if rows else ()
        return
    across: list[Piece] = []
    for left, right in best:
        if not _facing(left, right):
            across += left + right
            continue
        sides = (right, left) if _runs_leftwards(left) else (left, right)
        for part in (across, *sides):
            yield from columns_of(part, depth + 1)
        across = []
    yield from columns_of(across, depth + 1)


def _bands(rows: list[list[Piece]], gutter: float) -> Iterator[tuple[list[Piece], list[Piece]]]:
    """What lies on either side of the gutter between the rows that cross it, and those rows."""
    left: list[Piece] = []
    right: list[Piece] = []
    for row in rows:
        # An overfull line of the left column may reach a little way across.
        if any(p.left + p.size < gutter < p.right - p.width / 5 for p in row):
            yield from ((left, right), (row, []))
            left, right = [], []
        else:
            left += (piece for piece in row if piece.left + piece.right <= 2 * gutter)
            right += (piece for piece in row if piece.left + piece.right > 2 * gutter)
    yield left, right


def _facing(left: list[Piece], right: list[Piece]) -> int:
    """The lines of prose on both sides, if there are enough to make two columns of them."""
    ours, theirs = (sorted(p.y for p in side if _is_prose(p)) for side in (left, right))
    if min(len(ours), len(theirs)) < MIN_COLUMN_LINES:
        return 0
    return len(ours) + len(theirs) if theirs[0] <= ours[-1] else 0


def _is_prose(piece: Piece) -> bool:
    is_long = piece.width > MIN_PROSE_WIDTH * piece.size
    return is_long and 5 * len(_FIGURE.findall(piece.text)) < len(piece.text)


def _runs_leftwards(pieces: list[Piece]) -> bool:
    text = "".join(piece.text for piece in pieces)
    return not text.isascii() and 2 * len(_RIGHT_TO_LEFT.findall(text)) > len(text)
